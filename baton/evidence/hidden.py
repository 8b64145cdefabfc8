"""Remove what a visitor would not see, since it is where a page would hide words meant for a model."""

import re
from collections.abc import Iterator

from resiliparse.parse.html import DocumentNode, ElementNode

from baton.evidence.dom import find_all

_NEVER_SHOWN = (
    "script, style, template, noscript, noembed, noframes, svg, iframe, object, canvas, audio, video, "
    "datalist, body title, dialog:not([open])"
)
# An open dialog marks the whole page behind it as aria-hidden.
_MARKED = '[hidden], [aria-hidden="true"]:not(:has(main))'
_HIDING_CLASSES = {
    ".hidden",
    ".hide",
    ".invisible",
    ".d-none",
    ".is-hidden",
    ".sr-only",
    ".visually-hidden",
    ".screen-reader-text",
}
# "hidden md:block" and "d-none d-lg-flex" hide an element on small screens only.
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table)")
_HIDING_STYLE = re.compile(
    r"display:none|visibility:(?:hidden|collapse)|[;{](?:left|top|text-indent|margin-left):-\d{4}"
    r"|clip:rect\([01](?:px)?,?[01]|clip-path:inset\((?:50|100)%"
)
_FLAT = re.compile(r";(?:max-)?(?:height|width):[01](?:px)?[;!]")
_TINY = re.compile(r";font-size:(?:0[a-z%]*|[01](?:\.\d+)?p[xt])[;!]|;color:transparent")
_CLEAR = re.compile(r";opacity:0(?:\.0+)?[;!]")
_COLOUR = re.compile(r";color:([^;]+)")
_SIMPLE_SELECTOR = re.compile(r"[.#][\w-]+")
_BRACE = re.compile(r"([{}])")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)


def drop_hidden(document: DocumentNode) -> None:
    by_rule = _hidden_by_stylesheets(document) | _HIDING_CLASSES
    hidden = [
        *find_all(document, f"{_NEVER_SHOWN}, {_MARKED}"),
        *(node for node in find_all(document, "[style]") if _hidden_inline(node)),
        *(node for node in find_all(document, "[class], [id]") if _named_in(by_rule, node)),
    ]
    controls = find_all(document, "[aria-controls]:is([role=tab], [aria-expanded])")
    panels = {control["aria-controls"] for control in controls} - {""}
    tabs = document.query_selector("[role=tab], [role=tablist]") is not None
    for node in hidden:
        one_click_away = node.id in panels or (tabs and node.getattr("role") == "tabpanel")
        # A page hides its whole body only until a script has run.
        if not one_click_away and node.tag not in ("html", "body"):
            node.remove()


def _named_in(selectors: set[str], node: ElementNode) -> bool:
    classes = node.class_name or ""
    if f"#{node.id}" not in selectors and selectors.isdisjoint(f".{name}" for name in classes.split()):
        return False
    return not _SHOWN_WHEN_WIDE.search(classes)


def _hidden_inline(node: ElementNode) -> bool:
    style = _compact(node["style"])
    colour = _COLOUR.search(style)
    return bool(
        _hides(style)
        # Text that fades in on scrolling starts clear too, but it moves, or a script has marked it.
        or (_CLEAR.search(style) and "transform" not in style and not node.hasattr("data-w-id"))
        # A container's font size is zeroed to close the gaps between children that set their own.
        or (_TINY.search(style) and not node.query_selector("[class], [style]"))
        or (colour and any(f";background{part}:{colour[1]};" in style for part in ("", "-color")))
    )


def _hides(style: str) -> bool:
    flattened = "overflow:hidden" in style and "padding" not in style and _FLAT.search(style)
    return bool(flattened or _HIDING_STYLE.search(style))


def _compact(declarations: str) -> str:
    return f";{''.join(declarations.lower().split())};"


def _hidden_by_stylesheets(document: DocumentNode) -> set[str]:
    """Classes and ids that the page's own style elements hide, and never show again."""
    hidden: set[str] = set()
    shown: set[str] = set()
    for sheet in find_all(document, "style:not(noscript *, [media=print])"):
        for selectors, declarations, conditional in _rules(sheet.text or ""):
            style = _compact(declarations)
            if _hides(style):
                hidden.update(() if conditional else map(str.strip, selectors.split(",")))
            elif ";display:" in style or ";visibility:" in style:
                shown.update(_SIMPLE_SELECTOR.findall(selectors))
    return hidden - shown


def _rules(css: str) -> Iterator[tuple[str, str, bool]]:
    """Each rule's selectors and declarations, and whether it is inside another, such as @media."""
    parts = _BRACE.split(_COMMENT.sub("", css))
    opened: list[str] = []
    for text, brace in zip(parts[::2], parts[1::2], strict=False):
        if brace == "{":
            opened.append(text.rpartition(";")[2])
        elif opened:
            yield opened.pop(), text, bool(opened)

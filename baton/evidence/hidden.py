"""Remove what a visitor would not see, since it is where a page would hide words meant for a model."""

import re

from resiliparse.parse.html import DocumentNode, ElementNode

from baton.evidence.dom import Styles, find_all, names_of

_NEVER_SHOWN = "script, style, template, noembed, noframes, datalist, body title, dialog:not([open])"
_PICTURES = "svg, iframe, object, canvas, audio, video"
# An open dialog marks the whole page behind it as aria-hidden. React streams a page in hidden parts.
_MARKED = '[hidden]:not([hidden="until-found" i], div[id^="S:"]), [aria-hidden="true"]:not(:has(main, h1))'
_FOR_SCREEN_READERS = {".sr-only", ".visually-hidden", ".screen-reader-text", ".a-offscreen"}
_HIDING_CLASSES = {".hidden", ".hide", ".invisible", ".d-none", ".is-hidden", *_FOR_SCREEN_READERS}
_PANEL = re.compile(
    r"\b(?:accordion|collapse|collapsible|faq|tabs? (?:pane|panel|content)|slide|read more)\b"
)
_FADES_IN = re.compile(
    r"\b(?:fade\w*|reveal|animated?|animation|aos|wow|sal|scroll|appear|w id|elementor.invisible)\b"
)
# "hidden md:block" and "d-none d-lg-flex" hide an element on small screens only.
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table)")
_HIDING_STYLE = re.compile(
    r"display:none|[;{](?:left|top|text-indent|margin-left):-\d{4}"
    r"|clip:rect\([01](?:px)?,?[01]|clip-path:inset\((?:50|100)%"
)
_FLAT = re.compile(r";(?:max-)?(?:height|width):[01](?:px)?[;!]")
_TINY = re.compile(r";font-size:(?:0[a-z%]*|[01](?:\.\d+)?p[xt])[;!]|;color:transparent")
_INVISIBLE = re.compile(r";visibility:(?:hidden|collapse)")
_CLEAR = re.compile(rf";opacity:0(?:\.0+)?[;!]|{_INVISIBLE.pattern}")
_MOVING = re.compile(r";(?:-webkit-)?(?:transform|translate|transition|animation|will-change)")
_COLOUR = re.compile(r";color:([^;]+)")
_SIMPLE_SELECTOR = re.compile(r"[.#][\w-]+")


def drop_hidden(document: DocumentNode, styles: Styles, *, awaiting_script: bool) -> None:
    """Remove hidden elements from the document.

    With `awaiting_script`, keep what stands in for a script, and a whole page that one would reveal.
    """
    by_rule = _hidden_by_rules(styles) | _HIDING_CLASSES
    hidden = [
        *(node for node in find_all(document, _MARKED) if not _has_screen_reader_copy(node)),
        *(node for node, style in styles.inline if _hidden_inline(node, style)),
        *(node for node in find_all(document, "[class], [id]") if _named_in(by_rule, node)),
    ]
    panels = _controlled_ids(document)
    tabs = document.query_selector("[role=tab], [role=tablist]") is not None
    for node in hidden:
        one_click_away = node.id in panels or (tabs and node.getattr("role") == "tabpanel") or _is_panel(node)
        # A page hides its whole body only until a script has run.
        whole_page = node.tag in ("html", "body") or (awaiting_script and node.query_selector("h1, main"))
        if not one_click_away and not whole_page:
            node.remove()
    for node in find_all(document, _NEVER_SHOWN if awaiting_script else f"{_NEVER_SHOWN}, noscript"):
        node.remove()
    # These stay, empty, as they part the words on either side.
    for node in find_all(document, _PICTURES):
        node.text = ""


def _controlled_ids(document: DocumentNode) -> set[str]:
    """What the page's tabs and accordion buttons open."""
    controls = "[role=tab], [aria-expanded], [data-toggle], [data-bs-toggle]"
    return {
        target.removeprefix("#")
        for control in find_all(document, f":is({controls}):not([data-toggle=modal], [data-bs-toggle=modal])")
        for name in ("aria-controls", "data-target", "data-bs-target", "href")
        for target in (control.getattr(name) or "").split()
    } - {""}


def _is_panel(node: ElementNode) -> bool:
    """Whether it is a closed part of an accordion, a set of tabs or a slide show, going by its names."""
    if node.tag not in ("div", "section", "dd", "li", "p") or _named_in(_FOR_SCREEN_READERS, node):
        return False
    parent = node.parent_element
    return bool(_PANEL.search(f"{names_of(node)} | {names_of(parent) if parent else ''}"))


def _has_screen_reader_copy(node: ElementNode) -> bool:
    """Whether a sibling repeats it for screen readers, as is common for prices."""
    siblings = (node.previous_element_sibling, node.next_element_sibling)
    return not node.hasattr("hidden") and any(one and _named_in(_FOR_SCREEN_READERS, one) for one in siblings)


def _named_in(selectors: set[str], node: ElementNode) -> bool:
    classes = node.class_name or ""
    if f"#{node.id}" not in selectors and selectors.isdisjoint(f".{name}" for name in classes.split()):
        return False
    return not _SHOWN_WHEN_WIDE.search(classes)


def _hidden_inline(node: ElementNode, style: str) -> bool:
    colour = _COLOUR.search(style)
    return bool(
        _hides(style)
        or (_CLEAR.search(style) and not _fades_in(node, style))
        # A container's font size is zeroed to close the gaps between children that set their own.
        or (_TINY.search(style) and not node.query_selector("[class], [style]"))
        or (colour and any(f";background{part}:{colour[1]};" in style for part in ("", "-color")))
    )


def _fades_in(node: ElementNode, style: str) -> bool:
    """Whether it is transparent only until scrolled to: it moves, or is marked for a script."""
    marks = " ".join([names_of(node), *node.attribute_names]).replace("-", " ")
    return bool(_MOVING.search(style) or _FADES_IN.search(marks))


def _hides(style: str) -> bool:
    flattened = "overflow:hidden" in style and "padding" not in style and _FLAT.search(style)
    return bool(flattened or _HIDING_STYLE.search(style))


def _hidden_by_rules(styles: Styles) -> set[str]:
    """Classes and ids that the page's own style elements hide, and never show again."""
    hidden: set[str] = set()
    shown: set[str] = set()
    for selectors, style, conditional in styles.rules:
        if _hides(style) or (_INVISIBLE.search(style) and not _FADES_IN.search(selectors.lower())):
            hidden.update(() if conditional else map(str.strip, selectors.split(",")))
        elif ";display:" in style or ";visibility:" in style:
            shown.update(_SIMPLE_SELECTOR.findall(selectors))
    return hidden - shown

"""All that the model is shown: tagged sections, the results of its calls so far, and the tools on offer."""

import re
from dataclasses import dataclass
from typing import Any, Self, cast

from baton.models.calls import Call
from baton.models.in_process import Choice, offers

_SECTION = re.compile(r"^<(\w+)>\n([^<]*)\n</\1>$", re.MULTILINE)
_NUMBERED = re.compile(r"^\[(\d+)\] (.+)$", re.MULTILINE)
_MORE_PAGES = ("<evidence>\n[", "<evidence>\nNot read:")


@dataclass(frozen=True)
class Brief:
    sections: dict[str, str]
    results: list[str]
    tools: frozenset[str]

    @classmethod
    def of(cls, call: Call) -> Self:
        items = cast(list[dict[str, Any]], call.input)
        text = next(item["content"] for item in items if item.get("role") == "user")
        results = [item["output"] for item in items if item.get("type") == "function_call_output"]
        return cls(_sections(text), results, frozenset(offer.name for offer in offers(call)))

    def latest(self) -> Self:
        """The last brief that came as a tool's result, with what followed it. More pages are no new brief."""
        for at, result in reversed(list(enumerate(self.results))):
            if result.startswith("<") and not result.startswith(_MORE_PAGES):
                return type(self)(_sections(result), self.results[at + 1 :], self.tools)
        return self

    def __getitem__(self, tag: str) -> str:
        return self.sections.get(tag, "")

    def values(self, tag: str, label: str) -> list[str]:
        """What follows each `Label: ` in a section, as far as the next line that has a label or a number."""
        found = re.findall(
            rf"^{label}: (.*(?:\n(?![A-Z][a-z]+(?: read)?: |\[\d).*)*)", self[tag], re.MULTILINE
        )
        return [" ".join(value.split()) for value in found]

    def value(self, tag: str, label: str) -> str:
        return next(iter(self.values(tag, label)), "")

    @property
    def evidence(self) -> dict[int, str]:
        """The numbered passages or facts, those that a tool added included."""
        text = "\n".join([self["evidence"], *self.results])
        return {int(number): words for number, words in _NUMBERED.findall(text)}


def _sections(text: str) -> dict[str, str]:
    """Of several with one tag the last counts, but all our mail in a thread does."""
    found = _SECTION.findall(text)
    return dict(found) | {"our_mail": "\n".join(body for tag, body in found if tag == "our_mail")}


def use(tool: str, **arguments: object) -> Choice:
    return Choice(tool=tool, arguments=arguments)

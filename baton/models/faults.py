"""What can go wrong with a model call, each with a stable code and one line for the operator."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from openai.types.responses import Response

from baton import next_steps
from baton.errors import BatonError, ModelError
from baton.records import Failure, now
from baton.settings.providers import BUILT_IN, Endpoint
from baton.text import one_line

LONGEST_REASON = 2000  # characters that are searched; fewer are shown

_CONTEXT_FULL = re.compile(
    r"context[ _](length|window|size)|prompt is too long|too many tokens|input token count.{0,30}exceeds"
    r"|range of input length|exceeded model token limit|maximum prompt length",
    re.IGNORECASE,
)
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|invalid[ _]model|not a valid model|unknown model|model not exist|model_decommissioned",
    re.IGNORECASE,
)
# DashScope says "insufficient_quota" of a limit per minute too, and then links to its page on token limits.
_NO_QUOTA = re.compile(
    r"insufficient_quota(?!.*token-limit)|billing_hard_limit|credit balance|insufficient balance|arrearage"
    r"|exceeded_current_quota",
    re.IGNORECASE,
)
_RATE_LIMIT = re.compile(r"rate_limit|RESOURCE_EXHAUSTED|too_many_requests", re.IGNORECASE)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)|(valid|incorrect) API key", re.IGNORECASE)
_BAD_SAMPLE = re.compile(
    r"tool_use_failed|output_parse_failed|(error parsing|failed to parse) tool call", re.IGNORECASE
)
_FILTERED = re.compile(r"content_filter|data_?inspection_?failed", re.IGNORECASE)
_NO_TOOLS = re.compile(r"support (tool|function)|tool.choice|tool.call.parser|--jinja", re.IGNORECASE)
_WAIT = re.compile(r"(?:try again|retry) (?:in|after) ((?:\d[\d.]* ?[a-z]+ ?)+)", re.IGNORECASE)
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(ms|milli|s|m|h)", re.IGNORECASE)
_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}
_MASKED_KEY = re.compile(r"[\w-]*\*{4,}[\w-]*")


class Fault(ModelError):
    """`what` follows the model's name in a sentence. A `passing` fault may be gone on another try.

    One that is `amended` has changed what will be sent, so another try is no retry.
    """

    def __init__(self, code: str, what: str, advice: str, *, passing: bool = False) -> None:
        super().__init__(f"The model {what}. {advice}", code=code)
        self.what, self.advice, self.passing = what, advice, passing
        self.retry_after: float | None = None
        self.amended = False

    def failure(self, model: str, attempts: int, key: str) -> Failure:
        what = one_line(_without_key(self.what, key)[:250]).rstrip(".,: ")
        tries = f" ({attempts} tries)" if attempts > 1 else ""
        message = f"The model {model} {what}{tries}. {self.advice}"
        return Failure(code=self.code, message=one_line(message))


class Refused(Exception):
    """A server's own error, in whichever shape it came. One inside a 200 has the status that it states."""

    def __init__(self, body: object, status: int | None = None, headers: Mapping[str, str] = {}) -> None:
        parts = list(_parts(body))
        reasons = dict.fromkeys(filter(None, map(_reason, parts)))
        # OpenRouter's own message says only this. The cause is in what it passes on.
        reasons.pop("Provider returned error", None)
        plain = body if isinstance(body, str) else json.dumps(body) if body else ""
        self.reason = " ".join(("; ".join(reasons) or plain).split())
        super().__init__(self.reason)
        codes = [part[name] for part in parts for name in _CODE_FIELDS if part.get(name)]
        self.code = " ".join(map(str, codes))
        stated = (int(code) for code in self.code.split() if re.fullmatch(r"[45]\d\d", code))
        self.status = status or next(stated, None)
        waits = _waits(headers, parts, self.reason)
        self.retry_after = next((max(0.0, wait) for wait in waits if math.isfinite(wait)), None)


_CODE_FIELDS = ("code", "type", "status", "status_code", "reason")


def parsed(text: str) -> object:
    """The JSON that the text holds, or else the text."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text


def _parts(body: object, depth: int = 0) -> Iterator[dict[str, object]]:
    """Every object in an error. Gateways wrap the one that they got, often as a string of JSON."""
    if depth > 8:
        return
    match parsed(body) if isinstance(body, str) else body:
        case list(many):
            for one in many:
                yield from _parts(one, depth + 1)
        case dict(part):
            yield part
            for name in ("error", "errors", "message", "detail", "details", "metadata", "raw"):
                yield from _parts(part.get(name), depth + 1)
        case str(text) if depth:
            yield {"msg": text}


def _reason(part: dict[str, object]) -> str:
    """Pydantic's errors say where, and also repeat the input, which is no part of the reason."""
    place, said = part.get("loc"), part.get("msg") or ""
    return f"{'.'.join(map(str, place))}: {said}" if isinstance(place, list) else str(said)


def _waits(headers: Mapping[str, str], parts: list[dict[str, object]], reason: str) -> Iterator[float]:
    """Each wait that the server names, in seconds, the most exact first."""
    with suppress(ValueError):
        yield float(headers.get("retry-after-ms", "")) / 1000
    with suppress(ValueError):
        yield float(headers.get("retry-after", ""))
    with suppress(ValueError, TypeError):
        yield (parsedate_to_datetime(headers.get("retry-after", "")) - now()).total_seconds()
    delays = [str(part["retryDelay"])[:40] for part in parts if "retryDelay" in part]
    for text in [*delays, *_WAIT.findall(reason[:LONGEST_REASON])]:
        if found := _DURATION.findall(text):
            yield sum(float(amount) * _SECONDS[unit.lower()] for amount, unit in found)


def _without_key(text: str, key: str) -> str:
    """Some servers quote the key, or its ends. A very short one is a stand-in, and may be a plain word."""
    if len(key) >= 8:
        text = text.replace(key, "[key]")
    elif key:
        text = re.sub(rf"(?i)((?:key|token|provided|bearer)\W+){re.escape(key)}(?!\w)", r"\1[key]", text)
    return _MASKED_KEY.sub("[key]", text[:LONGEST_REASON])


def timeout(seconds: float) -> Fault:
    advice = "Raise limits.call_seconds in baton.toml, or use a faster model."
    return Fault("model_timeout", f"did not answer within {seconds:g} seconds", advice)


def cut_off() -> Fault:
    return Fault("model_cut_off", "was cut off before its answer ended", "Try again.", passing=True)


def too_long() -> Fault:
    advice = "Ask for less, or raise the server's limit on output."
    return Fault("model_length", "reached the length limit before its answer ended", advice, passing=True)


def context_full(reason: str = "") -> Fault:
    advice = "Lower pages.budget_tokens in baton.toml, or use a model with a longer context."
    return Fault("model_context", f"was sent more text than its context holds: {reason}".rstrip(": "), advice)


def unreachable(endpoint: Endpoint) -> Fault:
    advice = next_steps.CHECK_SERVER(setting=endpoint.url_setting)
    return Fault("model_unreachable", f"cannot be reached at {endpoint.server}", advice, passing=True)


def no_api(endpoint: Endpoint) -> Fault:
    advice = next_steps.CHECK_ROOT(setting=endpoint.url_setting)
    return Fault(
        "model_failed", f"gave an answer from {endpoint.server} that is not JSON", advice, passing=True
    )


def wrong_api(refused: Refused, endpoint: Endpoint) -> Fault:
    advice = next_steps.USE_RESPONSES(setting=endpoint.api_setting)
    return Fault("model_rejected", f"rejected the request: {refused.reason}", advice)


def _refusal(reason: str) -> Fault:
    advice = "Reword the request, or use another model."
    return Fault("model_refusal", f"refused to answer: {reason}", advice, passing=True)


def check(response: Response) -> None:
    """Raise unless the response is whole and holds a tool call or some text."""
    if response.error or response.status == "failed":
        raise reported(response.error.code, response.error.message) if response.error else reported(None, "")
    if response.incomplete_details and response.incomplete_details.reason == "content_filter":
        raise _refusal("the server's content filter stopped it")
    if response.incomplete_details and response.incomplete_details.reason:
        raise too_long()
    if response.status == "incomplete":
        raise cut_off()
    parts = [part for item in response.output if item.type == "message" for part in item.content]
    if refusals := [part.refusal for part in parts if part.type == "refusal"]:
        raise _refusal(refusals[0])
    said = any(part.text.strip() for part in parts if part.type == "output_text")
    if not said and not any(item.type == "function_call" for item in response.output):
        raise Fault("model_empty", "gave an empty answer", "Try again, or use another model.", passing=True)


def diagnose(error: Exception) -> Fault:
    match error:
        case Fault():
            return error
        case BatonError():
            return Fault(error.code, "cannot be used", str(error))
    what = f"gave an answer that cannot be read: {type(error).__name__}, {error}"
    return Fault("model_failed", what, "Try again, or use another model.", passing=True)


def reported(code: str | None, message: str, status: int | None = None) -> Fault:
    """The fault that a server's own error stands for. One that comes in mid-stream has no status."""
    words = f"{code} {message[:LONGEST_REASON]}"
    if _NO_QUOTA.search(words) or status == 402:
        advice = "Check the account's plan and billing."
        return Fault("model_quota", f"has no quota left for this key: {message}", advice)
    # Groq's 413 is a request larger than a minute's allowance, which no wait would let through.
    if status == 429 or (status != 413 and _RATE_LIMIT.search(code or "")):
        what = f"is over its rate limit: {message}"
        return Fault("model_rate_limit", what, "Wait, then try again.", passing=True)
    if _CONTEXT_FULL.search(words) or status == 413:
        return context_full(message)
    if _BAD_SAMPLE.search(words):
        what = f"wrote a tool call that its server could not read: {message}"
        return Fault("model_failed", what, "Try again, or use another model.", passing=True)
    if _FILTERED.search(code or ""):
        return _refusal(message)
    detail = f"HTTP {status}, {message}" if status else message
    if status is None or status >= 500 or status in (408, 409, 424, 498):
        return Fault("model_server_error", f"failed on the server: {detail}", "Try again.", passing=True)
    return Fault("model_rejected", f"rejected the request: {detail}", "Check that it can call tools.")


def from_refusal(refused: Refused, endpoint: Endpoint) -> Fault:
    """The fault, with the server's reason and the setting that helps."""
    said, server, status = refused.reason, endpoint.server, refused.status
    words = f"{refused.code} {said[:LONGEST_REASON]}"
    check_key = next_steps.CHECK_KEY(setting=endpoint.key_variable)
    fault = reported(refused.code, said, status)
    fault.retry_after = refused.retry_after
    if fault.code not in ("model_rejected", "model_server_error"):
        return fault
    if status == 401 or _BAD_KEY.search(words):
        return Fault("model_key", f"needs a key that {server} accepts: {said}", check_key)
    if _NO_TOOLS.search(words):
        advice = next_steps.USE_TOOLS(setting=endpoint.model_setting)
        return Fault("model_rejected", f"rejected the request: {said}", advice)
    if status == 404 or _NO_SUCH_MODEL.search(words):
        advice = next_steps.CHECK_MODEL(setting=endpoint.model_setting, url=endpoint.url_setting)
        prefix, colon, _ = endpoint.model.partition(":")
        if colon and prefix in BUILT_IN and not endpoint.provider:
            advice += f" {next_steps.REACH_PROVIDER(name=prefix, same=prefix)}"
        if endpoint.api == "responses" and not _NO_SUCH_MODEL.search(words):
            advice += f" {next_steps.USE_CHAT(setting=endpoint.api_setting)}"
        return Fault("model_unknown", f"was not found at {server}: {said}", advice)
    if status == 403:
        return Fault("model_key", f"is closed to this key: {said}", check_key)
    if fault.code == "model_rejected":
        named = next((name for name in endpoint.body if name in said), None)
        if named:
            return Fault(
                fault.code, fault.what, next_steps.CHECK_FIELD(name=named, setting=endpoint.body_setting)
            )
        return Fault(
            fault.code, fault.what, f"{fault.advice} {next_steps.ADD_FIELD(setting=endpoint.body_setting)}"
        )
    return fault

"""What can go wrong with a model call, each with a stable code and one line for the operator."""

import re
from contextlib import suppress
from datetime import timedelta
from email.utils import parsedate_to_datetime

from openai import APIConnectionError, APIError, APIStatusError
from openai.types.responses import Response

from baton.errors import BatonError, ModelError
from baton.records import Failure, now
from baton.text import one_line

_CONTEXT_FULL = re.compile(
    r"context[ _](length|window|size)|prompt is too long|too many tokens", re.IGNORECASE
)
_NO_SUCH_MODEL = re.compile(r"model_not_found|invalid model|not a valid model|unknown model", re.IGNORECASE)
_NO_QUOTA = re.compile(r"insufficient_quota|billing_hard_limit|credit balance", re.IGNORECASE)


class Fault(ModelError):
    """`what` follows the model's name in a sentence. A `passing` fault may be gone on another try."""

    def __init__(self, code: str, what: str, advice: str, *, passing: bool = False) -> None:
        super().__init__(f"The model {what}. {advice}", code=code)
        self.what, self.advice, self.passing = what, advice, passing
        self.retry_after: float | None = None

    def failure(self, model: str, attempts: int, key: str) -> Failure:
        # Some servers quote the key. A very short one is a stand-in, and would match ordinary words.
        what = self.what.replace(key, "[key]") if len(key) >= 8 else self.what
        what = one_line(what[:250]).rstrip(".,: ")
        tries = f" ({attempts} tries)" if attempts > 1 else ""
        message = f"The model {model} {what}{tries}. {self.advice}"
        return Failure(code=self.code, message=one_line(message))


def timeout(seconds: float) -> Fault:
    advice = "Raise limits.call_seconds in baton.toml, or use a faster model."
    return Fault("model_timeout", f"did not answer within {seconds:g} seconds", advice)


def cut_off() -> Fault:
    return Fault("model_cut_off", "was cut off before its answer ended", "Try again.", passing=True)


def too_long() -> Fault:
    advice = "Ask for less, or raise the server's limit on output."
    return Fault("model_length", "reached the length limit before its answer ended", advice, passing=True)


def context_full() -> Fault:
    advice = "Lower pages.budget_tokens in baton.toml, or use a model with a longer context."
    return Fault("model_context", "was sent more text than its context holds", advice)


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
        case APIConnectionError():
            advice = "Check that the server is running, and OPENAI_BASE_URL."
            return Fault("model_unreachable", f"cannot be reached at {_server(error)}", advice, passing=True)
        case APIStatusError():
            fault = _from_status(error)
            fault.retry_after = _retry_after(error.response.headers.get("retry-after", ""))
            return fault
        case APIError():
            return reported(error.code, _said(error))
    what = f"gave an answer that cannot be read: {type(error).__name__}, {error}"
    return Fault("model_failed", what, "Try again, or use another model.", passing=True)


def reported(code: str | None, message: str, status: int | None = None) -> Fault:
    """The fault that a server's own error stands for. One that comes in mid-stream has no status."""
    if _CONTEXT_FULL.search(f"{code} {message}") or status == 413:
        return context_full()
    if _NO_QUOTA.search(f"{code} {message}") or status == 402:
        return Fault("model_quota", "has no quota left for this key", "Check the account's plan and billing.")
    if code == "rate_limit_exceeded" or status == 429:
        return Fault("model_rate_limit", "is over its rate limit", "Wait, then try again.", passing=True)
    detail = f"HTTP {status}, {message}" if status else message
    if status is None or status >= 500 or status in (408, 409):
        return Fault("model_server_error", f"failed on the server: {detail}", "Try again.", passing=True)
    return Fault("model_rejected", f"rejected the request: {detail}", "Check that it can call tools.")


def _from_status(error: APIStatusError) -> Fault:
    said, server = _said(error), _server(error)
    if error.status_code == 401:
        return Fault("model_key", f"needs a key that {server} accepts", "Check OPENAI_API_KEY.")
    if error.status_code == 404 or _NO_SUCH_MODEL.search(f"{error.code} {said}"):
        advice = "Check BATON_MODEL, and that OPENAI_BASE_URL is the API's root, which often ends in /v1."
        return Fault("model_unknown", f"was not found at {server}", advice)
    if error.status_code == 403:
        return Fault("model_key", f"is closed to this key: {said}", "Check OPENAI_API_KEY.")
    return reported(error.code, said, error.status_code)


def _server(error: APIError) -> str:
    return error.request.url.netloc.decode()


def _said(error: APIError) -> str:
    return str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.body or "")


def _retry_after(header: str) -> float | None:
    """The header holds either seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, TypeError):
        return max(timedelta(), parsedate_to_datetime(header) - now()).total_seconds()
    return None

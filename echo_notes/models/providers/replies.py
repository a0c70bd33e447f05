"""What a provider's reply means: go on, try again, send less, or stop.

Providers quote keys and content in their errors, so their words are matched and never repeated.
"""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

import orjson

from echo_notes.core.errors import EchoNotesError, TooMuchError, TransientError
from echo_notes.core.proxies import with_proxy_named
from echo_notes.models.keys import how_to_set
from echo_notes.models.providers.endpoint import Endpoint

MAX_RETRY_AFTER_S = 120
_TRACE_HEADERS = (
    *("x-request-id", "request-id", "x-siliconcloud-trace-id", "x-trace-id"),
    *("x-dashscope-request-id", "x-acs-request-id"),
)
_TOO_MUCH = re.compile(
    r"too (?:long|large|big)|max bytes per|longer than|context[_ ](?:size|length|window)"
    r"|maximum (?:content )?size|range of input length"
    r"|exceeds max length|model token limit|less than max_seq_len"
)
_NO_CREDIT = re.compile(
    r"arrearage|accountquotaexceeded|insufficient[_ ](?:credit|balance)|credit balance"
    r'|exceeded_current_quota|"code":\s*"?(?:30001|1113)\b'
)
_NO_MODEL = re.compile(
    r"model_not_found|unsupportedmodel|(?:invalid|unknown) model"
    r"|model\b[^{}]{0,120}(?:not (?:found|exist|installed)|does not exist)"
)
_MODERATED = re.compile(r"data_inspection_failed|safety_guardrail|content_?(?:filter|policy)")
_FORMAT = re.compile(r"response_format|json[_ ](?:schema|object|mode)|text\.format|\b20024\b")


class FormatRefusedError(EchoNotesError):
    """The provider does not offer the reply format that was asked for."""


class KeyRefusedError(EchoNotesError):
    """The provider does not take this key."""


@dataclass(frozen=True)
class HttpReply:
    endpoint: Endpoint
    status: int
    headers: Mapping[str, str]
    body: bytes

    @cached_property
    def json(self) -> Any:
        try:
            return orjson.loads(self.body)
        except orjson.JSONDecodeError:
            return None

    @property
    def trace_id(self) -> str | None:
        if self.endpoint.provider == "local":
            return None  # there is nobody to ask about it
        fields = self.json if isinstance(self.json, dict) else {}
        found = [*map(self.headers.get, _TRACE_HEADERS), fields.get("trace_id"), fields.get("id")]
        trace_id = str(next(filter(None, found), ""))
        echoes_key = self.endpoint.key and self.endpoint.key in trace_id
        return trace_id if re.fullmatch(r"[\w.:=-]{1,100}", trace_id) and not echoes_key else None

    def problem(self, cause: str, next_step: str) -> str:
        trace = f", trace id {self.trace_id}" if self.trace_id else ""
        return f"{self.endpoint.provider} {cause} (HTTP {self.status}{trace}). {next_step}"

    def require_success(self) -> None:
        # LM Studio sends errors with status 200.
        if self.status >= 300 or (isinstance(self.json, dict) and self.json.get("error")):
            raise self._refusal()
        if self.body.lstrip().startswith(b"<"):
            raise EchoNotesError(self.problem("answered with a web page", self._check_address))
        if not isinstance(self.json, dict):
            cause = "sent a cut-off or unreadable reply" if self.body else "sent an empty reply"
            raise TransientError(self.problem(cause, "Try again."))

    @property
    def _check_address(self) -> str:
        return f"Check {self.endpoint.purpose}.base_url, and any proxy or sign-in page in between."

    def _refusal(self) -> EchoNotesError:
        status, purpose, provider = self.status, self.endpoint.purpose, self.endpoint.provider
        body = self.body[:4000].decode(errors="replace").lower()
        # From Bailian this code means tokens a minute; from the others, money.
        spent = "insufficient_quota" in body and provider != "aliyun-bailian"
        # OpenAI says 429 of a request that alone is more than a minute's tokens.
        never_fits = status == 429 and "request too large" in body
        if status == 402 or spent or _NO_CREDIT.search(body):
            cause, next_step = "says that the quota or balance is spent", "Top it up and try again."
        elif (status in (408, 409, 429) or status >= 500) and not never_fits:
            return self._temporary(body)
        elif status in (401, 403) and not body.lstrip().startswith("<"):
            cause = "refused the key" if status == 401 else "denied this key access"
            return KeyRefusedError(self.problem(cause, how_to_set(purpose, provider)))
        elif status == 413 or _TOO_MUCH.search(body):
            return TooMuchError(self.problem("found the request too large", "Try another model."))
        elif purpose == "transcription" and (status == 415 or "unexpected endpoint" in body):
            cause = "serves no transcription route, as LM Studio does not today"
            next_step = "Set transcription.provider to another one, such as local."
        elif _FORMAT.search(body):
            return FormatRefusedError(self.problem("refused the format", "Try another model."))
        elif _NO_MODEL.search(body):
            cause = f"has no model {self.endpoint.model}"
            next_step = f"Set {purpose}.model to one from `echo-notes providers models {purpose}`."
        elif _MODERATED.search(body):
            cause, next_step = "refused the content", "Use another provider for this recording."
        elif status in (400, 422):
            cause = "refused the request"
            next_step = f"Check that the model suits the job, and the other {purpose} settings."
        else:
            cause, next_step = "has no such API at this address", self._check_address
        return EchoNotesError(self.problem(cause, next_step))

    def _temporary(self, body: str) -> EchoNotesError:
        wait_s = self._retry_after_s()
        limited = self.status == 429
        cause = "is limiting requests" if limited else "failed on its side"
        cause += ", with an error page" if body.lstrip().startswith("<") else ""
        if wait_s and wait_s > MAX_RETRY_AFTER_S:
            return EchoNotesError(self.problem(cause, f"Try again in {wait_s / 60:.0f} minutes."))
        if limited:
            next_step = f"Try again later, or lower {self.endpoint.purpose}.workers."
            return TransientError(self.problem(cause, next_step), wait_s, attempts=5)
        error = TransientError(self.problem(cause, "Try again later."), wait_s)
        error.less_may_help = self.status >= 500 and self.endpoint.purpose == "transcription"
        return error

    def _retry_after_s(self) -> float | None:
        with suppress(KeyError, ValueError):
            return max(0, float(self.headers["retry-after-ms"]) / 1000)
        with suppress(KeyError, ValueError):
            return max(0, float(self.headers["retry-after"]))
        with suppress(KeyError, ValueError):
            moment = parsedate_to_datetime(self.headers["retry-after"])
            return max(0, moment.timestamp() - time.time())
        return None


def no_reply(endpoint: Endpoint, waited_s: float | None = None) -> TransientError:
    """The error for a connection that failed, or that stalled for `waited_s`."""
    if waited_s is None:
        problem = (
            f"{endpoint.provider} is out of reach at {endpoint.base_url}, or the connection broke. "
            f"Check the network and {endpoint.purpose}.base_url, and try again."
        )
        return TransientError(with_proxy_named(endpoint.base_url, problem))
    problem = (
        f"{endpoint.provider} stalled: no whole reply in {waited_s:.0f} s. "
        f"Try again, or raise {endpoint.purpose}.timeout_s."
    )
    return TransientError(with_proxy_named(endpoint.base_url, problem), attempts=2)

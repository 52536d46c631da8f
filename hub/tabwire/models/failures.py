"""Turns a provider's error into one that a person can act on."""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime

import orjson

from tabwire.errors import ContextOverflow, ModelError, RequestRefused
from tabwire.messages import phrase
from tabwire.values import Json

# Only OpenAI has an error code for context overflow, so other providers' messages are matched by their text.
_OVERFLOW = re.compile(
    r"context[ _](length|window|size|limit)|prompt is too long|input is too long|maximum number of tokens|"
    r"too many (input )?tokens|maximum model length",
    re.I,
)
_NO_CREDIT = re.compile(r"insufficient_quota|billing_error|credit balance", re.I)
_TOKEN_RATE = re.compile(r"request too large.*tokens per (min|day)", re.I)
_STATUS_OF_KIND = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "bio_policy": 400,
    "misalignment_policy_violation": 400,
    "data_residency_mismatch": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
    "server_is_overloaded": 529,
    "validationException": 400,
    "throttlingException": 429,
    "serviceUnavailableException": 503,
}


@dataclass
class Refusal(Exception):
    """An error as the provider sent it. One from inside a stream has no status."""

    body: Json
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def details(self) -> dict[str, Json]:
        body = self.body[0] if isinstance(self.body, list) and self.body else self.body  # Gemini sends a list.
        error = body.get("error", body) if isinstance(body, dict) else body
        return error if isinstance(error, dict) else {"message": error}

    @property
    def message(self) -> str:
        message = str(self.details.get("message") or self.details.get("detail") or "no reason was given")
        # OpenRouter says only "Provider returned error", and keeps that provider's own words here.
        metadata = self.details.get("metadata")
        if isinstance(metadata, dict) and (raw := metadata.get("raw")):
            with suppress(orjson.JSONDecodeError):
                raw = orjson.loads(raw)
            return f"{message}: {Refusal(raw).message}"
        return message

    @property
    def retry_after(self) -> float | None:
        """Seconds. The header is a number of them, or a date."""
        for name, scale in (("retry-after-ms", 1000), ("retry-after", 1)):
            if re.fullmatch(r"\d{1,12}(\.\d+)?", value := self.headers.get(name, "").strip()):
                return float(value) / scale
        with suppress(ValueError, OverflowError):
            return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
        return None


def explained(
    refusal: Refusal, *, provider: str, model: str, key: str | None, place: Callable[[str], str]
) -> ModelError:
    """`place` says where a setting of the provider is made."""
    code, kind = refusal.details.get("code"), refusal.details.get("type")
    status = refusal.status or (code if isinstance(code, int) else None)
    status = status or _STATUS_OF_KIND.get(str(code)) or _STATUS_OF_KIND.get(str(kind)) or 500
    # Whoever is in the chat reads this, and some servers quote the key.
    said = (refusal.message.replace(key, "[key]") if key else refusal.message)[:400].rstrip(". ")
    everything = f"{code} {kind} {said}"
    subject = provider[0].upper() + provider[1:]
    key_place = place("api_key")

    if "anthropic-workspace-id" in said:
        return ModelError(phrase("provider.workspace_needed", said=said, place=place("workspace")))
    if status == 401 or (status == 400 and "API key" in said):
        return ModelError(phrase("model.key_refused", provider=subject, place=key_place))
    if status == 402 or _NO_CREDIT.search(everything):
        return ModelError(phrase("model.out_of_credit", provider=provider))
    if _TOKEN_RATE.search(said):  # No wait helps: this one request is over the account's whole allowance.
        return ModelError(phrase("model.over_token_rate", provider=provider))
    if status == 429:
        message = phrase("model.rate_limited", provider=provider)
        return ModelError(message, transient=True, retry_after=refusal.retry_after)
    if status == 413 or _OVERFLOW.search(everything):
        return ContextOverflow(phrase("model.context_overflow", model=model))
    if status == 403:
        return ModelError(phrase("model.key_not_permitted", model=model, provider=provider, said=said, place=key_place))
    if status == 404:
        return ModelError(phrase("model.unknown", provider=subject, model=model))
    # llama.cpp answers 500 to what it was not started for, such as an image.
    if (status >= 500 and "not supported" not in said) or status in (408, 409):
        message = (
            phrase("model.overloaded", provider=subject)
            if status in (503, 529)
            else phrase("model.server_error", provider=subject, said=said)
        )
        return ModelError(phrase("model.try_again", cause=message), transient=True, retry_after=refusal.retry_after)
    return RequestRefused(phrase("model.refused", provider=subject, said=said))

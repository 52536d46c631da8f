"""Origins, as browsers write them."""

import ipaddress
import re
from collections.abc import Collection
from functools import lru_cache
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

ANY_PORT = ":*"
_DEFAULT_PORTS = {"http": 80, "https": 443}


def origin_of(url: str) -> str:
    """Takes what people paste: capitals, a trailing slash, a whole address."""
    parts = urlsplit(url.strip())
    if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or "*" in parts.hostname:
        raise ValueError(f'"{url}" is not an origin. Write one such as https://app.example.com')
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname.encode("idna").decode()
    port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    return f"{parts.scheme}://{host}{port}"


@lru_cache(maxsize=256)
def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host is not None and (host == "localhost" or host.endswith(".localhost"))


@lru_cache(256)
def is_loopback_origin(origin: str) -> bool:
    return is_loopback(urlsplit(origin).hostname)


def _origin_or_any_port(text: str) -> str:
    if not (text := text.strip().rstrip("/")).endswith(ANY_PORT):
        return origin_of(text)
    origin = origin_of(text.removesuffix(ANY_PORT))
    if not is_loopback(urlsplit(origin).hostname) or urlsplit(origin).port:
        raise ValueError(f'"{text}" is not an origin. Only this machine can have any port, as in http://localhost:*')
    return origin + ANY_PORT


def is_listed(origin: str, listed: Collection[str], *, local: bool) -> bool:
    """`http://localhost:*` counts only for a `local` request: on any other, localhost is the visitor's own machine."""
    return origin in listed or (local and re.sub(r":\d+$", "", origin) + ANY_PORT in listed)


Origin = Annotated[str, AfterValidator(origin_of)]
OriginOrAnyPort = Annotated[str, AfterValidator(_origin_or_any_port)]

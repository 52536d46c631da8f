"""Adding credentials to a request, and redacting them from the response."""

import html
import json
import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus

from tabwire.core.tools.variables import redact
from tabwire.features.plugins.endpoint_spec import Credential
from tabwire.store.secrets import Secrets
from tabwire.values import Json

_SHORTEST_HIDDEN_EVERYWHERE = 12


@dataclass(frozen=True, slots=True, repr=False)
class RequestCredentials:
    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    spellings: list[Json] = field(default_factory=list)
    """Each encoding in which a server may echo a secret, longest first. A short one is a pattern."""

    def hide(self, value: Json) -> Json:
        """Redact the secrets. Do this before truncating a text, or the start of a secret would remain."""
        return redact(value, self.spellings)


async def load_credentials(credentials: Sequence[Credential], secrets: Secrets) -> RequestCredentials:
    keys, plain = RequestCredentials(), set()
    for credential in credentials:
        if credential.secret is None:
            continue
        secret = (await secrets.get(credential.secret)).strip()
        encoded = b64encode(secret.encode()).decode()
        plain |= {secret, encoded, encoded.rstrip("=")}
        match credential.send_as:
            case "query":
                keys.query[credential.name] = secret
            case "header":
                keys.headers[credential.name.lower()] = f"{credential.scheme} {secret}".strip()
            case "bearer":
                keys.headers["authorization"] = f"Bearer {secret}"
            case "basic":
                user, _, password = secret.partition(":")
                keys.headers["authorization"] = f"Basic {encoded}"
                plain.add(password or user)  # Some APIs take their key as the user.
    spellings = {spelling for secret in plain if secret for spelling in _spellings(secret)}
    keys.spellings.extend(map(_sought, sorted(spellings, key=len, reverse=True)))
    keys.spellings.extend(int(secret) for secret in plain if secret.isdecimal() and len(secret) <= 20)
    return keys


def _sought(spelling: str) -> str | re.Pattern[str]:
    """A short secret may be part of an ordinary word, so it counts only as a whole one, which may follow an escape."""
    if len(spelling) >= _SHORTEST_HIDDEN_EVERYWHERE:
        return spelling
    return re.compile(rf"(?:(?<![a-zA-Z0-9])|(?<=%[0-9a-fA-F]{{2}})|(?<=\\[nrt])){re.escape(spelling)}(?![a-zA-Z0-9])")


def _spellings(secret: str) -> set[str]:
    in_json = json.dumps(secret)[1:-1]
    in_url = {quote(secret), quote(secret, safe=""), quote_plus(secret)}
    return {secret, in_json, in_json.replace("/", "\\/"), html.escape(secret), *in_url}

"""Model providers that were saved in the Studio. They hold keys, so the whole list is stored as one secret."""

import asyncio
import logging
from dataclasses import asdict, replace

import orjson

from tabwire.errors import Invalid, NotFound, StorageError
from tabwire.messages import phrase
from tabwire.models.registry import Models, Provider
from tabwire.store.secrets import Secrets
from tabwire.values import dumps

_SECRET = "hub:providers"
"""No author can write a name with a colon, so this one cannot be replaced or used by a definition."""

logger = logging.getLogger(__name__)


class Providers:
    def __init__(self, secrets: Secrets, models: Models) -> None:
        self._secrets = secrets
        self._models = models
        self._changing = asyncio.Lock()
        self.saved: dict[str, Provider] = {}

    async def load(self) -> None:
        """Calling it again picks up what another node changed."""
        async with self._changing:
            try:
                stored = orjson.loads(await self._secrets.get(_SECRET))
            except NotFound:
                return
            except StorageError:
                logger.warning("The saved model providers were encrypted with another key. Add them again.")
                return
            self.saved = {fields["name"]: Provider(**fields) for fields in stored}
            self._models.configure(list(self.saved.values()))

    async def save(self, provider: Provider) -> None:
        """With no key it keeps the one that is stored, but never sends that to a new address."""
        async with self._changing:
            known = self.saved.get(provider.name)
            if known and known.api_key and provider.api_key is None:
                if (known.kind, known.base_url) != (provider.kind, provider.base_url):
                    raise Invalid(phrase("provider.key_needed_again"))
                provider = replace(provider, api_key=known.api_key)
            provider = _with_kept_headers(provider, known)
            await self._store(self.saved | {provider.name: provider})

    async def delete(self, name: str) -> None:
        async with self._changing:
            if name not in self.saved:
                raise NotFound(phrase("provider.not_found", name=name))
            await self._store({key: provider for key, provider in self.saved.items() if key != name})

    async def _store(self, providers: dict[str, Provider]) -> None:
        try:
            self._models.configure(list(providers.values()))  # This is also what validates them.
            await self._secrets.set(_SECRET, dumps([asdict(provider) for provider in providers.values()]))
            self.saved = providers
        finally:
            self._models.configure(list(self.saved.values()))


def _with_kept_headers(provider: Provider, known: Provider | None) -> Provider:
    """A header with no value keeps the stored one, and so do all if none are given. None goes to a new address."""
    stored = known.headers or {} if known and known.kind == provider.kind else {}
    headers = dict.fromkeys(stored, "") if provider.headers is None else dict(provider.headers)
    for name in [name for name, value in headers.items() if not value.strip()]:
        if name not in stored or (known and known.base_url != provider.base_url):
            raise Invalid(phrase("provider.header_needed", name=name))
        headers[name] = stored[name]
    return replace(provider, headers=headers or None)

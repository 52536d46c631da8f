"""Claude on Amazon Bedrock and Google's Vertex AI. The anthropic SDK's clients find credentials, sign and decode."""

import asyncio
import json
from collections.abc import AsyncGenerator, Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING

from tabwire.errors import ModelError
from tabwire.messages import phrase
from tabwire.models.connection import CONNECT_SECONDS, SILENCE_SECONDS, Connection, encoded, stream_interrupted
from tabwire.models.failures import Refusal
from tabwire.values import JsonObject

if TYPE_CHECKING:
    from anthropic import AsyncAnthropicBedrock, AsyncAnthropicVertex

_GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


class CloudConnection(Connection):
    _client: "AsyncAnthropicBedrock | AsyncAnthropicVertex | None" = None

    async def events(
        self, path: str, body: JsonObject, headers: Mapping[str, str]
    ) -> AsyncGenerator[list[JsonObject], None]:
        title = self.provider.title
        self._client = client = self._client or await asyncio.to_thread(self._new_client)
        import anthropic
        import httpx2

        try:
            # Plain events, because the typed stream would complete arguments that were cut short.
            stream = await client.post(
                path,
                body=json.loads(encoded(body)),
                options={"headers": headers},
                cast_to=object,
                stream=True,
                stream_cls=anthropic.AsyncStream[JsonObject],
            )
        except anthropic.APIStatusError as error:
            raise Refusal(error.body, error.status_code, error.response.headers) from None
        except anthropic.APIConnectionError as error:
            raise ModelError(phrase("model.unreachable", provider=title), transient=True) from error
        except Exception as error:  # botocore and google-auth raise many kinds for credentials that are amiss.
            raise self._not_set_up(error) from error
        try:
            async with stream:
                async for event in stream:
                    yield [event]
        except anthropic.APIStatusError as error:
            raise Refusal(error.body) from None
        except (anthropic.APIConnectionError, httpx2.HTTPError, ValueError) as error:
            raise stream_interrupted(title) from error

    def prepare(self) -> None:
        """Nothing is done ahead, since looking for credentials may reach the network."""

    async def ready(self) -> None:
        kind = self.provider.kind
        if not _installed("boto3" if kind == "bedrock" else "google.auth"):
            raise ModelError(phrase("provider.extra_needed", provider=self.provider.profile.title, extra=kind))

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()

    def _new_client(self) -> "AsyncAnthropicBedrock | AsyncAnthropicVertex":
        import anthropic

        provider, key = self.provider, self.provider.api_key
        timeout = anthropic.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS)
        shared: JsonObject = {"base_url": provider.url, "max_retries": 0, "timeout": timeout}
        try:
            if provider.kind == "bedrock":
                return anthropic.AsyncAnthropicBedrock(api_key=key, aws_region=provider.region, **shared)
            project = provider.project
            if key and key.startswith("{"):
                from google.oauth2.service_account import Credentials

                account = json.loads(key)
                shared["credentials"] = Credentials.from_service_account_info(account, scopes=[_GOOGLE_SCOPE])  # type: ignore[no-untyped-call]
                project, key = project or account.get("project_id"), None
            return anthropic.AsyncAnthropicVertex(
                access_token=key,
                region=provider.region or "global",
                project_id=project or anthropic.not_given,
                **shared,
            )
        except Exception as error:
            raise self._not_set_up(error) from error

    def _not_set_up(self, error: Exception) -> ModelError:
        cause = str(error).partition("\n")[0][:300].rstrip(". ")
        return ModelError(phrase("provider.cloud_not_set_up", provider=self.provider.profile.title, cause=cause))


def _installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False

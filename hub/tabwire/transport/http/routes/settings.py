"""Model providers, secrets and API tokens. No key or secret is ever sent back."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field

from tabwire.core.auth.credentials import DEFAULT_SCOPES, TokenInfo
from tabwire.core.authoring.providers import Providers
from tabwire.errors import Forbidden, Invalid
from tabwire.models.registry import Provider
from tabwire.person import Scope
from tabwire.transport.http.access import Admin, Author, TheHub

router = APIRouter(tags=["Settings"])

SettingName = Annotated[str, Path(pattern=r"^[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,99}$")]


class ModelChoices(BaseModel):
    default: str
    suggestions: list[str]


class ModelTrial(BaseModel):
    model: str = Field(min_length=1, max_length=500)


class ModelAnswered(BaseModel):
    milliseconds: int


class ProviderSettings(BaseModel):
    kind: Literal["anthropic", "openai"]
    base_url: str | None = Field(None, max_length=2_000)
    api_key: str | None = Field(None, max_length=10_000, description="Leave it out to keep the stored key.")


class ProviderInfo(BaseModel):
    name: str
    kind: Literal["anthropic", "openai"]
    base_url: str | None
    has_key: bool


class SecretValue(BaseModel):
    value: str = Field(min_length=1, max_length=100_000)


class SecretInfo(BaseModel):
    name: str
    updated_at: int


class NewToken(BaseModel):
    name: str = Field(min_length=1, max_length=200)
    scopes: list[Scope] = Field(list(DEFAULT_SCOPES), min_length=1)
    bot: str | None = Field(None, description="Tie the token to this bot.")


class MadeToken(TokenInfo):
    secret: str = Field(description="It is shown this once.")


class ListedToken(TokenInfo):
    current: bool = Field(description="Whether this request carries it.")


@router.get("/models")
async def list_models(_: Author, hub: TheHub) -> ModelChoices:
    return ModelChoices(default=hub.models.default, suggestions=hub.models.suggestions())


@router.post("/models/test")
async def test_model(trial: ModelTrial, _: Admin, hub: TheHub) -> ModelAnswered:
    """Send the model one short request. If it fails, the error says why."""
    return ModelAnswered(milliseconds=await hub.feature(Providers).test(trial.model))


@router.get("/providers")
async def list_providers(_: Admin, hub: TheHub) -> list[ProviderInfo]:
    """The saved providers. Those of the environment are not listed."""
    return [
        ProviderInfo(name=each.name, kind=each.kind, base_url=each.base_url, has_key=bool(each.api_key))
        for each in hub.feature(Providers).saved.values()
    ]


@router.put("/providers/{name}", status_code=204)
async def save_provider(name: SettingName, settings: ProviderSettings, _: Admin, hub: TheHub) -> None:
    """Its models are then named `<name>:<model id>`."""
    base_url = (settings.base_url or "").strip() or None
    if base_url and "@" in base_url.partition("//")[2].partition("/")[0]:
        raise Invalid("The base URL is shown to others, so it must not hold a password. Use the API key.")
    await hub.feature(Providers).save(Provider(name, settings.kind, settings.api_key, base_url))


@router.delete("/providers/{name}", status_code=204)
async def delete_provider(name: SettingName, _: Admin, hub: TheHub) -> None:
    await hub.feature(Providers).delete(name)


@router.get("/secrets")
async def list_secrets(_: Author, hub: TheHub) -> list[SecretInfo]:
    """The names that definitions can refer to."""
    names = await hub.secrets.names()
    return [SecretInfo(name=name, updated_at=at) for name, at in names.items() if ":" not in name]


@router.put("/secrets/{name}", status_code=204)
async def set_secret(name: SettingName, secret: SecretValue, _: Admin, hub: TheHub) -> None:
    await hub.secrets.set(name, secret.value)


@router.delete("/secrets/{name}", status_code=204)
async def delete_secret(name: SettingName, _: Admin, hub: TheHub) -> None:
    await hub.secrets.delete(name)


@router.get("/tokens")
async def list_tokens(person: Admin, hub: TheHub) -> list[ListedToken]:
    """API tokens, signed-in browsers and enrolled extensions."""
    return [ListedToken(**dict(each), current=each.id == person.credential) for each in await hub.credentials.all()]


@router.post("/tokens", status_code=201)
async def create_token(new: NewToken, person: Admin, hub: TheHub) -> MadeToken:
    """A token acts for the hub's owner, with no scope that its maker lacks."""
    if person.tenant:
        raise Forbidden("A token reaches every tenant, so only the hub's owner can make one.")
    for scope in new.scopes:
        person.require(scope)
    if new.bot:
        hub.library.entry("bot", new.bot)
    token, secret = await hub.credentials.create("token", new.name, new.scopes, person.bot or new.bot or None)
    return MadeToken(**dict(token), secret=secret)


@router.delete("/tokens/{id}", status_code=204)
async def revoke_token(id: str, _: Admin, hub: TheHub) -> None:
    """Sockets that use it are closed at once."""
    await hub.credentials.revoke(id)

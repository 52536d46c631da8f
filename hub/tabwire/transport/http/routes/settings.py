"""Model providers, secrets and API tokens. No key or secret is ever sent back."""

from dataclasses import asdict
from typing import Annotated, Literal

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field

from tabwire.core.auth.credentials import DEFAULT_SCOPES, Credentials, TokenInfo
from tabwire.core.authoring.providers import Providers
from tabwire.core.definitions.library import Library
from tabwire.errors import Forbidden, Invalid
from tabwire.messages import phrase
from tabwire.models.ag_ui.agent import AG_UI
from tabwire.models.check import Finding, check, context_note, passes
from tabwire.models.profiles import PROFILES
from tabwire.models.registry import LEAST_CONTEXT_TOKENS, Models, Provider
from tabwire.person import Scope
from tabwire.store.secrets import Secrets
from tabwire.transport.http.access import Admin, Author, Use

router = APIRouter(tags=["Settings"])

SETTING_NAME = r"^[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,99}$"
SettingName = Annotated[str, Path(pattern=SETTING_NAME)]


class ProviderKind(BaseModel):
    kind: str
    title: str
    address: str | None
    needs_address: bool
    example: str | None = Field(description="The id of one of its models.")
    settings: list[str] = Field(
        description="Those that it has of `api`, `workspace`, `region`, `project` and `headers`."
    )


class ModelChoices(BaseModel):
    default: str
    suggestions: list[str]
    kinds: list[ProviderKind]


class ModelTrial(BaseModel):
    model: str = Field(min_length=1, max_length=500)


class ModelReport(BaseModel):
    model: str
    ready: bool = Field(description="Whether all that a chat needs works.")
    findings: list[Finding]
    context: str | None = Field(description="What the hub takes the model's context size to be.")


class _PublicSettings(BaseModel):
    kind: str = Field(description="One of the `kinds` in `GET /models`.")
    base_url: str | None = Field(None, max_length=2_000)
    api: Literal["chat", "responses"] | None = None
    context_tokens: int | None = Field(None, ge=LEAST_CONTEXT_TOKENS, le=100_000_000)
    workspace: str | None = Field(None, max_length=200)
    region: str | None = Field(None, max_length=200)
    project: str | None = Field(None, max_length=200)


class ProviderSettings(_PublicSettings):
    api_key: str | None = Field(None, max_length=10_000, description="Leave it out to keep the stored key.")
    headers: dict[Annotated[str, Field(max_length=200)], Annotated[str, Field(max_length=10_000)]] | None = Field(
        None, max_length=50, description="For the kind `ag-ui`. An empty value keeps the stored one."
    )


class ProviderInfo(_PublicSettings):
    name: str
    has_key: bool
    header_names: list[str]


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
async def list_models(_: Author, models: Use[Models]) -> ModelChoices:
    kinds = [
        ProviderKind(
            kind=kind,
            title="OpenAI or compatible" if kind == "openai" else profile.title,
            address=(address := Provider(kind, kind).url),
            needs_address=not address and profile.hosting != "cloud",
            example=next(iter(profile.models), None),
            settings=profile.settings,
        )
        for kind, profile in PROFILES.items()
    ]
    title = "Your own agent (AG-UI)"
    kinds.append(
        ProviderKind(kind=AG_UI, title=title, address=None, needs_address=True, example=None, settings=["headers"])
    )
    return ModelChoices(default=models.default, suggestions=models.suggestions(), kinds=kinds)


@router.post("/models/test")
async def test_model(trial: ModelTrial, _: Admin, models: Use[Models]) -> ModelReport:
    """Try the model with up to seven short requests, as `tabwire check` does."""
    model = models.get(trial.model)
    findings = [finding async for finding in check(model)]
    return ModelReport(
        model=model.name, ready=passes(findings), findings=findings, context=context_note(model, findings)
    )


@router.get("/providers")
async def list_providers(_: Admin, providers: Use[Providers]) -> list[ProviderInfo]:
    """The saved providers. Those of the environment are not listed."""
    return [
        ProviderInfo(**asdict(each), has_key=bool(each.api_key), header_names=list(each.headers or ()))
        for each in providers.saved.values()
    ]


@router.put("/providers/{name}", status_code=204)
async def save_provider(name: SettingName, settings: ProviderSettings, _: Admin, providers: Use[Providers]) -> None:
    """Its models are then named `<name>:<model id>`. An agent is named `<name>`."""
    base_url = (settings.base_url or "").strip() or None
    if base_url and "@" in base_url.partition("//")[2].partition("/")[0]:
        raise Invalid(phrase("provider.password_in_url"))
    await providers.save(Provider(name, base_url=base_url, **settings.model_dump(exclude={"base_url"})))


@router.delete("/providers/{name}", status_code=204)
async def delete_provider(name: SettingName, _: Admin, providers: Use[Providers]) -> None:
    await providers.delete(name)


@router.get("/secrets")
async def list_secrets(_: Author, secrets: Use[Secrets]) -> list[SecretInfo]:
    """The names that definitions can refer to."""
    names = await secrets.names()
    return [SecretInfo(name=name, updated_at=at) for name, at in names.items() if ":" not in name]


@router.put("/secrets/{name}", status_code=204)
async def set_secret(name: SettingName, secret: SecretValue, _: Admin, secrets: Use[Secrets]) -> None:
    await secrets.set(name, secret.value)


@router.delete("/secrets/{name}", status_code=204)
async def delete_secret(name: SettingName, _: Admin, secrets: Use[Secrets]) -> None:
    await secrets.delete(name)


@router.get("/tokens")
async def list_tokens(person: Admin, credentials: Use[Credentials]) -> list[ListedToken]:
    """API tokens, signed-in browsers and enrolled extensions."""
    return [ListedToken(**dict(each), current=each.id == person.credential) for each in await credentials.all()]


@router.post("/tokens", status_code=201)
async def create_token(new: NewToken, person: Admin, library: Use[Library], credentials: Use[Credentials]) -> MadeToken:
    """A token acts for the hub's owner, with no scope that its maker lacks."""
    if person.tenant:
        raise Forbidden(phrase("auth.tokens_owner_only"))
    for scope in new.scopes:
        person.require(scope)
    if new.bot:
        library.entry("bot", new.bot)
    token, secret = await credentials.create("token", new.name, new.scopes, person.bot or new.bot or None)
    return MadeToken(**dict(token), secret=secret)


@router.delete("/tokens/{id}", status_code=204)
async def revoke_token(id: str, _: Admin, credentials: Use[Credentials]) -> None:
    """Sockets that use it are closed at once."""
    await credentials.revoke(id)

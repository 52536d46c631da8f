"""The apps that the hub knows, and the origins that may connect."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from tabwire.core.apps.catalog import Catalog
from tabwire.core.auth.origins import Origins
from tabwire.core.chats.views import Views
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App
from tabwire.core.subscriptions import ALL_USERS, Subscriptions
from tabwire.core.tools.authority import Authority
from tabwire.errors import Conflict, NotFound
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import AppInfo, Declaration, Problem
from tabwire.transport.http.access import Admin, Author, Use
from tabwire.values import JsonObject, digest

router = APIRouter(tags=["Apps"])


class Connected(BaseModel):
    app: AppInfo
    person: str
    set_aside: int
    not_in_catalog: int = Field(description="How many of its commands the catalog lacks, or has in other words.")


class AppInside(BaseModel):
    declarations: list[Declaration]
    problems: list[Problem] = Field(description="Why each command that was set aside cannot be used.")
    state: JsonObject | None = Field(description="Null unless you may pair with the app.")
    not_in_catalog: int
    digest: str = Field(description="Stands for these declarations when you accept them.")


class Acceptance(BaseModel):
    id: str = Field(description="An open app, from `GET /connections`.")
    digest: str = Field(description="From `GET /connections/{id}`, so that you accept only what you have read.")


class KnownApp(BaseModel):
    origin: str
    name: str
    title: str
    commands: int
    seen_at: int


class OriginInfo(BaseModel):
    origin: str
    standing: Literal["waiting", "allowed", "configured"]


class OriginList(BaseModel):
    local: bool = Field(description="Whether pages on this machine connect without being listed.")
    origins: list[OriginInfo]


class NewOrigin(BaseModel):
    origin: str = Field(max_length=300)


async def _whole_presence(_: Author, presence: Use[Presence], subscriptions: Use[Subscriptions]) -> Presence:
    await subscriptions.subscribe(ALL_USERS)
    return presence


_WholePresence = Annotated[Presence, Depends(_whole_presence)]


def _open_apps(presence: Presence, person: Person) -> dict[str, App]:
    apps = presence.apps.items()
    return {id: app for id, app in apps if person.kind != "user" or app.tab.person.tenant == person.tenant}


def _open_app(presence: Presence, person: Person, id: str) -> App:
    if (app := _open_apps(presence, person).get(id)) is None:
        raise NotFound(phrase("app.closed"))
    return app


def _digest(app: App) -> str:
    return digest([app.ref.title, [command.raw for command in app.commands.values()]])


@router.get("/connections")
async def list_connections(person: Author, presence: _WholePresence, catalog: Use[Catalog]) -> list[Connected]:
    """Everyone's open apps. The page's title is given only for those that you may pair with."""
    return [
        Connected(
            app=app.info(None).model_copy(update={} if presence.may_pair(person, app) else {"page_title": ""}),
            person=app.tab.person.name,
            set_aside=len(app.problems),
            not_in_catalog=catalog.lacks(app),
        )
        for app in _open_apps(presence, person).values()
    ]


@router.get("/connections/{id:path}")
async def read_connection(
    id: str, person: Author, presence: _WholePresence, views: Use[Views], catalog: Use[Catalog]
) -> AppInside:
    app = _open_app(presence, person, id)
    detail = app.detail(None)
    state = views.apps(person).state(app) if presence.may_pair(person, app) else None
    return AppInside(
        declarations=detail.declarations,
        problems=detail.problems,
        state=state,
        not_in_catalog=catalog.lacks(app),
        digest=_digest(app),
    )


@router.get("/catalog")
async def list_known_apps(_: Author, catalog: Use[Catalog]) -> list[KnownApp]:
    """Every app whose commands the hub remembers."""
    apps: dict[tuple[str, str], KnownApp] = {}
    for seen in catalog.all():
        first = KnownApp(origin=seen.origin, name=seen.app, title=seen.app_title, commands=0, seen_at=0)
        app = apps.setdefault((seen.origin, seen.app), first)
        app.commands, app.seen_at = app.commands + 1, max(app.seen_at, seen.seen_at)
    return list(apps.values())


@router.post("/catalog", status_code=204)
async def accept_app(accepted: Acceptance, person: Author, presence: _WholePresence, catalog: Use[Catalog]) -> None:
    """Add the commands of someone else's open app to the catalog, so that authors can bind them."""
    app = _open_app(presence, person, accepted.id)
    if _digest(app) != accepted.digest:
        raise Conflict(phrase("app.commands_changed"))
    await catalog.accept(app)


@router.delete("/catalog", status_code=204)
async def forget_app(origin: str, name: str, _: Author, catalog: Use[Catalog]) -> None:
    """Forget an app's commands. Bindings keep their own snapshots."""
    await catalog.forget(origin, name)


@router.get("/bots/{bot}/turned-away")
async def list_turned_away_origins(bot: str, _: Author, library: Use[Library], authority: Use[Authority]) -> list[str]:
    """The origins whose pages have asked for the bot since this node started, and that it is not published for."""
    published = library.entry("bot", bot).published
    return authority.turned_away(published) if isinstance(published, Bot) else []


@router.get("/origins")
async def list_origins(_: Author, origins: Use[Origins]) -> OriginList:
    standings = (("waiting", origins.waiting), ("allowed", origins.stored), ("configured", origins.configured))
    latest = {origin: standing for standing, members in standings for origin in sorted(members)}
    listed = [{"origin": origin, "standing": standing} for origin, standing in latest.items()]
    return OriginList.model_validate({"local": origins.local, "origins": listed})


@router.post("/origins", status_code=201)
async def allow_origin(new: NewOrigin, _: Admin, origins: Use[Origins]) -> OriginInfo:
    return OriginInfo(origin=await origins.allow(new.origin), standing="allowed")


@router.delete("/origins", status_code=204)
async def withdraw_origin(origin: str, _: Admin, origins: Use[Origins]) -> None:
    """Its pages are disconnected at once. One that is waiting is taken off the list."""
    await origins.withdraw(origin)

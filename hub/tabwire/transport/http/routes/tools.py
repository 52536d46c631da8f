"""The tools that an author can bind."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from tabwire.core.authoring.bots import BindableTools, BindingReview, ToolInfo
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.origins import Origin
from tabwire.transport.http.access import Author, Use

router = APIRouter(prefix="/tools", tags=["Tools"])


class ToReview(BaseModel):
    bindings: list[Binding] = Field(max_length=5_000)
    app_origins: list[Origin] = []


@router.get("")
async def list_tools(person: Author, tools: Use[BindableTools]) -> list[ToolInfo]:
    """Every command that the hub has seen, whether or not its app is open, and every other tool."""
    return await tools.all(person)


@router.post("/review")
async def review_bindings(wanted: ToReview, person: Author, tools: Use[BindableTools]) -> list[BindingReview]:
    """For each binding: its tool, how that has changed since it was bound, and the overrides that do not fit."""
    bot = Bot.model_construct(name="", app_origins=wanted.app_origins)
    return [await tools.review(person, bot, binding) for binding in wanted.bindings]

"""The tools that an author can bind."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from tabwire.core.authoring.bots import BindableTools, BindingReview, ToolInfo
from tabwire.core.authoring.rules import RuleReview, review_rule
from tabwire.core.definitions.binding import Binding, Override, RuleText
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.origins import Origin
from tabwire.transport.http.access import Author, Use

router = APIRouter(prefix="/tools", tags=["Tools"])


class ToReview(BaseModel):
    bindings: list[Binding] = Field(max_length=5_000)
    app_origins: list[Origin] = []


class RuleToReview(BaseModel):
    rule: RuleText
    bot: Bot | None = Field(None, description="The draft that its binding is in.")
    overrides: dict[str, Override] = {}
    parameters: list[str] = Field([], description="The names of the tool's parameters.")
    variables: list[str] = Field([], description="For a rule in a function or a chain: the names of its variables.")


@router.get("")
async def list_tools(person: Author, tools: Use[BindableTools]) -> list[ToolInfo]:
    """Every command that the hub has seen, whether or not its app is open, and every other tool."""
    return await tools.all(person)


@router.post("/review")
async def review_bindings(wanted: ToReview, person: Author, tools: Use[BindableTools]) -> list[BindingReview]:
    """For each binding: its tool, how that has changed since it was bound, and the overrides that do not fit."""
    bot = Bot.model_construct(name="", app_origins=wanted.app_origins)
    return [await tools.review(person, bot, binding) for binding in wanted.bindings]


@router.post("/review-rule")
async def review_one_rule(wanted: RuleToReview, person: Author) -> RuleReview:
    """A rule's fault, the names in it that have no value, and those that a page can set."""
    return review_rule(wanted.rule, wanted.bot, wanted.overrides, wanted.parameters, wanted.variables)

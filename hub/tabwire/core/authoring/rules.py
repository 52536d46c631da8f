"""Telling an author what is wrong with a rule, or could surprise them."""

from collections.abc import Collection, Mapping

from pydantic import Field

from tabwire.core.definitions.binding import Override
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.rules import RULE_NAMES, compile_rule
from tabwire.documented import Documented
from tabwire.errors import Invalid


class RuleReview(Documented):
    problem: str | None = Field(description="Why it cannot be published.")
    page_can_set: list[str] = Field(description="What it reads that a page can set, and so use to get past it.")
    undefined: list[str] = Field(description="What it reads that has no value, so that it could not be judged.")


def review_rule(
    text: str, bot: Bot | None, overrides: Mapping[str, Override], parameters: Collection[str], own: Collection[str]
) -> RuleReview:
    """`parameters` are the tool's, if they are known. `own` are the variables of the function that it is in."""
    try:
        paths = sorted(compile_rule(text).paths)
    except Invalid as error:
        return RuleReview(problem=str(error), page_can_set=[], undefined=[])
    variables, locked = (bot.variables, bot.locked_variables()) if bot else ([], set())
    known = {*own, *(each.name for each in variables)}
    open_to_page = {each.name for each in variables if each.app or each.name not in locked}
    settable, undefined = [], []
    for path in paths:
        match path:
            case ["app", "name" | "origin"] | ["user" | "state", *_]:
                continue
            case ["app", *_]:
                by_page, exists = True, path[1:2] in ((), ("state",))
            case ["arguments", name, *_]:
                by_page = name in overrides and overrides[name].variable in open_to_page
                exists = not parameters or name in parameters
            case ["variables"]:
                by_page, exists = bool(open_to_page), True
            case ["variables", name, *_] | [name, *_]:
                by_page, exists = name in open_to_page, name in known or name in RULE_NAMES
        if not exists:
            undefined.append(".".join(path))
        elif by_page:
            settable.append(".".join(path))
    return RuleReview(problem=None, page_can_set=settable, undefined=undefined)

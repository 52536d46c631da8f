"""Running functions, chains and bots, and a person's macros."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from tabwire.core.definitions.library import Library
from tabwire.features.flows.call_graph import CallGraph
from tabwire.features.flows.chain_spec import Chain
from tabwire.features.flows.checks import FlowChecker
from tabwire.features.flows.function_spec import Runnable
from tabwire.features.flows.history import RunDetail, RunFilters, RunHistory, RunPage
from tabwire.features.flows.launcher import Launcher
from tabwire.features.flows.macros import Macros
from tabwire.features.flows.report import RunReport
from tabwire.features.flows.run_options import RunOptions
from tabwire.features.flows.signatures import Signatures
from tabwire.features.objects.checks import check_action
from tabwire.features.objects.datatypes import schema_of_all
from tabwire.features.objects.spec import Action
from tabwire.features.objects.typecheck import Checker, Scope
from tabwire.protocol.shapes import Id
from tabwire.transport.http.access import Anyone, Author, Use
from tabwire.transport.http.routes.conversations import Own, Wait
from tabwire.values import JsonObject

router = APIRouter(tags=["Functions and chains"])

_MOST_REFERENCES = 500


class NewMacro(BaseModel):
    run: Id = Field(description="The turn, by the id of its run.")
    title: str = Field(min_length=1, max_length=200)


class MacroInfo(BaseModel):
    name: str = Field(description="Its chain's name, by which `/run` takes it.")
    title: str
    input: JsonObject


def _info(chain: Chain) -> MacroInfo:
    return MacroInfo(name=chain.name, title=chain.title, input=schema_of_all(chain.inputs))


class Reference(BaseModel):
    name: str
    type: str


@router.post("/run/{name}")
async def run_by_name(
    name: str, person: Anyone, launcher: Use[Launcher], options: RunOptions | None = None, wait: Wait = 60
) -> RunReport:
    """Run a function, a chain, or a bot that is published as a function. An author can run `action:<name>` too."""
    return await launcher.report(person, await launcher.start(person, name, options or RunOptions()), wait)


@router.get("/runs")
async def list_runs(filters: Annotated[RunFilters, Query()], person: Author, history: Use[RunHistory]) -> RunPage:
    """Everyone's runs of functions and chains, newest first, until their conversations expire."""
    return await history.page(person, filters)


@router.get("/runs/{id}/steps")
async def read_run_steps(id: str, person: Author, history: Use[RunHistory]) -> RunDetail:
    """A listed run, with its input, its steps and its output."""
    return await history.detail(person, id)


@router.get("/runs/{id}")
async def read_run(id: str, person: Anyone, launcher: Use[Launcher], wait: Wait = 0) -> RunReport:
    return await launcher.report(person, await launcher.get(person, id), wait)


@router.post("/runs/{id}/stop", status_code=204)
async def stop_run(id: str, person: Anyone, launcher: Use[Launcher]) -> None:
    await launcher.stop(await launcher.get(person, id))


@router.get("/references/{kind}/{name}")
async def list_references(
    kind: str, name: str, person: Author, library: Use[Library], signatures: Use[Signatures], call_graph: Use[CallGraph]
) -> dict[str, list[Reference]]:
    """The variables and properties that each place in a draft may use, by its path, such as `blocks.2`."""
    draft, checker = library.entry(kind, name).draft, FlowChecker(signatures, call_graph.lookup)
    if isinstance(draft, Action):
        checker.scopes[()] = check_action(checker, draft)
    elif isinstance(draft, Runnable):
        checker.check(draft)
    return {".".join(map(str, at)): _references(checker, scope, 3) for at, scope in checker.scopes.items()}


def _references(checker: Checker, scope: Scope, depth: int) -> list[Reference]:
    found = []
    for name, type in scope.items() if depth else ():
        inner = {f"{name}.{key}": member for key, member in (checker.members(type) or {}).items()}
        found += [Reference(name=name, type=str(type)), *_references(checker, inner, depth - 1)]
    return found[:_MOST_REFERENCES]


@router.post("/conversations/{conversation}/macros", status_code=201)
async def save_macro(new: NewMacro, own: Own, person: Anyone, macros: Use[Macros]) -> MacroInfo:
    """Save a finished turn's calls as a chain that runs with no model."""
    return _info(await macros.save(person, own, new.run, new.title))


@router.get("/macros")
async def list_macros(person: Anyone, macros: Use[Macros]) -> list[MacroInfo]:
    person.require("chat")
    return list(map(_info, macros.of(person)))


@router.delete("/macros/{name}", status_code=204)
async def delete_macro(name: str, person: Anyone, macros: Use[Macros]) -> None:
    await macros.delete(person, name)

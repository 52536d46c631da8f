"""Evals: regression tests of which calls a bot makes."""

from functools import partial
from typing import TYPE_CHECKING

from tabwire.clock import Clock
from tabwire.core.agent.bots import Bots
from tabwire.core.agent.loop import Loop
from tabwire.core.agent.offers import Offering
from tabwire.core.agent.retrieval import Retrieval
from tabwire.core.agent.turn import Agent
from tabwire.core.apps.catalog import Catalog
from tabwire.core.definitions.library import Library
from tabwire.core.pairing.groups import Groups
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.features import Feature, Parts
from tabwire.features.evals.references import suite_references
from tabwire.features.evals.runner import Runner
from tabwire.features.evals.spec import Suite
from tabwire.features.evals.suites import Suites
from tabwire.models.registry import Models
from tabwire.store.logs import Logs

if TYPE_CHECKING:
    from fastapi import APIRouter


async def _build(
    agent: Agent,
    loop: Loop,
    bots: Bots,
    offering: Offering,
    retrieval: Retrieval,
    dispatcher: Dispatcher,
    catalog: Catalog,
    groups: Groups,
    library: Library,
    logs: Logs,
    models: Models,
    clock: Clock,
) -> Parts:
    runner = Runner(agent, loop, offering, retrieval, dispatcher, catalog, groups, clock)
    return Parts(
        services=[runner, Suites(library, logs, bots, offering, models, runner)],
        definition_checks=[partial(suite_references, library.graph.inventory)],
    )


def _api() -> "APIRouter":
    from tabwire.features.evals.routes import router

    return router


EVALS = Feature(name="evals", build=_build, api=_api, kinds=[Suite])

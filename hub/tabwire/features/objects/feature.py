"""Objects: typed records that outlive conversations, and the actions that edit them."""

from functools import partial
from typing import TYPE_CHECKING

from tabwire.core.agent.bots import Bots
from tabwire.core.definitions.library import Library
from tabwire.core.tools.authority import Authority
from tabwire.features import Feature, Job, Parts
from tabwire.features.objects import tables
from tabwire.features.objects.actions import Actions
from tabwire.features.objects.checks import object_faults
from tabwire.features.objects.keeper import ObjectKeeper
from tabwire.features.objects.read_tools import ReadTools
from tabwire.features.objects.semantic_search import SemanticSearch
from tabwire.features.objects.spec import Action, ObjectType
from tabwire.features.objects.store import Objects
from tabwire.features.objects.transfer import ObjectFiles
from tabwire.features.objects.undo import ObjectUndo
from tabwire.features.objects.visitors import closed_to_visitors
from tabwire.limits import Limits
from tabwire.search import Embedders
from tabwire.store.database import Database
from tabwire.store.user_data import Rows, UserData, of_tenant
from tabwire.workers.pool import Workers

if TYPE_CHECKING:
    from fastapi import APIRouter

_INDEX_PAUSE_SECONDS = 2


async def _build(
    database: Database,
    library: Library,
    workers: Workers,
    embedders: Embedders,
    limits: Limits,
    bots: Bots,
    authority: Authority,
) -> Parts:
    objects = Objects(database, library, workers, limits.reach_seconds)
    undo = ObjectUndo(library, objects, bots, authority)
    return Parts(
        user_data=[
            Rows(
                tables.objects,
                partial(of_tenant, tables.objects),
                erased=False,
                stays="The author's own objects, whatever they say of a user.",
            ),
            UserData(tables.applied_edits, tables.object_vectors, tables.object_holds, tables.unsettled_objects),
        ],
        services=[objects, undo, ObjectFiles(database, library, objects, workers)],
        reversals=[undo],
        toolsets=[Actions(library, objects, undo), ReadTools(library, objects, SemanticSearch(database, embedders))],
        definition_checks=[object_faults, partial(closed_to_visitors, library.graph)],
        data_keepers=[ObjectKeeper()],
        jobs=[Job(_INDEX_PAUSE_SECONDS, objects.indexes.update)],
    )


def _api() -> "APIRouter":
    from tabwire.features.objects.routes import router

    return router


OBJECTS = Feature(
    name="objects",
    build=_build,
    api=_api,
    kinds=[ObjectType, Action],
    tables=[tables.objects, tables.applied_edits, tables.object_vectors, tables.object_holds, tables.unsettled_objects],
)

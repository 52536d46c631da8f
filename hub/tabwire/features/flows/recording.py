"""Keeping a run's row in the index in step with the run, in the same commits as its journal."""

from collections.abc import Awaitable

from tabwire.core.runs.run import Paused, Stopped
from tabwire.errors import StorageError, TabwireError
from tabwire.features.flows.context import BODY, BlockContext
from tabwire.features.flows.interpreter import abridged
from tabwire.features.flows.tables import flow_runs
from tabwire.store.rows import Insert
from tabwire.values import Json, JsonObject

_ROW = Insert(flow_runs, update=("seq", "status", "ended_at"))


async def recorded(context: BlockContext, input: JsonObject, work: Awaitable[Json]) -> Json:
    """The output of `work`, which runs the function or chain at the context's path."""
    run, path, conversation = context.run, context.path, context.run.conversation
    if BODY in path.split("/"):
        return await work  # It is shown as a step of the run that called it.
    if f"launched:{path}" not in run.journal:
        launch = {"at": conversation.clock(), "seq": conversation.buffer.next_seq, "input": abridged(input)}
        run.record(f"launched:{path}", launch)
        _set_status(context, "running")
    elif not any(call.run == run.id for call in conversation.state.waiting.values()):
        _set_status(context, "running")
    try:
        output = await work
    except Paused:
        _set_status(context, "waiting")
        raise
    except Stopped:
        _set_status(context, "stopped")
        raise
    except TabwireError as error:
        if not isinstance(error, StorageError):
            _set_status(context, "failed", error=str(error))
        raise
    _set_status(context, "done", output=abridged(output))
    return output


def _set_status(context: BlockContext, status: str, **ending: Json) -> None:
    run, flow, conversation = context.run, context.flow, context.run.conversation
    if run.journal.get(key := f"standing:{context.path}", {}).get("status") == status:
        return
    run.record(key, {"status": status, **ending})
    launch, id = run.journal[f"launched:{context.path}"], conversation.id if flow.by_name else run.id_at(context.path)
    place = (id, conversation.id, run.id, context.path, launch["seq"], conversation.buffer.next_seq)
    what = (flow.ref, flow.draft, bool(run.input.get("test")), run.person.tenant, run.person.name)
    ended_at = None if status in ("running", "waiting") else conversation.clock()
    conversation.attach((_ROW, (*place, *what, status, launch["at"], ended_at)))

"""Validating within a person's CPU budget: inline if that is cheap, as it usually is, or else in a worker process."""

from functools import partial

import orjson

from tabwire.errors import TooLarge
from tabwire.limits import MIB
from tabwire.person import Person
from tabwire.schema.compiled import Schema, compile_schema
from tabwire.schema.validation import NOT_JSON
from tabwire.values import Json
from tabwire.workers.pool import Workers
from tabwire.workers.processes import Job

_SECONDS = 3
_MEMORY_BYTES = 256 * MIB
_MEMORY_PER_BYTE = 30


async def find_problem(workers: Workers, person: Person, schema: Schema, value: Json) -> str | None:
    """What is wrong with `value`, if anything. Raises RateLimited if the person has used up their CPU."""
    try:
        return workers.inline(person, lambda: schema.quick_problem(value))
    except TimeoutError:
        pass
    try:
        text = orjson.dumps(value)
    except orjson.JSONEncodeError:
        return NOT_JSON
    work, memory = partial(_problem, orjson.dumps(schema.raw), text), _MEMORY_BYTES + _MEMORY_PER_BYTE * len(text)
    try:
        return await workers.in_process(
            person, Job(work, _SECONDS, memory, "Checking the arguments against the schema", "Send smaller ones.")
        )
    except TooLarge as error:
        return str(error)


def _problem(schema: bytes, value: bytes) -> str | None:
    return compile_schema(orjson.loads(schema)).problem(orjson.loads(value))

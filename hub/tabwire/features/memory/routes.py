"""Training bots, and each person's own memories."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request
from pydantic import BaseModel, ConfigDict

from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.definitions.options import Lesson
from tabwire.features.memory.memories import Memories
from tabwire.features.memory.search import MemorySearch, Recalled
from tabwire.features.memory.store import CollectionSize, Learned, MemoryStore, Passage, Scope
from tabwire.features.memory.training import Trainer, Training
from tabwire.protocol.options import OwnMemory
from tabwire.transport.http.access import Anyone, Author, Use

router = APIRouter(tags=["Memory"])

_NO_CONTROLS = r"^[^\x00-\x1f]*$"
_BYTES = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}, "required": True}

Number = Annotated[int, Path(ge=0, le=9999)]
Name = Annotated[str, Path(max_length=300, pattern=_NO_CONTROLS)]
OfBot = Annotated[str | None, Query(pattern=_NO_CONTROLS)]
Offset = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=1, le=500)]
Wait = Annotated[float, Query(ge=0, le=600, description="Seconds to wait for the training to end before answering.")]


async def _bot(bot: str, _: Author, library: Use[Library]) -> Bot:
    return library.draft(Bot, bot)


Trained = Annotated[Bot, Depends(_bot)]


class MemoryOverview(BaseModel):
    collections: list[CollectionSize]
    trainings: list[Training]


class NewLesson(Lesson):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a body whose model is not yet built.


@router.get("/bots/{bot}/memory")
async def describe_memory(bot: Trained, trainer: Use[Trainer], store: Use[MemoryStore]) -> MemoryOverview:
    """The shared collections, and the latest training on each file, text and site."""
    trainings = await trainer.listed(bot.name)
    return MemoryOverview(collections=await store.collections(bot.name), trainings=trainings)


@router.put("/bots/{bot}/memory/{collection}/files/{name}", status_code=202, openapi_extra={"requestBody": _BYTES})
async def train_on_file(
    bot: Trained,
    collection: Number,
    name: Name,
    request: Request,
    trainer: Use[Trainer],
    encoding: str | None = None,
    wait: Wait = 0,
) -> Training:
    """The body is the file. It replaces any earlier one of that name."""
    training = await trainer.file(bot, collection, name, await request.body(), encoding)
    return await trainer.wait(training, wait)


@router.post("/bots/{bot}/memory/{collection}/lessons", status_code=202)
async def train_on_lesson(
    bot: Trained, collection: Number, lesson: NewLesson, trainer: Use[Trainer], wait: Wait = 0
) -> Training:
    """A text or a website. It replaces any earlier one with that title or address."""
    return await trainer.wait(await trainer.lesson(bot, collection, lesson), wait)


@router.delete("/bots/{bot}/trainings/{id}", status_code=204)
async def dismiss_training(bot: Trained, id: Name, memories: Use[Memories]) -> None:
    """Stop it, and take it off the list. A lesson in the bot's definition is then learned afresh."""
    await memories.dismiss(bot.name, id)


@router.get("/bots/{bot}/memory/{collection}/sources")
async def list_sources(
    bot: Trained, collection: Number, store: Use[MemoryStore], offset: Offset = 0, limit: Limit = 100
) -> list[Learned]:
    return await store.listed(Scope(bot.name, collection), offset, limit)


@router.get("/bots/{bot}/memory/{collection}/sources/{id}")
async def read_source(
    bot: Trained, collection: Number, id: Name, store: Use[MemoryStore], offset: Offset = 0, limit: Limit = 100
) -> list[Passage]:
    return await store.read(Scope(bot.name, collection), id, offset, limit)


@router.delete("/bots/{bot}/memory/{collection}/sources/{id}", status_code=204)
async def delete_source(bot: Trained, collection: Number, id: Name, memories: Use[Memories]) -> None:
    await memories.forget_shared(Scope(bot.name, collection), id)


@router.delete("/bots/{bot}/memory/{collection}", status_code=204)
async def empty_collection(bot: Trained, collection: Number, memories: Use[Memories]) -> None:
    await memories.forget_shared(Scope(bot.name, collection))


@router.get("/bots/{bot}/memory/{collection}/search")
async def search_memory(
    bot: Trained,
    collection: Number,
    q: str,
    search: Use[MemorySearch],
    limit: Annotated[int, Query(ge=1, le=50)] = 5,
) -> list[Recalled]:
    """The shared passages that the bot would recall for this text."""
    return await search.search(q, [Scope(bot.name, collection)], limit, bot.memory.min_score)


@router.get("/my/memories", response_model_exclude_none=True)
async def list_my_memories(
    person: Anyone, memories: Use[Memories], bot: OfBot = None, offset: Offset = 0, limit: Limit = 100
) -> list[OwnMemory]:
    """What bots keep from your conversations, newest first."""
    return await memories.own(person, bot, offset, limit)


@router.delete("/my/memories", status_code=204)
async def delete_my_memories(person: Anyone, memories: Use[Memories], bot: OfBot = None) -> None:
    await memories.forget_own(person, bot)


@router.delete("/my/memories/{id}", status_code=204)
async def delete_my_memory(id: Name, person: Anyone, memories: Use[Memories]) -> None:
    await memories.forget_own(person, None, id)

"""Training bots, and each person's own memories."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request
from pydantic import BaseModel, ConfigDict

from tabwire.core.agent.modes import INJECTED, fill
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.options import Lesson
from tabwire.core.definitions.prompt import Prompt
from tabwire.features.memory.archive import CollectionSize, Learned, Passage, Scope
from tabwire.features.memory.memories import Memories
from tabwire.features.memory.recall import Recalled
from tabwire.features.memory.training import Training
from tabwire.protocol.options import OwnMemory
from tabwire.transport.http.access import Anyone, Author, TheHub
from tabwire.values import checked

router = APIRouter(tags=["Memory"])

_NO_CONTROLS = r"^[^\x00-\x1f]*$"
_BYTES = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}, "required": True}

Number = Annotated[int, Path(ge=0, le=9999)]
Name = Annotated[str, Path(max_length=300, pattern=_NO_CONTROLS)]
OfBot = Annotated[str | None, Query(pattern=_NO_CONTROLS)]
Offset = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=1, le=500)]
Wait = Annotated[float, Query(ge=0, le=600, description="Seconds to wait for the training to end before answering.")]


async def _memories(hub: TheHub) -> Memories:
    return hub.feature(Memories)


async def _bot(bot: str, _: Author, hub: TheHub) -> Bot:
    return hub.library.draft(Bot, bot)


TheMemories = Annotated[Memories, Depends(_memories)]
Trained = Annotated[Bot, Depends(_bot)]


class MemoryOverview(BaseModel):
    collections: list[CollectionSize]
    trainings: list[Training]


class NewLesson(Lesson):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a body whose model is not yet built.


class PromptTrial(BaseModel):
    prompt: Prompt
    user_input: str = ""
    inputs: dict[str, str] = {}


@router.get("/bots/{bot}/memory")
async def describe_memory(bot: Trained, memories: TheMemories) -> MemoryOverview:
    """The shared collections, and the latest training on each file, text and site."""
    trainings = await memories.trainer.listed(bot.name)
    return MemoryOverview(collections=await memories.archive.collections(bot.name), trainings=trainings)


@router.put("/bots/{bot}/memory/{collection}/files/{name}", status_code=202, openapi_extra={"requestBody": _BYTES})
async def train_on_file(
    bot: Trained,
    collection: Number,
    name: Name,
    request: Request,
    memories: TheMemories,
    encoding: str | None = None,
    wait: Wait = 0,
) -> Training:
    """The body is the file. It replaces any earlier one of that name."""
    training = await memories.trainer.file(bot, collection, name, await request.body(), encoding)
    return await memories.trainer.wait(training, wait)


@router.post("/bots/{bot}/memory/{collection}/lessons", status_code=202)
async def train_on_lesson(
    bot: Trained, collection: Number, lesson: NewLesson, memories: TheMemories, wait: Wait = 0
) -> Training:
    """A text or a website. It replaces any earlier one with that title or address."""
    return await memories.trainer.wait(await memories.trainer.lesson(bot, collection, lesson), wait)


@router.delete("/bots/{bot}/trainings/{id}", status_code=204)
async def dismiss_training(bot: Trained, id: Name, memories: TheMemories) -> None:
    """Stop it, and take it off the list. A lesson in the bot's definition is then learned afresh."""
    await memories.dismiss(bot.name, id)


@router.get("/bots/{bot}/memory/{collection}/sources")
async def list_sources(
    bot: Trained, collection: Number, memories: TheMemories, offset: Offset = 0, limit: Limit = 100
) -> list[Learned]:
    return await memories.archive.listed(Scope(bot.name, collection), offset, limit)


@router.get("/bots/{bot}/memory/{collection}/sources/{id}")
async def read_source(
    bot: Trained, collection: Number, id: Name, memories: TheMemories, offset: Offset = 0, limit: Limit = 100
) -> list[Passage]:
    return await memories.archive.read(Scope(bot.name, collection), id, offset, limit)


@router.delete("/bots/{bot}/memory/{collection}/sources/{id}", status_code=204)
async def delete_source(bot: Trained, collection: Number, id: Name, memories: TheMemories) -> None:
    await memories.forget_shared(Scope(bot.name, collection), id)


@router.delete("/bots/{bot}/memory/{collection}", status_code=204)
async def empty_collection(bot: Trained, collection: Number, memories: TheMemories) -> None:
    await memories.forget_shared(Scope(bot.name, collection))


@router.get("/bots/{bot}/memory/{collection}/search")
async def search_memory(
    bot: Trained,
    collection: Number,
    q: str,
    memories: TheMemories,
    limit: Annotated[int, Query(ge=1, le=50)] = 5,
) -> list[Recalled]:
    """The shared passages that the bot would recall for this text."""
    return await memories.recall.search(q, [Scope(bot.name, collection)], limit, bot.memory.min_score)


@router.get("/my/memories", response_model_exclude_none=True)
async def list_my_memories(
    person: Anyone, memories: TheMemories, bot: OfBot = None, offset: Offset = 0, limit: Limit = 100
) -> list[OwnMemory]:
    """What bots keep from your conversations, newest first."""
    return await memories.own(person, bot, offset, limit)


@router.delete("/my/memories", status_code=204)
async def delete_my_memories(person: Anyone, memories: TheMemories, bot: OfBot = None) -> None:
    await memories.forget_own(person, bot)


@router.delete("/my/memories/{id}", status_code=204)
async def delete_my_memory(id: Name, person: Anyone, memories: TheMemories) -> None:
    await memories.forget_own(person, None, id)


@router.get("/prompts/variables")
async def list_prompt_variables(_: Author) -> dict[str, str]:
    """What a template can use in Prompt mode besides its inputs, and what each holds."""
    return INJECTED


@router.post("/prompts/preview")
async def preview_prompt(trial: PromptTrial, _: Author) -> str:
    """The template as a model would be sent it. What has no value yet stands as its name in angle brackets."""
    blanks = {each.name: f"<{each.name}>" for each in trial.prompt.inputs if each.default is None}
    injected = {name: f"<{name}>" for name in INJECTED} | {"tools": ["<tool>"], "variables": {}}
    injected["user_input"] = checked(trial.user_input) or "<user_input>"
    return fill(trial.prompt, blanks | checked(trial.inputs), injected)

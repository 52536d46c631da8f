"""The smallest real model in a real child process. It is too small to choose well, so only form is checked."""

import asyncio
import json
import re
import sys
from contextlib import aclosing, suppress

import jsonschema_rs
import psutil
import pytest

from tabwire.errors import ContextOverflow, ModelError
from tabwire.models.interface import BlockDone, Finished, ModelRequest, TextDelta, ToolSpec, Waiting
from tabwire.models.local import LocalModel, grammar
from tabwire.models.local.child import Job, Token

pytestmark = pytest.mark.model

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
COLOR = {"type": "object", "properties": {"color": {"enum": ["red", "blue"]}}, "required": ["color"]}


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """The engine's threads wait for each other, which is very slow on a busy machine."""
    monkeypatch.setenv("CANDLE_NUM_THREADS", "1")
    monkeypatch.setenv("RAYON_NUM_THREADS", "1")


@pytest.fixture
async def model(tmp_path):
    model = LocalModel(TINY, tmp_path)
    yield model
    await model.close()


def asking(text, **options):
    return ModelRequest("Be brief.", [{"role": "user", "text": text}], **options)


async def collect(model, request):
    return [event async for event in model.stream(request)]


async def color(model):
    events = await collect(model, asking("What color is blood?", output=COLOR))
    assert events[-1].reason == "end"
    assert jsonschema_rs.is_valid(COLOR, json.loads(events[-2].block["text"]))


async def test_it_streams_words_and_answers_queued_requests_in_their_own_form(model):
    events, _ = await asyncio.gather(collect(model, asking("What is the capital of France?")), color(model))
    assert isinstance(events[0], Waiting)
    text = "".join(event.text for event in events if isinstance(event, TextDelta))
    assert "Paris" in text
    assert events[-2] == BlockDone({"type": "text", "text": text})
    assert isinstance(events[-1], Finished)
    assert events[-1].input_tokens > events[-1].output_tokens > 0


async def test_calls_keep_to_their_schema_or_to_as_much_of_it_as_compiles(model):
    model.prepare()
    await model.prepared()
    point = {"type": "object", "properties": {"x": {"type": "integer", "minimum": 1, "maximum": 3}}, "required": ["x"]}
    nested = {"type": "array", "items": point, "minItems": 1, "maxItems": 1}
    impossible = {"enum": [1, 2], "minimum": 5}
    for schema, valid in [(nested, nested), (impossible, {"enum": [1, 2]})]:
        tool = ToolSpec("go", "", {"type": "object", "properties": {"a": schema}, "required": ["a"]})
        grammars = grammar.calls([tool], "go_on", [])
        job = Job([], [{"role": "user", "content": "Give JSON."}], "", [one_call(g) for g in grammars], 60)
        text = "".join([token.text async for token in model.child.generate(job) if isinstance(token, Token)])
        assert jsonschema_rs.is_valid(valid, json.loads('[{"name": "' + text)[0]["arguments"]["a"])


def one_call(text):
    return re.sub(r"answer: .*", 'answer: call "]"', text)


async def test_abandoned_and_finished_answers_leave_no_memory_behind(model):
    await color(model)
    child = psutil.Process(model.child.pid)
    before = child.memory_info().rss
    for number in range(4):
        async with aclosing(model.stream(asking(f"Write a very long story about {number} cats."))) as events:
            assert isinstance(await anext(events), TextDelta)
        await collect(model, asking(f"Color {number}?", output=COLOR))
    await color(model)
    assert child.memory_info().rss - before < 45e6  # A kept answer is 12 MB.


async def test_many_different_prompts_get_a_new_process_unnoticed(model):
    await color(model)
    first = model.child.pid
    for number in range(12):
        model.prepare(ModelRequest(f"{number}.", []))
        await model.prepared()
    await color(model)
    assert model.child.pid != first


async def test_a_crash_is_an_error_and_the_next_request_restarts_without_the_network(model, monkeypatch):
    with pytest.raises(ModelError, match="stopped unexpectedly"):
        async for event in model.stream(asking("Write a very long story.")):
            if isinstance(event, TextDelta) and model.child.pid:
                with suppress(psutil.NoSuchProcess):
                    psutil.Process(model.child.pid).kill()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    await color(model)
    with pytest.raises(ContextOverflow):
        await collect(model, asking("word " * 9000))


async def test_the_child_dies_with_a_killed_parent(tmp_path):
    code = f"""
import asyncio, pathlib
from tabwire.models.local import LocalModel
async def main():
    model = LocalModel({TINY!r}, pathlib.Path({str(tmp_path)!r}))
    model.prepare()
    await model.prepared()
    print(model.child.pid, flush=True)
    await asyncio.Event().wait()
asyncio.run(main())
"""
    parent = await asyncio.create_subprocess_exec(sys.executable, "-c", code, stdout=asyncio.subprocess.PIPE)
    try:
        child = psutil.Process(int(await parent.stdout.readline()))
    finally:
        parent.kill()
        await parent.wait()
    with suppress(psutil.NoSuchProcess):
        async with asyncio.timeout(60):
            while child.status() != psutil.STATUS_ZOMBIE:
                await asyncio.sleep(0.05)


@pytest.mark.parametrize(
    ("source", "cause"), [("some/model", "could not be downloaded"), ("./none", "no such folder"), (None, "no .safet")]
)
async def test_a_model_that_cannot_be_had_says_how_to_use_another(tmp_path, monkeypatch, capsys, source, cause):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    model = LocalModel(source or str(tmp_path), tmp_path)
    with pytest.raises(ModelError, match=f"{cause}.*ANTHROPIC_API_KEY.*OPENAI_BASE_URL"):
        await collect(model, asking("Hello"))
    assert cause in capsys.readouterr().err
    await model.close()

"""Score and time the embedded model on cases in the WebMCP evals format.

    python bench/embedded.py demo-apps/map/commands.json bench/embedded-cases/map-held-out.json --running

A case passes if the only call is the expected one, with exactly the expected arguments (one that only restates its
default is allowed), or, where no call is expected, if the model answers in words.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tabwire.core.agent import prompt
from tabwire.features.evals.matching import difference
from tabwire.models.interface import BlockDone, ModelRequest, ToolSpec
from tabwire.models.local import LocalModel
from tabwire.schema import compile_schema

SYSTEM = prompt.ASSISTANT
CONTEXT = (
    "Date: Monday 2026-01-19 09:00 UTC\n"
    'Paired app "map" (Map), state: {"view":{"lat":48.85,"lon":2.35,"zoom":5},"selection":[]}'
)


def passes(case, block, tools):
    if not case["expectedCall"]:
        return block["type"] == "text"
    expected = case["expectedCall"][0]
    if block.get("name") != expected["functionName"]:
        return False
    wanted, given = expected.get("arguments") or {}, json.loads(block["arguments"])
    schemas = next(tool for tool in tools if tool.name == block["name"]).input["properties"]
    defaults = {key: schema.get("default") for key, schema in schemas.items()}
    # Every parameter is expected, so an argument that the case does not list fails it, unlike in `tabwire test`.
    return difference(defaults | wanted, defaults | given, "") is None


def assistant(block):
    return {"role": "assistant", "blocks": [block], "prefix": ""}


def result(text):
    return {"role": "tool", "results": [{"id": "", "text": text, "status": "ok"}]}


def message(entry, context):
    if entry["type"] == "functioncall":
        return assistant({"type": "call", "id": "", "name": entry["name"], "arguments": json.dumps(entry["arguments"])})
    if entry["type"] == "functionresponse":
        return result(json.dumps(entry["response"], ensure_ascii=False))
    if entry["role"] == "model":
        return assistant({"type": "text", "text": entry["content"]})
    return {"role": "user", "text": entry["content"], "context": context}


def processor_time(model):
    """With one thread, this is close to the time on one idle core, however busy the machine is."""
    return sum(psutil.Process(model.child.pid).cpu_times()[:2])


async def score(model, tools, cases, running):
    began = time.perf_counter()
    model.prepare(ModelRequest(SYSTEM, [], tools))
    await model.prepared()
    print(f"Ready after {time.perf_counter() - began:.1f} s ({processor_time(model):.1f} s of processor time)")
    context = CONTEXT if running else CONTEXT.splitlines()[0]
    history, seconds, work, passed = [], [], [], 0
    for case in cases:
        messages = [*history, *(message(entry, context) for entry in case["messages"])]
        began, worked = time.perf_counter(), processor_time(model)
        events = [event async for event in model.stream(ModelRequest(SYSTEM, messages, tools))]
        took = time.perf_counter() - began
        blocks = [event.block for event in events if isinstance(event, BlockDone)] or [{"type": "nothing"}]
        block = blocks[0]
        passed += (good := len(blocks) == 1 and passes(case, block, tools))
        said = "; ".join(f"{b['name']} {b['arguments']}" if "name" in b else b.get("text", "") for b in blocks)
        print(f"{'ok  ' if good else 'FAIL'} {took:4.1f} s  {case['messages'][-1].get('content', '')[:50]!r} -> {said}")
        if block["type"] == "call":
            seconds.append(took)
            work.append(processor_time(model) - worked)
        if running and block["type"] != "nothing":
            history = [*messages, assistant(block)]
            if block["type"] == "call":
                history += [result("Done."), assistant({"type": "text", "text": "Done."})]
    wall, processor = (statistics.median(times or [0]) for times in (seconds, work))
    print(f"{passed} of {len(cases)} right; median to a call {wall:.1f} s ({processor:.1f} s of processor time)")


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tools", type=Path, help='{"tools": [{name, description, inputSchema}]}')
    parser.add_argument("cases", type=Path)
    parser.add_argument("--model", help="a Hugging Face repository or a folder")
    parser.add_argument("--running", action="store_true", help="ask all cases in one conversation, with a map's state")
    options = parser.parse_args()
    tools = [
        ToolSpec(tool["name"], tool["description"], compile_schema(tool.get("inputSchema")).simple)
        for tool in json.loads(options.tools.read_bytes())["tools"]
    ]
    with tempfile.TemporaryDirectory() as data:
        model = LocalModel(options.model, Path(data))
        try:
            await score(model, tools, json.loads(options.cases.read_bytes()), options.running)
        finally:
            await model.close()


if __name__ == "__main__":
    asyncio.run(main())

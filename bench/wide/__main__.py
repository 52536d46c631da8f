"""Time each interface at two sizes, and a bystander under one visitor's load. See docs/performance.md."""

import argparse
import asyncio
import sys

from playwright.async_api import async_playwright, expect

from bench import report
from bench.stage import PATIENCE, Stage
from bench.wide import admission, apps, attachments, chats, definitions, extension, heavy, objects, records
from bench.wide.bystander import HEADINGS, Scene
from bench.wide.rig import LAUNCH, Rig

CASES = {  # Each with its usual size.
    case.__name__: (case, usual)
    for case, usual in (
        (chats.long_chat, 200),
        (chats.long_reply, 2_000),
        (attachments.attachments, 20_000),
        (apps.commands, 100),
        (apps.state, 100),
        (apps.calls, 30),
        (apps.rows, 5_000),
        (extension.extension, 10),
        (records.stored, 10_000),
        (objects.objects, 20_000),
        (objects.objects_on_postgres, 20_000),
        (definitions.bots, 30),
        (definitions.screens, 100),
    )
}
LOADS = {
    load.__name__: load
    for load in (
        admission.stopped_messages,
        admission.parallel_runs,
        admission.socket_calls,
        admission.large_variables,
        admission.large_frames,
        admission.many_macros,
        admission.large_bodies,
        heavy.slow_pattern,
        heavy.slow_schema,
        heavy.junk_commands,
        heavy.sorted_queries,
        heavy.file_bombs,
        # One visitor against everyone: see bystander.py.
    )
}


async def sizes(stage, names):
    expect.set_options(timeout=PATIENCE * 1000)
    rows = []
    async with async_playwright() as playwright, await playwright.chromium.launch(**LAUNCH) as browser:
        for case, usual in map(CASES.get, names):
            found = []
            for size in (usual, usual * 10):
                print(case.__name__, size, file=sys.stderr)
                async with Rig(stage, browser) as rig, asyncio.timeout(PATIENCE * 3):
                    await case(rig, size)
                found.append(rig.timings)
            for what, small in found[0].items():
                pairs = zip(small, found[1].get(what, ["-"] * 3), strict=True)
                rows.append([what.format(f"{usual:,}"), *(figure for pair in pairs for figure in pair)])
    print(report.table(["Job", "ms", "× 10", "Hub's CPU ms", "× 10", "Stall, ms", "× 10"], rows))


async def loads(stage, names):
    rows = []
    for name in names:
        print(name, file=sys.stderr)
        async with Scene(stage) as scene, asyncio.timeout(PATIENCE):
            await LOADS[name](scene)
        rows += scene.rows
    print(report.table(HEADINGS, rows))


async def main(names):
    with Stage() as stage:
        if chosen := [name for name in names if name in CASES]:
            await sizes(stage, chosen)
        if chosen := [name for name in LOADS if name in names or "loads" in names]:
            await loads(stage, chosen)


known = [*CASES, "loads", *LOADS]
parser = argparse.ArgumentParser(prog="make bench-wide", description=__doc__)
parser.add_argument("cases", nargs="*", help=f"Any of {', '.join(known)}. By default all.")
names = parser.parse_args().cases
if unknown := set(names) - set(known):
    parser.error(f"There is no case {', '.join(unknown)}. Choose from {', '.join(known)}.")
asyncio.run(main(names or known))

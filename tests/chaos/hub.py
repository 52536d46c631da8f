"""Runs `tabwire serve` again and again. Each life is a process that SIGKILLs itself where a call changes state.

    python -m tests.chaos.hub SEED FOLDER marked|unmarked ARGUMENTS...

It prints a line for each kill, and stops killing once FOLDER/calm exists. `unmarked` takes out the stored mark that
says that a call has started, to show that the run notices. FOLDER/SEED.pid names the present life, which may end by
itself if FOLDER/SEED.drain exists, or if it began before the time of FOLDER/outage.
The life that finds FOLDER/slow runs a slow transaction.
"""

import asyncio
import importlib
import os
import random
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy import func, select

from tabwire.cli import main
from tabwire.core.callers.bursts import Burst
from tabwire.core.conversations import calls
from tabwire.store.database import Database
from tabwire.store.logs import COMMIT

POINTS = {
    "message": ['"role":"user"'],
    "queued": ['"status":"queued"'],
    "waiting": ['"status":"waiting"'],
    "approved": ['"status":"queued"', '"decided_by"'],
    "running": ['"status":"running"'],
    "ok": ['"status":"ok"'],
    "rejected": ['"status":"rejected"'],
    "direct running": ['"name":"stamp"', '"status":"running"'],
    "direct ok": ['"name":"stamp"', '"status":"ok"'],
    "hand-over": ["no call has been handed over yet"],
    "undone": ['"undo":"done"'],
    "summary": ['"type":"summarized"'],
}
"""What a commit holds at each point. The hand-over's text is known only once a burst gives up a call."""
MOST_SKIPPED = {
    "rejected": 4,
    "message": 12,
    "direct running": 6,
    "direct ok": 6,
    "hand-over": 1,
    "undone": 1,
    "summary": 2,
}
SLOW_SECONDS = 7
MOMENTS = ("before", "after", "soon after")


def arm(point, moment, skipped, calm):
    insert, release = Database.insert, Burst.release

    def noting_hand_over(burst):
        released = release(burst)
        if released:
            POINTS["hand-over"] = [f'"run":"{released[0][0].id}"']
        return released

    def die(*_):
        if not calm.exists():
            print(f"Killed: {moment} {point}", flush=True)
            os.kill(os.getpid(), signal.SIGKILL)

    def fatal(self, writes):
        nonlocal skipped
        with suppress(FileNotFoundError):
            calm.with_name("slow").unlink()
            self.transact(lambda connection: connection.scalar(select(func.pg_sleep(SLOW_SECONDS))))
        events = "".join(row[3] for kind, row in writes if kind is COMMIT)
        hit = all(text in events for text in POINTS[point]) and (skipped := skipped - 1) == -1
        if hit and moment == "before":
            die()
        stored = insert(self, writes)
        if hit:
            stored.add_done_callback(
                die if moment == "after" else lambda _: asyncio.get_event_loop().call_later(0.003, die)
            )
        return stored

    Database.insert, Burst.release = fatal, noting_hand_over


def unmark():
    change = calls.change
    calls.change = lambda conversation, call, **fields: (
        call.model_copy(update=fields) if fields.get("status") == "running" else change(conversation, call, **fields)
    )


def run(seed, folder, marked, *arguments):
    for module in ("tabwire.cli.serving", "tabwire.core.definitions.files", "anthropic"):
        importlib.import_module(module)  # Once, so that each life starts in a moment.
    chance = random.Random(seed)
    plans = [(point, moment) for point in POINTS for moment in MOMENTS]
    chance.shuffle(plans)
    if marked == "unmarked":
        unmark()
        plans = [("ok", "before")]
    for life in range(sys.maxsize):
        point, moment = plans[life % len(plans)]
        skipped = chance.randrange(MOST_SKIPPED.get(point, 30))
        began, outage = time.time(), Path(folder, "outage")
        if (child := os.fork()) == 0:
            arm(point, moment, skipped, Path(folder) / "calm")
            main(arguments)
        Path(folder, f"{seed}.pid").write_text(str(child))
        status, drain = os.waitpid(child, 0)[1], Path(folder, f"{seed}.drain")
        database_was_down = outage.exists() and outage.stat().st_mtime > began  # A hub does not start without it.
        if status != signal.SIGKILL and not drain.exists() and not database_was_down:
            sys.exit("The hub ended by itself.")
        drain.unlink(missing_ok=True)


if __name__ == "__main__":
    run(*sys.argv[1:])

"""Measure the Runs screen's requests with many runs, through the REST API of a hub in its own process.

python -m bench.runs
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from bench.flows import measure
from tests.hubs import HubProcess

RUNS = 200_000
BLOCK = {"block": "variable", "name": "word", "value": "Element {{ element }}"}
LOOP = {"name": "many", "blocks": [{"block": "loop", "name": "each", "over": "range(1000) | list", "blocks": [BLOCK]}]}
COPIES = f"WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < {RUNS}) "
ID = "printf('%08x', n * 2654435761 % 4294967296)"  # Scattered, as real ids are.
ROWS = [
    f"""INSERT INTO conversations (id, kind, user, bot, active_at, resume)
    SELECT {ID}, kind, user, bot, active_at, 0 FROM copy, conversations WHERE id = :id""",
    f"""INSERT INTO flow_runs SELECT {ID}, {ID}, run, path, 1, 1, 'function:f' || (n % 100), 0, 0, tenant,
    'User ' || (n % 5000), iif(n % 1000, 'done', 'failed'), started_at - n, ended_at
    FROM copy, flow_runs WHERE id = :id""",
]
FILTERS = ["", "flow=function:f7", "status=failed", "status=waiting", "test=true", "search=user+77", "search=nobody"]


def main():
    with tempfile.TemporaryDirectory() as folder, HubProcess(data := Path(folder) / "data", ["serve"], {}) as hub:
        hub.api.post("/definitions/function", json=LOOP).raise_for_status()
        id = hub.api.post("/run/many", json={"draft": True}).json()["id"]
        with closing(sqlite3.connect(next(data.glob("*.db")))) as database, database:
            for statement in ROWS:
                database.execute(COPIES + statement, {"id": id})
        for filters in FILTERS:
            measure(f"{RUNS:,} runs, {filters or 'all'}", 10, lambda filters=filters: hub.api.get(f"/runs?{filters}"))
        measure("A run of 1,000 steps", 10, lambda: hub.api.get(f"/runs/{id}/steps"))


if __name__ == "__main__":
    main()

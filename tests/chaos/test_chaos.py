"""The short form of the chaos run."""

import pytest

from tests.chaos.cluster import FAULTS, three_nodes
from tests.chaos.hub import MOMENTS, POINTS
from tests.chaos.storm import storm

pytestmark = pytest.mark.slow


def test_the_promises_hold_when_the_hub_is_killed_at_every_point(tmp_path):
    points = len(POINTS) * len(MOMENTS)
    broken, figures = storm(tmp_path, seed=1, calls=300, kills=points)
    assert broken == {}
    assert figures["kill points"] == points
    assert figures["ok"] > figures["calls"] / 3
    assert all(figures[path] for path in ("direct calls", "handed over", "settled by a rule", "undone"))
    assert figures["replaced turns"]
    assert figures["summaries"]


def test_the_run_notices_a_hub_that_does_not_store_its_starts(tmp_path):
    broken, _ = storm(tmp_path, seed=1, calls=50, kills=10, marked=False)
    assert "ran twice" in broken


@pytest.mark.server
def test_the_promises_hold_on_three_nodes_that_drain_and_freeze_while_redis_and_postgres_restart(tmp_path):
    broken, figures = storm(tmp_path, seed=1, calls=200, kills=3, hubs=three_nodes, awaited=FAULTS)
    assert broken == {}
    assert all(figures[each] for each in FAULTS)

"""The chaos run on three nodes: `python -m tests.chaos.cluster`.

Besides being killed, they drain, freeze and run slow transactions, and Redis and PostgreSQL restart under them. Each
node that ends is replaced by a new one, which joins.
"""

import itertools
import os
import random
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil

from tests.chaos.storm import main, mortal_hub
from tests.hubs import PATIENCE
from tests.servers import Postgres, Redis, cluster_env

FIRST_PAUSE_SECONDS, PAUSE_SECONDS = 4, 15
"""The first round is quick, for the short form. Kept up, it would leave the hub no time in which to answer."""
FROZEN_SECONDS = 7
"""Longer than a lease."""
FAULTS = ("Redis restarts", "drains", "slow transactions", "Postgres restarts", "freezes")


@contextmanager
def three_nodes(seed, folder, marked, env, faults):
    with ExitStack() as stack:
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        env |= cluster_env(postgres, redis)
        seeds, chance, done = [seed * 10 + node for node in range(3)], random.Random(seed), threading.Event()
        urls = [stack.enter_context(mortal_hub(each, folder, marked, env, faults)) for each in seeds]

        def life(node):
            return psutil.Process(int((folder / f"{node}.pid").read_text()))

        def drain():
            process = life(node := chance.choice(seeds))
            (folder / f"{node}.drain").touch()
            process.terminate()

        def freeze():
            (process := life(chance.choice(seeds))).suspend()
            done.wait(FROZEN_SECONDS)
            process.resume()

        def restart_postgres():
            (outage := folder / "outage").touch()
            os.utime(outage, (0, time.time() + PATIENCE))
            postgres.restart()
            outage.touch()

        def cause_faults():
            causes = redis.restart, drain, (folder / "slow").touch, restart_postgres, freeze
            for name, cause in itertools.cycle(zip(FAULTS, causes, strict=True)):
                if done.wait(PAUSE_SECONDS if faults[name] else FIRST_PAUSE_SECONDS) or (folder / "calm").exists():
                    return
                with suppress(psutil.NoSuchProcess, ValueError):  # It was between two lives.
                    cause()
                    faults[name] += 1

        causing = threading.Thread(target=cause_faults)
        causing.start()
        stack.callback(causing.join)
        stack.callback(done.set)
        yield urls, env["TABWIRE_DATABASE_URL"].replace("postgresql", "postgresql+psycopg")


if __name__ == "__main__":
    main(three_nodes)

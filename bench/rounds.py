"""Measuring several contenders fairly on a machine whose speed drifts."""

import statistics
import sys


def interleaved(rounds, names, measure):
    """Each round starts with another contender, so that none always follows the same one."""
    names, found = list(names), {name: [] for name in names}
    for number in range(rounds):
        for name in names[number % len(names) :] + names[: number % len(names)]:
            found[name].append(measure(name))
            print(".", end="", file=sys.stderr, flush=True)
    return {
        name: {key: statistics.median(each[key] for each in figures) for key in figures[0]} | {"rounds": figures}
        for name, figures in found.items()
    }

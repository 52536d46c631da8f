"""The promises about what the model is sent, held against its requests and the hub's log."""

import re
from collections import Counter

from tests.provider.rules import demand

CONTEXT_TOKENS = 3_000
"""So little that a summary is due every few turns."""
NOTES = "Money was moved."


def check_request(request):
    """A broken promise counts as an invalid request."""
    first = request.body["messages"][0]["content"][0]["text"]
    demand(not first.startswith("Summary of") or NOTES in first, "A summary lacks what the model wrote.")
    if "keys changed" in request.text:
        demand(re.search(r"state: \{|is closed", request.text), "Changes were sent without the state that they change.")


def judge_summaries(commits):
    """The broken promises with their cases, and how many summaries were made."""
    ended, hidden, made, broken = set(), set(), Counter(), []
    for conversation, _, events in commits:
        for event in events:
            if event["type"] == "run_ended":
                ended.add((conversation, event["run"]))
            elif event["type"] == "branch":
                hidden |= {(conversation, run) for run in event["hidden"]}
                hidden -= {(conversation, run) for run in event["shown"]}
            elif event["type"] == "summarized":
                made[turn := (conversation, event["through"])] += 1
                broken += [turn] if turn not in ended or turn in hidden else []
    twice = [turn for turn, count in made.items() if count > 1]
    return {"summarized an open or replaced turn": broken, "summarized twice": twice}, made.total()

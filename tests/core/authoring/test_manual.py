"""The examples of docs/api.md."""

import json
import re
import shlex
from pathlib import Path

MANUAL = (Path(__file__).parents[3] / "docs/api.md").read_text()


def test_the_manuals_requests_make_a_bot_that_answers_and_its_error_is_the_hubs(hub, provider):
    script, error = re.findall(r"```\w+\n(.*?)```", MANUAL, re.S)
    provider.script("Hello to you.")
    client = hub.client(hub.token(*re.findall(r"--scope (\w+)", MANUAL)))
    for _, method, path, body in map(shlex.split, re.findall(r"^api .*", script, re.M)):
        answer = client.request(method, path, json=json.loads(body)).raise_for_status()
    assert "Hello to you." in answer.text
    assert provider.requests[0].system.startswith("Be brief.")
    assert hub.api.post("/definitions/bot", json={"name": "other", "title": 1}).json() == json.loads(error)

"""Random renames, deletions, exports and imports. The test finds references by its own means: in its definitions,
every name is a word such as `method_7`, which stands for nothing else."""

import base64
import itertools
import json
import random
import re

import pytest

from tests.core.authoring.test_references import load, publish
from tests.core.authoring.test_renaming import read, rename

KINDS = ("object_type", "action", "plugin", "prompt", "function", "chain", "bot", "channel")
PARTS = {"object_type": "properties", "plugin": "methods", "bot": "variables"}
NAME = re.compile(r"(?:object_type|action|plugin|prompt|function|chain|bot|channel|secret|part)_\d+")


def family(rng, fresh, secret):
    """One definition of each kind, which refer to each other in ways that are chosen at random."""
    type, action, plugin, prompt, function, chain, bot, channel = map(fresh, KINDS)
    property, method, variable = (fresh("part") for _ in range(3))
    one = {"name": "it", "type": "object", "of": type}
    tools = [f"action:{action}", f"plugin:{plugin}/{method}", f"function:{function}", f"objects:{type}/get"]
    reading = rng.choice(["{{ it.NAME }}", "Is {{ it['NAME']|upper }}", "{% set o = it %}{{ o.NAME }}"])
    reading = reading.replace("NAME", property)
    rule = {"do": "change", "type": type, "object": "{{ it }}", "values": {property: reading}}
    query = {"tool": f"objects:{type}/query", "arguments": {"order_by": property}}
    call = {"block": "execute", "name": "a", **rng.choice([query, {"tool": tools[1]}])}
    properties = [{"name": "id"}, {"name": property, "optional": True}]
    return [
        {"kind": "object_type", "name": type, "properties": properties, "roles": ["everyone"]}
        | {"initial": [{"id": "A", property: "kept"}]},
        {"kind": "action", "name": action, "parameters": [one], "edits": [rule], "roles": ["everyone"]},
        {"kind": "plugin", "name": plugin, "methods": [{"name": method, "sample": 1}]}
        | {"credentials": [{"secret": secret}]},
        {"kind": "prompt", "name": prompt, "template": "{{ user_input }}"},
        {"kind": "function", "name": function, "inputs": [one], "blocks": [call], "result": reading},
        {"kind": "chain", "name": chain, "steps": [{"name": "a", "prompt": prompt, "bot": rng.choice([bot, None])}]},
        {"kind": "bot", "name": bot, "variables": [{"name": variable}], "instructions": f"{{{{ {variable} }}}}"}
        | {"bindings": [{"tool": tool} for tool in rng.sample([*tools, f"chain:{chain}"], 3)]},
        {"kind": "channel", "name": channel, "bot": bot},
    ]


def everything(hub):
    return [each for kind in KINDS for each in read(hub, kind)]


def dangling(hub):
    """The definitions that name something missing. Exactly these must be marked."""
    rows, names = everything(hub), {each["name"] for each in hub.api.get("/secrets").json()}
    for draft in (row["draft"] for row in rows):
        names |= {draft["name"], *(part["name"] for part in draft.get(PARTS.get(draft["kind"]), []))}
        for part in draft.get("properties", []):
            part.pop("former_names", None)
    found = {row["draft"]["name"] for row in rows if not names.issuperset(NAME.findall(json.dumps(row["draft"])))}
    assert found == {row["draft"]["name"] for row in rows if row["broken"]}
    assert not any(row["changed"] for row in rows)
    return found


def rename_part(hub, draft, new):
    address, parts = f"{draft['kind']}/{draft['name']}", draft[PARTS[draft["kind"]]]
    old = parts[-1]["name"]
    if draft["kind"] == "bot":
        body = {"revision": read(hub, address)["revision"], "part": "variable", "old": old, "name": new}
        hub.api.post(f"/definitions/{address}/rename-part", json=body)
        return publish(hub, address)
    if draft["kind"] == "plugin":
        return publish(hub, address, methods=[parts[0] | {"name": new}])
    renamed = parts[1] | {"name": new, "former_names": [*parts[1].get("former_names", []), old]}
    return publish(hub, address, properties=[parts[0], renamed], initial=[{"id": "A", new: "kept"}])


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_nothing_published_refers_to_what_is_missing_without_being_marked(hub, seed):
    rng, numbers = random.Random(seed), itertools.count()

    def fresh(kind):
        return f"{kind}_{next(numbers)}"

    hub.api.put(f"/secrets/{(secret := fresh('secret'))}", json={"value": "hush"})
    assert load(hub.api, *family(rng, fresh, secret), *family(rng, fresh, secret)).is_success
    exported, before = hub.api.get("/export").content, dangling(hub)
    assert before == set()
    for step in rng.choices(["rename", "part", "delete", "secret", "export", "import"], [4, 4, 2, 1, 1, 1], k=16):
        rows = everything(hub)
        draft = rng.choice(rows)["draft"]
        address = f"{draft['kind']}/{draft['name']}"
        if step == "rename":
            rename(hub, address, fresh(draft["kind"]))
        elif step == "part":
            sound = [row["draft"] for row in rows if row["draft"]["kind"] in PARTS and not row["broken"]]
            assert rename_part(hub, rng.choice(sound), fresh("part")).is_success
        elif step == "delete":
            users = {each["name"] for each in hub.api.get(f"/uses/{draft['kind']}?name={draft['name']}").json()}
            assert hub.api.delete(f"/definitions/{address}?confirm=true").is_success
            assert dangling(hub) == (before | users) - {draft["name"]}
        elif step == "secret":
            assert hub.api.post(f"/secrets/{secret}/rename", json={"name": (secret := fresh("secret"))}).is_success
        elif step == "export":
            exported = hub.api.get("/export").content
        else:
            reply = hub.api.post(
                "/import", json={"files": [{"name": "a.zip", "content": base64.b64encode(exported).decode()}]}
            )
            assert reply.is_success or (reply.status_code in (409, 422) and everything(hub) == rows), reply.text
        count, before = len(before), dangling(hub)
        assert step in ("delete", "import") or len(before) == count
        for type in (row["draft"] for row in read(hub, "object_type")):
            [stored] = hub.api.post(f"/objects/{type['name']}/query", json={}).json()["objects"]
            assert stored[type["properties"][1]["name"]] == "kept"

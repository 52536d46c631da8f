"""Many definitions: importing and exporting them, and the Studio's screens over them."""

import asyncio
import base64
import json

from bench.wide.rig import shown
from tabwire.core.definitions.yaml_writing import write_yaml


def _upload(texts):
    return {
        "files": [
            {"name": f"{at}.yaml", "content": base64.b64encode(t.encode()).decode()} for at, t in enumerate(texts)
        ]
    }


async def bots(rig, size):
    await rig.start()
    folder = rig.stage.scratch()
    text = write_yaml(json.loads((rig.stage.bots / "board10.yaml").read_text()))
    for number in range(size):
        (folder / f"{number}.yaml").write_text(text.replace("board10", f"copy{number}"))
    await rig.rest("GET", "/definitions/bot")
    with rig.timed("Import {} bots of ten bindings with the CLI, until the hub has them"):
        rig.cli("import", folder)
        while not (await rig.api.get(f"/definitions/bot/copy{size - 1}")).is_success:
            await asyncio.sleep(0.02)
    with rig.timed("List {} such bots by REST"):
        assert len((await rig.rest("GET", "/definitions/bot")).json()) == size + 2
    with rig.timed("Export {} such bots with the CLI"):
        assert str(size + 2) in rig.cli("export", rig.stage.scratch())
    upload = _upload(text.replace("board10", f"sent{number}") for number in range(size))
    with rig.timed("Import {} such bots by REST"):
        assert len((await rig.rest("POST", "/import", upload)).json()) == size


def _family(number, commands):
    """Ten definitions, six of them bots. Every bot also uses the one plugin."""
    one = {"name": "it", "type": "object", "of": f"type{number}"}
    edit = {"do": "change", "type": one["of"], "object": "{{ it }}", "values": {"n": "{{ it.n + 1 }}"}}
    block = {"block": "action", "name": "a", "action": f"add{number}", "arguments": {"it": "{{ it }}"}}
    tools = ["plugin:shared/find", f"action:add{number}", f"function:f{number}", f"chain:c{number}"]
    yield {"kind": "object_type", "name": one["of"], "properties": [{"name": "id"}, {"name": "n", "type": "long"}]}
    yield {"kind": "action", "name": f"add{number}", "parameters": [one], "edits": [edit]}
    yield {"kind": "function", "name": f"f{number}", "inputs": [one], "blocks": [block]}
    yield {"kind": "chain", "name": f"c{number}", "steps": [{"name": "a", "text": "Sum up {{ user_input }}"}]}
    for copy in range(6):
        yield {
            "name": f"bot{number}_{copy}",
            "instructions": f"You are number {number}.{copy}, and work for {{{{ team }}}}.",
            "variables": [{"name": "team"}],
            "bindings": [*commands[:6], *({"tool": tool} for tool in tools)],
        }


async def screens(rig, size):
    await rig.start()
    commands = json.loads((rig.stage.bots / "board10.yaml").read_text())["bindings"]
    plugin = {"kind": "plugin", "name": "shared", "methods": [{"name": "find", "sample": 1}]}
    await rig.rest("PUT", "/secrets/key", {"value": "hush"})
    bodies = [plugin | {"credentials": [{"secret": "key"}]}]
    bodies += [body for number in range(size // 10) for body in _family(number, commands)]
    await rig.rest("POST", "/import", _upload(map(json.dumps, bodies)))
    await rig.start()  # So that nothing is known yet of what refers to what.
    page = await rig.studio()
    for what, address, selector, text in (
        ("Bots", "bots", "tbody", "bot0_0"),
        ("Functions", "functions", "tbody", "f0"),
        ("a bot", "bots/bot0_0", ".editor-form", "add0"),
        ("a function", "functions/f0", ".editor-form", "Inputs"),
        ("Used by, of a plugin that every bot binds", "plugins/shared/uses", "tbody", "bot0_0"),
        ("Secrets", "settings/secrets", "tbody", "shared"),
    ):
        with rig.timed(f"Open {what} in the Studio, with {{}} definitions"):
            await page.goto(f"{rig.url}/#/{address}")
            await shown(page, selector, text)
    await page.close()
    address = "/definitions/plugin/shared"
    draft = bodies[0] | {"methods": [{"name": "seek", "sample": 1}]}
    with rig.timed("Save a draft, with {} definitions"):
        await rig.rest("PUT", address, {"revision": 1, "draft": draft})
    with rig.timed("Publish a renamed method that 60% of {} definitions follow"):
        await rig.rest("POST", f"{address}/publish", {"revision": 2})

"""Loads that cost the hub much CPU or memory for few bytes sent."""

import asyncio

from bench.wide.bystander import BOT
from tests.files import bombs


async def slow_pattern(scene):
    await scene.start(bot={"bindings": [{"tool": "command:trap/check", "approval": False}]})
    visitor = await scene.visitor()
    schema = {"type": "object", "properties": {"text": {"type": "string", "pattern": "^(a|aa)+$"}}}
    visitor.app("trap").command("check", lambda text: None, input=schema)
    await visitor.apps()
    async with scene.watched("60 calls that meet a slow pattern"):
        await scene.attempts(visitor.call("trap", "check", {"text": "a" * 60 + "!"}, bot=BOT) for _ in range(60))


async def slow_schema(scene):
    await scene.start(bot={"bindings": [{"tool": "command:trap/check", "approval": False}]})
    visitor = await scene.visitor()
    rows = {"allOf": [{"items": {"minimum": -at}} for at in range(2_000)]}
    visitor.app("trap").command("check", lambda rows: None, input={"type": "object", "properties": {"rows": rows}})
    await visitor.apps()
    async with scene.watched("10 calls of 300,000 numbers that meet 2,000 subschemas"):
        await scene.attempts(visitor.call("trap", "check", {"rows": [1] * 300_000}, bot=BOT) for _ in range(10))


async def junk_commands(scene):
    await scene.start()
    visitor = await scene.visitor()
    async with scene.watched("10,000 junk commands of 4 kB"):
        for number in range(5):
            app = visitor.app(f"junk{number}")
            for at in range(2_000):
                fields = {f"field_{number}_{at}_{each}": {"type": "string"} for each in range(60)}
                app.command(f"junk_{at}", print, description="word " * 400, input={"properties": fields})
            await visitor.apps()
        for open_app in (await scene.rest("GET", "/connections")).json():
            for problem in (await scene.rest("GET", f"/connections/{open_app['app']['id']}")).json()["problems"]:
                scene.refused(problem["reason"].partition(" This and")[0])
    assert (await scene.rest("GET", "/catalog")).json() == []


async def sorted_queries(scene):
    properties = [{"name": "id", "type": "integer"}, {"name": "name", "type": "string"}]
    await scene.start({"kind": "object_type", "name": "item", "key": "id", "properties": properties})
    table = "id,name\n" + "".join(f"{at},name {at * 7919 % 200_003}\n" for at in range(200_000))
    (await scene.api.post("/objects/item/import", params={"file": "items.csv"}, content=table)).raise_for_status()
    sort = {"where": [{"property": "name", "op": "contains", "value": "name"}], "order_by": "name", "offset": 150_000}
    headers = {"authorization": f"Bearer {scene.cli('token', 'create').strip()}"}
    async with scene.watched("80 sorted queries over 200,000 objects"):
        queries = scene.attempts(scene.api.post("/objects/item/query", json=sort, headers=headers) for _ in range(80))
        asking = asyncio.create_task(queries)
        while not (await asyncio.wait([asking], timeout=0.5))[0]:
            await scene.rest("GET", f"{scene.url}/readyz")
        await asking


async def file_bombs(scene):
    await scene.start()
    for what, name, data in (
        ("An xlsx with one string of 32,000 characters in 100,000 rows", "bomb.xlsx", bombs.repeated_string()),
        ("A docx of 4 million empty paragraphs", "bomb.docx", bombs.empty_paragraphs(4_000_000)),
        ("A docx of a million empty paragraphs", "small.docx", bombs.empty_paragraphs(1_000_000)),
        ("A PDF whose page unpacks to 400 MiB", "bomb.pdf", bombs.inflating_pdf()),
        ("An HTML file nested 200,000 deep", "bomb.html", b"<div>" * 200_000),
    ):
        async with scene.watched(what):
            answer = await scene.api.put(f"/bots/{BOT}/memory/0/files/{name}", params={"wait": 60}, content=data)
            scene.refused(answer.json()["message"])

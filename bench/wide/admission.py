"""Loads that the admission point must refuse quickly: tokens, runs, calls, stored bytes, macros and request bodies."""

from uuid import uuid4

import httpx2

from bench.stage import PATIENCE
from bench.wide.bystander import BOT, SITE
from bench.wide.rig import order
from tabwire.core.auth.credentials import new_visitor

_ANY = {"type": "object"}
_LARGE = 15_000_000


async def _conversation(api, bot=""):
    return f"/conversations/{(await api.post('/conversations', json={'bot': bot})).json()['conversation']['id']}"


async def stopped_messages(scene):
    await scene.start()
    token = new_visitor()
    client, api = await scene.visitor(token), await scene.visitor_api(token)
    app = client.app("board")
    for number in range(120):
        app.command(f"tool_{number}", dict, description="Does a thing. " * 300, input=_ANY)
    chat = await client.chat()
    path = f"/conversations/{chat.id}"
    async with scene.watched("Twenty messages, each followed by Stop, with large tool definitions"):
        for _ in range(20):
            await scene.attempt(api.post(f"{path}/messages?wait=0.2", json={"text": order("essay", 100_000)}))
            await api.post(f"{path}/stop")
        for event in (await api.get(path)).json()["events"]:
            if event.get("error"):
                scene.refused(event["error"])


async def parallel_runs(scene):
    await scene.start(bot={"usage": {"origins": [SITE], "function": True}})
    api = await scene.visitor_api()
    body = {"input": {"text": order("talk").ljust(99_000, ".")}}
    async with scene.watched("400 parallel `POST /api/run/<bot>`"):
        await scene.attempts(api.post(f"/run/{BOT}", json=body) for _ in range(400))


async def socket_calls(scene):
    await scene.start(env={"TABWIRE_LIMITS__NEW_CONVERSATIONS_PER_MINUTE": "5"})
    client = await scene.visitor()
    client.app("board").command("peek", dict, input=_ANY, read_only=True)
    await client.apps()
    async with scene.watched("Fifty socket calls, with the limit on new conversations at 5"):
        await scene.attempts(client.call("board", "peek") for _ in range(50))


async def large_variables(scene):
    async def set_variable(api, path):
        await scene.attempt(api.patch(f"{path}/variables", json={"rows": uuid4().hex.ljust(_LARGE)}))

    await scene.start()
    api = await scene.visitor_api()
    path = await _conversation(api)
    async with scene.watched("Ninety variables of 15 MB"):
        for _ in range(90):
            await set_variable(api, path)
    async with scene.watched("The same, each as a new visitor"):
        for _ in range(90):
            api = await scene.visitor_api()
            await set_variable(api, await _conversation(api))


async def large_frames(scene):
    await scene.start()
    clients = [await scene.visitor() for _ in range(90)]
    chats, values = [await client.chat() for client in clients], {"rows": "x" * _LARGE}
    async with scene.watched("Ninety `set_variables` of 15 MB, on ninety visitors' sockets at once"):
        await scene.attempts(chat._link.request("set_variables", conversation=chat.id, values=values) for chat in chats)


async def many_macros(scene):
    async def save_as_new_visitor():
        token = new_visitor()
        client, api = await scene.visitor(token), await scene.visitor_api(token)
        client.app("board").command("tool_3", lambda ticket, **_: f"receipt-{ticket}", input=_ANY)
        chat = await client.chat()
        await chat.say(order("call"), approve=lambda _: True)
        path = f"/conversations/{chat.id}"
        run = (await api.get(path)).json()["events"][-1]["run"]
        for number in range(50):
            await scene.attempt(api.post(f"{path}/macros", json={"run": run, "title": f"Macro {number}"}))

    await scene.start()
    async with scene.watched("5,000 macros, from a hundred visitors"):
        for _ in range(100):
            await save_as_new_visitor()


async def large_bodies(scene):
    def objects(size):
        return {"content": b"[" + b"{}," * (size // 3) + b"{}]", "headers": {"content-type": "application/json"}}

    await scene.start()
    client = httpx2.AsyncClient(base_url=f"{scene.url}/api", timeout=PATIENCE, trust_env=False)
    nobody, visitor = await scene.enter_async_context(client), await scene.visitor_api()
    large, allowed = objects(60_000_000), objects(_LARGE)
    async with scene.watched("60 MB of `{}` with no token"):
        await scene.attempt(nobody.post("/calls", **large))
    async with scene.watched("15 MB of `{}` from a visitor, ten at once"):
        await scene.attempts(visitor.post("/calls", **allowed) for _ in range(10))

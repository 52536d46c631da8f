"""Loads that cost the hub much CPU or memory for few bytes sent."""

from bench.wide.bystander import BOT


async def slow_pattern(scene):
    await scene.start(bot={"bindings": [{"tool": "command:trap/check", "approval": False}]})
    visitor = await scene.visitor()
    schema = {"type": "object", "properties": {"text": {"type": "string", "pattern": "^(a|aa)+$"}}}
    visitor.app("trap").command("check", lambda text: None, input=schema)
    await visitor.apps()
    async with scene.watched("60 calls that meet a slow pattern"):
        await scene.attempts(visitor.call("trap", "check", {"text": "a" * 60 + "!"}, bot=BOT) for _ in range(60))

"""The embedded model's score on cases in the WebMCP evals format, judged as `tabwire test` judges them."""

import json
import random
import statistics
import tempfile
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

from tabwire.cli.running import with_hub
from tabwire.core.pairing.declarations import read_declarations
from tabwire.features.evals.reading import read_tools
from tabwire.features.evals.runner import Runner
from tabwire.features.evals.spec import Case, calls_of
from tabwire.features.evals.subject import Subject, bot_under_test
from tabwire.models.interface import BlockDone, CallDelta, Finished, Model
from tabwire.models.registry import Models
from tabwire.person import EVERY_SCOPE, OWNER, Person
from tabwire.schema.names import portable_name

TODAY = "Date: Monday 2026-01-19 09:00 UTC"
"""The day on which the public cases' dates are right."""
PICKS_IN_A_HALF = 100
_TESTER = Person("owner", OWNER, "Test", scopes=EVERY_SCOPE, local=True)


def webmcp(folder, held_out):
    """Every second case of each app."""
    for schema in sorted(folder.glob("*/schema.json")):
        files = sorted(schema.parent.glob("evals*.json"), reverse=True)
        cases = [case for file in files for case in json.loads(file.read_bytes())]
        yield read_tools(schema, 1000)[0], cases[held_out::2]


def retrieval(folder, held_out):
    cases = json.loads((folder / "evals.json").read_bytes())
    random.Random(21).shuffle(cases)
    yield read_tools(folder / "schema.json", 1000)[0], cases[held_out * PICKS_IN_A_HALF :][:PICKS_IN_A_HALF]


def apps(file):
    for app in json.loads(file.read_bytes()):
        declared = [{"input": tool.pop("inputSchema"), **tool} for tool in app["tools"]]
        yield read_declarations(declared, 1000)[0], app["cases"]


class Picker(Model):
    """Stops a model as soon as it has named a tool, since the arguments are not scored."""

    def __init__(self, model):
        self.model, self.pick = model, None
        self.name, self.small, self.max_tools = model.name, model.small, model.max_tools

    async def stream(self, request):
        self.pick, request = None, replace(request, call_deltas=True)
        async with aclosing(self.model.stream(request)) as events:
            async for event in events:
                if isinstance(event, CallDelta):
                    self.pick = event.name
                    break
        yield BlockDone({"type": "text", "text": "Picked."})
        yield Finished("end")


def score(suites, model_name, *, picks=False, strict=False):
    """With `picks` only the tool counts. With `strict`, an argument that a case does not list fails it."""

    async def work(runner: Runner, models: Models):
        model, results = Picker(models.get(model_name)) if picks else models.get(model_name), []
        for commands, cases in suites:
            subject = Subject(_TESTER, bot_under_test(None, commands, live=False), commands)
            for case in map(_case, cases):
                result = await runner.play(subject, case, model)
                if picks and result.status != "error":
                    wanted = portable_name(next(calls_of(case.expected)).function, ())
                    result.status = "passed" if model.pick == wanted else "failed"
                    result.reason = f"Picked {model.pick}, not {wanted}."
                if strict and result.status == "passed" and (extra := list(_unasked(case, result, commands))):
                    result.status, result.reason = "failed", f"Nobody asked for {extra}."
                reason = "" if result.status == "passed" else f"\n         {result.reason} {result.reply}"
                print(f"{result.status:6} {result.seconds:4.1f} s  {case.title}{reason}", flush=True)
                results.append(result)
        return results

    with tempfile.TemporaryDirectory() as data:
        results = with_hub(Path(data), work, expect_data=False)
    passed, median = sum(each.status == "passed" for each in results), statistics.median(r.seconds for r in results)
    print(f"{passed} of {len(results)} right; median {median:.1f} s a case")


def _unasked(case, result, commands):
    """An argument that is false, or that restates its default, changes nothing."""
    listed = {(each.function, key) for each in calls_of(case.expected or []) for key in each.arguments or ()}
    names = {portable_name(name, ()): name for name in commands}
    for call in result.calls:
        schemas = commands[name := names[call.name]].schema.raw.get("properties", {})
        for key, value in call.arguments.items():
            if (name, key) not in listed and value != schemas.get(key, {}).get("default", False):
                yield key, value


def _case(given):
    case = Case.model_validate({key: given[key] for key in ("messages", "expectedCall")})
    dated = [each.model_copy(update={"context": TODAY}) if each.from_person else each for each in case.messages]
    return case.model_copy(update={"messages": dated})

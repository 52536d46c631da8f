import json
import threading

import pytest

from tabwire.errors import Invalid
from tabwire.features.flows.calculator import calculate
from tabwire.features.flows.python import PythonFunctions
from tabwire.person import Person
from tests.features.objects.shop import ONE_ITEM, SHOP, apply, execute, function, run, stock
from tests.hubs import eventually
from tests.provider import Reply, call


def llm(name="answer", prompt="Go.", **more):
    return {"block": "llm", "name": name, "prompt": prompt, **more}


def loop(over, *blocks, name="each", **more):
    return {"block": "loop", "name": name, "over": over, "blocks": list(blocks), **more}


@pytest.mark.parametrize("wire", ["anthropic", "openai", "responses"])
def test_a_typed_answer_is_checked_and_mended_once(start_hub, provider, wire):
    fields = [{"name": "level", "choices": ["low", "high"]}, {"name": "days", "type": "short"}]
    block = llm(prompt="Rate {{ item.label }}.", output={"type": "object", "fields": fields})
    hub = start_hub(wire, load=[*SHOP, function(block, inputs=[ONE_ITEM])])
    provider.script('{"level": "high", "days": 40000}', '{"level": "high", "days": 4}')
    report = run(hub, input={"item": "A"})
    assert report["output"] == {"level": "high", "days": 4}
    assert report["blocks"][0]["input"] == provider.requests[0].last_text == "Rate Éclair tin."
    assert "outside the range of the type short" in provider.requests[1].last_text

    provider.script("No.", "No.")
    assert "twice gave an answer that does not fit" in run(hub, input={"item": "A"})["error"]


def test_a_model_uses_its_tools_and_sees_only_the_chosen_properties(start_hub, provider):
    only = {"properties": {"preset": ["sku", "stock"]}}
    tools = [
        {"tool": "objects:item/query", "parameters": only, "documentation": "Look here first."},
        {"tool": "calculator:calculate"},
        {"tool": "action:restock", "parameters": {"item": {"variable": "sku"}}},
    ]
    hub = start_hub(load=[*SHOP, function(llm(tools=tools), inputs=[{"name": "sku"}])])
    provider.script(
        [call("query_item", limit=1), call("query_item", order_by="price"), call("calculate", expression="19.99*100")],
        call("restock", by=3),
        "Restocked.",
    )
    assert run(hub, input={"sku": "C"})["output"] == "Restocked."
    offered = json.dumps(provider.requests[0].tools["query_item"])
    assert "Look here first." in offered
    assert "price" not in offered
    found, refused, worked_out = provider.requests[1].results
    assert json.loads(found) == {"total": 3, "objects": [{"sku": "A", "stock": 5}]}
    assert 'no property "price"' in refused
    assert json.loads(worked_out)["text"] == "1999"
    assert stock(hub)["C"] == 3


def test_a_conditional_takes_a_path_a_variable_or_no_action(start_hub):
    size = {
        "block": "conditional",
        "name": "size",
        "branches": [{"when": "n > 9", "result": "big"}, {"when": "{{ n > 0 }}", "result": "{{ n }} only"}],
        "otherwise": {"blocks": [{"block": "variable", "name": "word", "value": "none"}]},
    }
    edit = {"when": "n > 9", "blocks": [apply("a", "restock", item="A", by="{{ n }}")]}
    maybe = {"block": "conditional", "name": "maybe", "branches": [edit]}
    result = ["{{ size }}", "{{ maybe.edits | length }}"]
    hub = start_hub(load=[*SHOP, function(size, maybe, inputs=[{"name": "n", "type": "integer"}], result=result)])
    assert [run(hub, input={"n": n})["output"] for n in (10, 3, 0)] == [["big", 1], ["3 only", 0], ["none", 0]]
    assert stock(hub)["A"] == 15
    assert "must be a whole number" in hub.api.post("/run/f", json={"input": {"n": "x"}}).json()["message"]


def test_a_loop_that_only_reads_runs_side_by_side_within_a_bound(start_hub, provider):
    release = threading.Event()
    provider.respond = lambda request: Reply(request.last_text, hold=release)
    each = loop("range(40) | list", llm(prompt="{{ at }}:{{ n * 2 }}"), element="n", index="at")
    hub = start_hub(load=[function(each)])
    id = run(hub, wait=0)["id"]
    eventually(lambda: len(provider.requests) >= 32)
    assert [block["status"] for block in hub.api.get(f"/runs/{id}").json()["blocks"]] == ["running"] * 33
    release.set()
    assert hub.api.get(f"/runs/{id}", params={"wait": 60}).json()["output"] == [f"{n}:{n * 2}" for n in range(40)]


def test_a_loop_that_reaches_a_write_runs_in_order_and_gives_edits(start_hub):
    inner = function(
        apply("a", "restock", item="{{ item }}", by=1), name="inner", inputs=[ONE_ITEM], result="{{ a.object.stock }}"
    )
    counts = loop("range(5) | list", execute("count", "function:inner", item="A"), name="counts")
    edits = loop("all.objects", apply("a", "restock", item="{{ element }}", by="{{ index }}"))
    outer = function(
        counts, execute("all", "objects:item/query"), edits, result=["{{ counts }}", "{{ each.edits | length }}"]
    )
    hub = start_hub(load=[*SHOP, inner, outer])
    assert run(hub)["output"] == [[6, 7, 8, 9, 10], 3]
    assert stock(hub) == {"A": 10, "B": 11, "C": 2}


def test_recursion_and_steps_are_bounded(start_hub, monkeypatch):
    monkeypatch.setattr("tabwire.features.flows.interpreter.MOST_STEPS", 200)
    wide = loop("range(20) | list", loop("range(20) | list", result=1, name="inner"))
    hub = start_hub(load=[function(execute("again", "function:f")), function(wide, name="wide")])
    assert "16 deep" in run(hub)["error"]
    assert "200 steps" in run(hub, "wide")["error"]


def test_a_value_is_never_read_as_a_template_whatever_it_is_called(start_hub):
    inputs = [{"name": "source"}, {"name": "name"}, {"name": "expression", "type": "object"}]
    hub = start_hub(load=[function(inputs=inputs, result=["{{ source }}", "{{ name }}!", "{{ expression.items }}"])])
    given = {"source": "{{ 1 + 1 }}", "name": "{% if", "expression": {"items": [1]}}
    assert run(hub, input=given)["output"] == ["{{ 1 + 1 }}", "{% if!", [1]]


def test_a_registered_python_function(start_hub):
    def greet(times: int, person: Person, word: str = "Hi") -> str:
        return f"{word * times} {person.name} {1 // times}"

    hub = start_hub(
        load=[function(execute("said", "python:greet", times="{{ n }}"), inputs=[{"name": "n", "type": "long"}])]
    )
    hub.inner.feature(PythonFunctions).register(greet)
    assert run(hub, input={"n": 2})["output"] == "HiHi Owner 0"
    assert run(hub, input={"n": 0})["error"] == "said: greet raised ZeroDivisionError. The hub's log has more."


def test_a_python_function_named_in_the_settings(start_hub):
    hub = start_hub(functions=["textwrap:dedent"], load=[function(execute("said", "python:dedent", text="  Hi"))])
    assert run(hub)["output"] == "Hi"


@pytest.mark.parametrize(
    ("expression", "text", "exact"),
    [
        ("0.1 + 0.2", "0.3", True),
        ("1/3*3", "1", True),
        ("2^70 + 1", "1180591620717411303425", True),
        ("round(2.675, 2)", "2.68", True),
        ("sqrt(6.25) - -1", "3.5", True),
        ("2/3", "0.666666666666666666666666666667", False),
    ],
)
def test_the_calculator_is_exact_or_says_that_it_is_not(expression, text, exact):
    assert calculate(expression).items() >= {"text": text, "exact": exact}.items()


@pytest.mark.parametrize(
    "expression", ["1/0", "9^9^9", "1e999999", "1,000 + 1", "x", "len('a')", "True", "sqrt(-1)", ""]
)
def test_the_calculator_refuses_what_is_not_arithmetic(expression):
    with pytest.raises(Invalid):
        calculate(expression)

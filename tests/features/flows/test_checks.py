from tests.features.objects.shop import ONE_ITEM, SHOP, action, apply, execute, function
from tests.hubs import KINDS


def variable(value, type="string", name="v"):
    return {"block": "variable", "name": name, "output": type, "value": value}


def conditional(first, otherwise):
    return {"block": "conditional", "name": "c", "branches": [{"when": "true", **first}], "otherwise": otherwise}


FAULTS = [
    (variable("{{ itme }}"), "blocks.0.value", 'Did you mean "item"'),
    (variable("Only {{ item.stok }}"), "blocks.0.value", 'no property "stok"'),
    (variable("{{ item.label }}", "integer"), "blocks.0.value", "must be of the type integer"),
    (variable(40_000, "short"), "blocks.0.value", "outside the range"),
    (variable("{{ v }}"), "blocks.0.value", 'no variable "v"'),
    (variable("{{ item"), "blocks.0.value", "fault on line 1"),
    (variable("x", name="item"), "blocks.0.name", "taken"),
    (apply("a", "restock", item="A"), "blocks.0.arguments.by", "missing"),
    (apply("a", "restock", item="A", by="{{ item.price }}"), "blocks.0.arguments.by", "of the type double"),
    (apply("a", "nothing"), "blocks.0.action", "no published action"),
    (execute("e", "objects:order/query"), "blocks.0.tool", "no published object type"),
    (
        {"block": "llm", "name": "m", "prompt": "Go", "tools": [{"tool": "function:g"}]},
        "blocks.0.tools.0.tool",
        "no published",
    ),
    (conditional({"result": "text"}, {"result": 1}), "blocks.0.otherwise", "same type"),
    (conditional({"result": "text"}, None), "blocks.0.otherwise", "take no action"),
    (conditional({"blocks": [apply("a", "drop_item", item="A")]}, {"result": "x"}), "blocks.0.otherwise", "edits"),
    ({"block": "loop", "name": "l", "over": "item.label", "result": 1}, "blocks.0.over", "needs a list"),
    (
        {"block": "loop", "name": "l", "over": "[1]", "blocks": [variable("{{ x }}")]},
        "blocks.0.blocks.0.value",
        "no variable",
    ),
]


def test_each_fault_points_at_its_place(start_hub):
    library = start_hub(load=SHOP).inner.library
    cases = [(function(block, inputs=[ONE_ITEM]), path, words) for block, path, words in FAULTS] + [
        (function(variable("x"), output="integer"), "output", "gives string"),
        (
            {"kind": "chain", "name": "c", "steps": [{"name": "a", "text": "{{ b }}"}]},
            "steps.0.text",
            'no variable "b"',
        ),
        (
            action("a", [], {"do": "change", "object": "A", "values": {"sku": "B"}}),
            "edits.0.values.sku",
            "cannot change",
        ),
        (action("a", [], {"do": "create"}), "edits.0.values.label", "missing"),
    ]
    for body, path, words in cases:
        [fault] = library.faults(KINDS[body["kind"]].model_validate(body))
        assert ".".join(map(str, fault.path)) == path
        assert words in fault.message

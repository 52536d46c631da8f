"""A model's loose arguments are read where the schema leaves one meaning, and are otherwise left to fail."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tabwire.schema import compile_schema
from tests.pages import command
from tests.provider import call

INTEGER, TEXT = {"type": "integer"}, {"type": "string"}
POINT = {"type": "object", "properties": {"x": INTEGER, "label": TEXT}}
GONE = object()
CASES = [
    (INTEGER, "12", 12),
    ({"type": "number"}, " -1.5 ", -1.5),
    (INTEGER, "9007199254740993", 9007199254740993),
    ({"type": "boolean"}, "false", False),
    ({"enum": [1, 2]}, "2", 2),
    ({"type": "array", "items": TEXT}, '["a", "12"]', ["a", "12"]),
    ({"type": "array", "items": INTEGER}, '["1", 2]', [1, 2]),
    ({"type": "array", "prefixItems": [TEXT], "items": INTEGER}, ["1", "2"], ["1", 2]),
    (POINT, '{"x": "1", "label": null}', {"x": 1}),
    ({"anyOf": [{"$ref": "#/$defs/point"}, {"type": "null"}]}, {"x": "3"}, {"x": 3}),
    ({"type": "object", "additionalProperties": INTEGER}, {"a": "1"}, {"a": 1}),
    (TEXT, None, GONE),
    # Valid as they stand.
    (TEXT, "12", "12"),
    ({}, "[1]", "[1]"),
    ({"type": ["integer", "string"]}, "12", "12"),
    ({"type": ["integer", "null"]}, None, None),
    ({"type": "string", "nullable": True}, None, None),
    ({"anyOf": [POINT, {"properties": {"x": TEXT}}]}, {"x": "1"}, {"x": "1"}),
    # Wrong, with no one reading.
    (INTEGER, "007", "007"),
    (INTEGER, "1,000", "1,000"),
    (INTEGER, "true", "true"),
    ({"type": "boolean"}, "1", "1"),
    (TEXT, 1.1, 1.1),
    ({"type": "array"}, "a", "a"),
    ({"type": "array", "items": INTEGER}, [1, None], [1, None]),
    ({"type": "object", "additionalProperties": INTEGER}, {"a": None}, {"a": None}),
    ({"type": "number"}, "0.1234567890123456789012", "0.1234567890123456789012"),
]


def schema_of(parameter):
    return compile_schema({"type": "object", "properties": {"p": parameter}, "$defs": {"point": POINT}})


@pytest.mark.parametrize(("parameter", "written", "read"), CASES)
def test_reading(parameter, written, read):
    assert repr(schema_of(parameter).read_loosely({"p": written})) == repr({} if read is GONE else {"p": read})


VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1.5, "1", "a", "true", "null", "[1]", '{"x": "1"}']),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["x", "label", "a"]), inner),
    max_leaves=4,
)


@seed(1)
@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([case[0] for case in CASES]), min_size=1, max_size=3), VALUES)
def test_valid_arguments_are_never_changed(forms, value):
    for keyword in ("anyOf", "oneOf", "allOf"):
        schema = schema_of({keyword: forms})
        assert schema.problem({"p": value}) or repr(schema.read_loosely({"p": value})) == repr({"p": value})


def test_unions_that_multiply_at_each_level_are_given_up_on():
    forms = [{"properties": {"p": {"$ref": "#"}}} for _ in range(20)]
    value = {"p": "1"}
    for _ in range(30):
        value = {"p": value}
    assert compile_schema({"type": "object", "anyOf": forms}).read_loosely(value) == value


def test_the_card_shows_what_was_read_and_that_is_what_runs(hub, open_tab, provider):
    tab = open_tab(hub)
    tab.declare("map", command("move", input=POINT))
    chat = tab.chat()
    provider.script(call("move", x="12", label=None))
    chat.send()
    assert chat.card()["arguments"] == {"x": 12}
    chat.approve()
    chat.ended()
    assert (tab.ran, len(provider.requests)) == ([("move", {"x": 12})], 2)

"""What it takes for calls to be the expected ones."""

import operator

import pytest
from pydantic import ValidationError

from tabwire.features.evals.matching import difference, judge
from tabwire.features.evals.results import MadeCall
from tabwire.features.evals.spec import Expected


def verdict(expected, *made):
    calls = [MadeCall(name=each[0], arguments={"n": int(each[1:])} if each[1:] else {}) for each in made]
    return judge([Expected.model_validate(each) for each in expected], calls, operator.eq, results=False)


def c(name, **arguments):
    return {"functionName": name[0], "optional": name.endswith("?"), "arguments": arguments}


@pytest.mark.parametrize(
    ("expected", "fits", "misses"),
    [
        (1, 1.0, True),
        ("a", "a", "A"),
        ({"a": 1}, {"a": 1, "b": 2}, {"b": 2}),
        ([1, 2], [1, 2], [1, 2, 3]),
        ([{"a": {"$gt": 1}}], [{"a": 2}], [{"a": 1}]),
        ({"$gte": 1, "$lt": 3}, 1, 3),
        ({"$lte": 1}, 1, True),
        ({"$pattern": "(?i)^colou?r"}, "Colours", "a color"),
        ({"$contains": "in"}, "Berlin", ["in"]),
        ({"$type": "number"}, 1.5, False),
        ({"$type": "null"}, None, ""),
        ({"a": {"$any": True}}, {"a": None}, {}),
        ({"$eq": {"$gt": 1}}, {"$gt": 1}, 2),
    ],
)
def test_values_and_operators(expected, fits, misses):
    assert difference(expected, fits, "") is None
    assert difference(expected, misses, "")


@pytest.mark.parametrize("bad", [{"$gtt": 1}, {"$gt": "1"}, {"$type": "int"}, {"$pattern": "("}])
def test_a_wrong_operator_is_refused_rather_than_always_true(bad):
    with pytest.raises(ValidationError):
        Expected.model_validate(c("a", n=[bad]))


@pytest.mark.parametrize(
    ("expected", "passing", "failing"),
    [
        ([], [""], ["a"]),
        ([c("a"), c("b")], ["a b"], ["b a", "a", "a b b"]),
        ([c("a?"), c("a"), c("b?")], ["a", "a a", "a b"], ["", "b"]),
        ([{"unordered": [c("a"), c("b?"), c("c")]}, c("d")], ["c a d", "b c a d"], ["a d c", "a c d b"]),
        ([{"unordered": [c("a"), c("a", n=1)]}], ["a1 a2", "a2 a1"], ["a2 a2"]),
        ([{"unordered": [{"ordered": [c("a"), c("b")]}, c("c")]}], ["c a b", "a b c"], ["b a c", "a c b"]),
    ],
)
def test_order_groups_and_optional_calls(expected, passing, failing):
    assert [verdict(expected, *calls.split()).reason for calls in passing] == [None] * len(passing)
    assert all(verdict(expected, *calls.split()).reason for calls in failing)


def test_a_large_unordered_group_is_no_burden():
    group = {"unordered": [c("a", n=n) for n in range(40)] + [c("b?")] * 40}
    assert verdict([group], *["b"] * 20, *(f"a{n}" for n in reversed(range(40)))).reason is None


def test_the_reason_names_the_difference_and_only_a_wrong_call_settles_it():
    wrong, short = verdict([c("a", n=1)], "a2"), verdict([c("a"), c("b")], "a")
    assert (wrong.reason, wrong.settled) == ('Call 1, a({"n":2}), differs: n is 2, not 1.', True)
    assert (short.reason, short.settled) == ("Expected b, but the model made no further call.", False)

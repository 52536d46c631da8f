"""A rule is true, false, or cannot be judged. It is never wrong."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabwire.core.definitions.rule_operations import MOST_ITEMS, CannotJudge
from tabwire.core.definitions.rules import compile_rule
from tabwire.errors import Invalid

NAMES = {
    "price": 19.99,
    "id": 9007199254740993,
    "text": "500",
    "word": "Paris",
    "yes": True,
    "nothing": None,
    "rows": [{"cost": 0.1, "tag": "a"}, {"cost": 0.2}],
    "order": {"from": "ana@shop.example", "items": 3},
    "long": [0] * (MOST_ITEMS + 1),
}


@pytest.mark.parametrize(
    "rule",
    [
        "0.1 + 0.2 == 0.3",
        "price * 100 == 1999",
        "1 / 3 * 3 == 1",
        "7 / 2 == 3.5 and 7 // 2 == 3 and 7 % 2 == 1",
        "id == 9007199254740993 and id > 9007199254740992.0",
        "18446744073709551615 - 1 == 18446744073709551614",
        "text | float > 100 and text | int == 500",
        "rows | sum(attribute='cost') == 0.3",
        "rows | map(attribute='cost') | max == 0.2",
        "rows | selectattr('cost', '>', 0.1) | length == 1",
        "rows | rejectattr('tag', 'defined') | list | length == 1",
        "rows[-1].cost == 0.2 and (rows | first).tag == 'a'",
        "2.675 | round(2) == 2.68 and (-price) | abs == price",
        "order.from is endingwith('@shop.example') and order['items'] == 3 and order.items == 3",
        "word | lower in ['paris', 'rome'] and 'ari' in word and 'from' in order",
        "10 < price <= 19.99",
        "'2027-01-02' > '2026-12-31'",
        "missing is undefined and order.to.name is not defined and missing | default(5) == 5",
        "nothing is none and nothing == null and word != none",
        "yes or missing",
        "(1 if yes else missing) == 1",
        "word ~ '!' == 'Paris!'",
        "long | length > 3",
        "{{ yes }}",
    ],
)
def test_a_rule_is_judged_exactly(rule):
    assert compile_rule(rule).holds(NAMES)
    assert not compile_rule(f"not ({rule.strip('{}')})").holds(NAMES)


@pytest.mark.parametrize(
    "rule",
    [
        "missing",
        "not missing",
        "missing == 1",
        "order.amount > 100",
        "rows[5].cost > 1",
        "missing | length > 0",
        "missing is none",
        "1 in [missing]",
        "text > 100",
        "text == 500",
        "text != 500",
        "text in [500]",
        "[text] == [500]",
        "text > '1000'",
        "text * 2 > 1",
        "yes == 1",
        "word is true",
        "nothing > 100",
        "word | int > 100",
        "'1e999999999' | float > 1",
        "rows > 1",
        "rows | sum(attribute='weight') > 1",
        "rows | selectattr('tag', 'eq', 'b') | length > 0",
        "[] | max > 1",
        "price / 0 > 1",
        "price | abs(2) > 1",
        "long | sum > 1",
    ],
)
def test_what_cannot_be_judged_is_not_false(rule):
    with pytest.raises(CannotJudge) as raised:
        compile_rule(rule).holds(NAMES)
    assert "500" not in str(raised.value)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("price >", "cannot be read"),
        (" ", "cannot be read"),
        ("price = 1", "cannot be read"),
        ("price }} and {{ yes", "one expression"),
        ("price | shout", 'no filter "shout"'),
        ("word.upper()", "no calls"),
        ("9 ** 9 ** 9", "no powers"),
        ("price > 0.30000000000000000001", "too many digits"),
        ("price > 1e999", "too many digits"),
        ("(" * 900 + "1" + ")" * 900, "too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named(rule, words):
    with pytest.raises(Invalid, match=words):
        compile_rule(rule)


MONEY = st.decimals(-(10**9), 10**9, places=2)


@settings(derandomize=True, max_examples=200)
@given(MONEY, MONEY, st.sampled_from(["-0.01", "0", "0.01"]))
def test_sums_of_money_compare_as_decimals_do(one, other, margin):
    names = {"one": float(one), "other": float(other), "limit": float(one + other + Decimal(margin))}
    assert compile_rule("one + other > limit").holds(names) == (Decimal(margin) < 0)

import pytest

from tabwire.core.definitions.template_reads import ITEM, reads_in

CASES = [
    ("team {{ team }} {# team #} {{ 'team' }} {% raw %}{{ other }}{% endraw %}", ["team"]),
    ("a\r\n {{- b.c['d'][0].e -}} \r\n{{ f|upper }}", ["b.c.d.[].e", "f"]),
    ("{{ a|default(b, boolean=true) if c is not defined else range(3) }}", ["a", "b", "c"]),
    ("{% for o in q.objects %}{{ o.price }}{{ loop.index }}{% endfor %}", ["q.objects", "q.objects.[].price"]),
    ("{% set one = rows[0] %}{{ one.price }}", ["rows.[]", "rows.[].price"]),
    ("{{ rows|selectattr('listed')|sum(attribute=\"price\") }}", ["rows", "rows.[].listed", "rows.[].price"]),
    ("{{ rows[at].price }}", ["rows.[].price", "at"]),
    ("{{ é }} 😀 {{ a", []),
]


@pytest.mark.parametrize(("template", "expected"), CASES)
def test_each_name_that_is_read_is_found_where_it_stands(template, expected):
    reads = reads_in(template)
    assert [".".join(step.name for step in read) for read in reads] == expected
    assert all(template.startswith(name, start) for read in reads for name, start in read if name != ITEM)


@pytest.mark.parametrize("expression", ["a.b > 1", " {{ a.b > 1 }}"])
def test_an_expression_needs_no_braces(expression):
    [[_, step]] = reads_in(expression, expression=True)
    assert expression[step.start] == "b"

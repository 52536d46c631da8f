"""What is made of a definition without a hub: its requests, its tables and charts, and its faults."""

from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from tabwire.errors import Invalid
from tabwire.features.plugins.checks import plugin_faults
from tabwire.features.plugins.display import displayed
from tabwire.features.plugins.methods import schema_of
from tabwire.features.plugins.plugin_spec import Display, Plugin
from tabwire.features.plugins.requests import request_for

BASE = "https://shop.test/v1"
DAYS = [{"day": "Mon", "wind": {"speed": "3.5"}}, {"day": "Tue", "wind": {}}]
COLUMNS = [{"field": "day"}, {"field": "wind.speed", "title": "Wind"}]


def made(plugin=None, **method):
    return Plugin(name="shop", **{"base_url": BASE} | (plugin or {}), methods=[{"name": "go", **method}])


@given(st.text() | st.text("./\\%2e?#@:;{}", max_size=6))
def test_any_value_stays_one_part_of_the_path(value):
    plugin = made(endpoint="/items/{id}/price", parameters=[{"name": "id"}])
    try:
        url = urlsplit(request_for(plugin, plugin.methods[0], {"id": value}).url)
    except Invalid:
        assert value in ("", ".") or ".." in value
    else:
        assert (url.netloc, url.query, url.fragment) == ("shop.test", "", "")
        assert [unquote(part) for part in url.path.split("/")] == ["", "v1", "items", value, "price"]


def test_values_are_written_as_servers_read_them():
    values = {"tags": ["a", "b"], "ids": [1, 2.0], "on": True, "filter": {"key": "x"}}
    parameters = [{"name": name, "separator": "," if name == "ids" else None} for name in values]
    expected = {"tags": ["a", "b"], "ids": ["1,2"], "on": ["true"], "filter[key]": ["x"]}
    read = made(endpoint="/", parameters=parameters)
    form = made(endpoint="/", parameters=parameters, http_method="POST", encoding="form")
    assert request_for(read, read.methods[0], values).query == expected
    assert request_for(form, form.methods[0], values).form == expected


def test_choices_typed_in_a_form_take_the_parameters_type():
    schema = schema_of(made(parameters=[{"name": "n", "type": "integer", "choices": ["1", "2"]}]).methods[0])
    assert schema.problem({"n": 2}) is None
    assert schema.problem({"n": 3})


@pytest.mark.parametrize(
    ("response", "display", "expected"),
    [
        ({"a": {"b": DAYS}}, {"rows": "a.b", "columns": COLUMNS}, {"rows": [["Mon", "3.5"], ["Tue", None]]}),
        ({"day": ["Mon", "Tue"], "high": [1, 2]}, {}, {"columns": ["day", "high"], "rows": [["Mon", 1], ["Tue", 2]]}),
        ({"days": [{"day": "Mon"}]}, {}, {"columns": ["day"], "rows": [["Mon"]]}),
        (DAYS, {"type": "bar", "columns": COLUMNS}, {"series": [{"name": "Wind", "values": [3.5, None]}]}),
        ([{"a": "x", "b": "y"}], {"type": "line"}, {"type": "table", "rows": [["x", "y"]]}),
        ([], {"columns": COLUMNS}, {"columns": ["day", "Wind"], "rows": []}),
        ({"error": "No such day"}, {"rows": "days"}, {"error": "No such day"}),
        ({"error": "No such day"}, {"columns": COLUMNS}, {"error": "No such day"}),
    ],
)
def test_a_response_is_drawn_or_else_kept_as_it_came(response, display, expected):
    outcome = displayed(response, Display(**display))
    assert outcome.status == "ok"
    assert {key: outcome.value[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("plugin", "words"),
    [
        (made(endpoint="https://{host}/x", parameters=[{"name": "host"}]), "part of the host"),
        (made(endpoint="https://shop.test{rest}", parameters=[{"name": "rest"}]), "part of the host"),
        (made(endpoint="file:///notes.txt"), "starting with https"),
        (made({"base_url": ""}, endpoint="/items"), "base URL"),
        (made(endpoint="/items/{id}"), "No parameter fills {id}"),
        (made(), "sample response"),
        (made(endpoint="/", parameters=[{"name": "a"}, {"name": "a"}]), "name of its own"),
        (made(endpoint="/", parameters=[{"name": "Host", "place": "header"}]), "not a header"),
        (made(endpoint="/", parameters=[{"name": "a", "constraints": {"$ref": "https://shop.test/a"}}]), "$ref"),
        (made({"headers": {"Authorization": "Bearer 1"}}, endpoint="/"), "secret store"),
    ],
)
def test_a_fault_names_its_cause(plugin, words):
    [(_, message)] = plugin_faults(plugin)
    assert words in message


@pytest.mark.parametrize(
    "fields", [{"base_url": "https://a:b@shop.test"}, {"credentials": [{"secret": "hub:providers"}]}]
)
def test_a_definition_holds_no_password_and_names_none_of_the_hubs_own_secrets(fields):
    with pytest.raises(ValidationError):
        made(fields)

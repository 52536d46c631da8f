"""Templates and expressions that authors write, in Jinja syntax, over plain JSON."""

from collections.abc import Iterator
from contextlib import contextmanager

from minijinja import Environment, TemplateError

from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.values import Json, JsonObject, dumps, loads_result


def _as_text(value: Json) -> Json:
    return "" if value is None else dumps(value) if isinstance(value, dict | list) else value


_environment = Environment(fuel=1_000_000, finalizer=_as_text, undefined_behavior="chainable", pycompat=False)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except TemplateError as error:
        raise Invalid(phrase("template.invalid", line=error.line or 1, problem=error.detail or error.kind)) from None


def render(template: str, variables: JsonObject) -> str:
    """Lists and objects are written as JSON. A variable's own text is never read as a template."""
    if "{" not in template:
        return template
    with _explained():
        return _environment.render_str(template, None, **variables)


def evaluate(expression: str, variables: JsonObject) -> Json:
    with _explained():
        return loads_result(str(_environment.eval_expr(f"({expression})|tojson", **variables)))


def variables_in(template: str) -> set[str]:
    """The names that a template reads, with their properties: `order.total`."""
    with _explained():
        return set(_environment.undeclared_variables_in_str(template, nested=True))

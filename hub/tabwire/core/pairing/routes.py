"""The routes that an app describes: reading them, and finding the one that a path belongs to."""

from urllib.parse import unquote

from pydantic import TypeAdapter, ValidationError

from tabwire.limits import KIB
from tabwire.protocol.shapes import Problem, Route
from tabwire.values import Json, size_of

_MOST_BYTES = 128 * KIB
_ROUTES = TypeAdapter(list[Route])


def read_routes(raw: Json) -> tuple[list[Route], list[Problem]]:
    """Faulty routes are set aside, and the app's commands still work."""
    if size_of(raw) > _MOST_BYTES:
        reason = f"An app's routes may take {_MOST_BYTES // KIB} KiB. Describe fewer, or shorten them."
    else:
        try:
            return _ROUTES.validate_python(raw), []
        except ValidationError as error:
            fault = error.errors()[0]
            reason = f"routes.{'.'.join(map(str, fault['loc']))}: {fault['msg']}."
    return [], [Problem(command="routes", reason=reason)]


def route_at(routes: list[Route], address: str) -> Route | None:
    """`address` is a path, and perhaps a hash. Of several routes that match, the one with fewest placeholders wins."""
    matching = [route for route in routes if _matches(route.path, address)]
    return min(matching, key=lambda route: ("*" in route.path, route.path.count(":")), default=None)


def _matches(pattern: str, address: str) -> bool:
    if pattern.startswith("#"):
        address = f"#{address.partition('#')[2]}"
    wanted, given = pattern.rstrip("/").split("/"), unquote(address).rstrip("/").split("/")
    if wanted[-1] == "*":
        wanted.pop()
        given = given[: len(wanted)]
    return len(wanted) == len(given) and all(a == b or a.startswith(":") for a, b in zip(wanted, given, strict=True))

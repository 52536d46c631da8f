"""Python functions that the operator registered, as a toolset: `python:<name>`."""

import asyncio
import inspect
import logging
import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple, get_type_hints

from pydantic import BaseModel, ConfigDict, PydanticUserError, ValidationError, create_model
from pydantic_core import to_jsonable_python

from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.tools.defaults import with_schema_defaults
from tabwire.core.tools.tool import Invocation, Outcome, OwnValues, Target, Tool, Toolset
from tabwire.errors import Invalid, TabwireError
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import Call
from tabwire.schema import compile_schema, title_of
from tabwire.values import JsonObject, checked, quote_long_integers

logger = logging.getLogger(__name__)


class _Registered(NamedTuple):
    tool: Tool
    function: Callable[..., Any]
    model: type[BaseModel]
    invokers: list[str]


class PythonFunctions(Toolset):
    kind = "python"
    ref_form = "(?P<python>.+)"

    def __init__(self) -> None:
        self._registered: dict[str, _Registered] = {}

    def register(self, function: Callable[..., Any], *, name: str | None = None, read_only: bool | None = None) -> None:
        """Its annotations are its input schema, and its docstring is its description.

        A parameter that is annotated `Person` is given whoever invoked it.
        It counts as a write, unless `read_only` or its own attribute of that name says otherwise.
        """
        name = name or function.__name__
        reads = bool(getattr(function, "read_only", False)) if read_only is None else read_only
        hints, parameters = get_type_hints(function, include_extras=True), inspect.signature(function).parameters
        fields: dict[str, Any] = {
            each: (hints.get(each, Any), ... if parameter.default is parameter.empty else parameter.default)
            for each, parameter in parameters.items()
            if hints.get(each) is not Person and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        }
        try:
            model = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
            schema = compile_schema(model.model_json_schema())
        except (PydanticUserError, Invalid) as error:
            raise Invalid(phrase("flows.python_parameter_types", name=name, error=error)) from None
        about = (name, title_of(name), inspect.getdoc(function) or "", schema, "Python")
        tool = Tool(f"python:{name}", *about, read_only=reads, approval=not reads)
        self._registered[tool.ref] = _Registered(
            tool, function, model, [p for p in parameters if hints.get(p) is Person]
        )

    def register_named(self, path: str) -> None:
        """`path` is `package.module:function`."""
        try:
            function = pkgutil.resolve_name(path)
        except (ImportError, AttributeError, ValueError) as error:
            raise Invalid(phrase("flows.python_import", path=path, error=error)) from None
        if not callable(function):
            raise Invalid(phrase("flows.python_not_a_function", path=path))
        self.register(function)

    def has(self, name: str) -> bool:
        return f"{self.kind}:{name}" in self._registered

    def tool(self, ref: str) -> Tool | None:
        return self._registered[ref].tool if ref in self._registered else None

    async def tools(self, person: Person) -> list[Tool]:
        return [each.tool for each in self._registered.values()]

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        return self.tool(binding.tool)

    async def own_values(self, target: Target, call: Call, arguments: JsonObject, *, approved: bool) -> OwnValues:
        """Its defaults are shown but not passed, since pydantic tells a field that was given from one that was not."""
        filled = with_schema_defaults(target.tool.schema.raw, arguments, replace_null=False)
        return OwnValues(arguments, {name: value for name, value in filled.items() if value != arguments.get(name)})

    async def execute(self, invocation: Invocation) -> Outcome:
        tool, function, model, invokers = self._registered[invocation.call.tool]
        try:
            arguments = dict(model.model_validate(invocation.arguments)) | dict.fromkeys(
                invokers, invocation.run.person
            )
            if inspect.iscoroutinefunction(function):
                result = await function(**arguments)
            else:
                result = await asyncio.to_thread(function, **arguments)
        except TabwireError:
            raise
        except ValidationError as error:
            first = error.errors()[0]
            raise Invalid(
                phrase("flows.python_bad_argument", where=".".join(map(str, first["loc"])), problem=first["msg"])
            ) from None
        except Exception as error:
            logger.exception("The Python function %s failed.", tool.name)
            raise Invalid(phrase("flows.python_raised", tool=tool.name, exception=type(error).__name__)) from None
        return Outcome("ok", checked(quote_long_integers(to_jsonable_python(result))))

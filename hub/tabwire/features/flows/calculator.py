"""Exact arithmetic as a tool: `calculator:calculate`. It works in fractions, so 19.99 * 100 is 1999."""

import ast
import math
import operator
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.tools.tool import Invocation, Outcome, Tool, Toolset
from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.schema import compile_schema
from tabwire.values import JsonObject
from tabwire.workers.pool import Workers

_DIGITS = 300
_MOST_BITS = 10_000
_QUICK_CHARS = 100
"""An expression this short takes about a millisecond at worst. A longer one runs in the worker pool."""
_ROUGH = Context(prec=40)
_SYNTAX = "Use numbers with no separators, + - * / // % ^ and brackets, and abs, min, max, round, floor, ceil and sqrt."


def _round(number: Fraction, places: Fraction = Fraction(0)) -> Fraction:
    """Halves go away from zero, as on an invoice."""
    scale = Fraction(10) ** max(-_DIGITS, min(int(places), _DIGITS))
    return math.floor(abs(number) * scale + Fraction(1, 2)) / scale * (1 if number >= 0 else -1)


_OPERATIONS: dict[object, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    "abs": abs,
    "min": min,
    "max": max,
    "round": _round,
    "floor": math.floor,
    "ceil": math.ceil,
}


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _decimal(number: Fraction, context: Context) -> Decimal:
    return context.divide(number.numerator, number.denominator)


class _Calculation:
    def __init__(self, text: str) -> None:
        self.text = " ".join(text.replace("^", "**").replace("×", "*").replace("÷", "/").replace("−", "-").split())
        self._source = self.text.encode(errors="replace")  # One line, in which a node's offsets count bytes.
        self.exact = True

    def value(self, node: ast.expr) -> Fraction:
        number = Fraction(self._work_out(node))
        if _bits(number) > _MOST_BITS:
            raise OverflowError
        return number

    def _work_out(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float()):
                written = Decimal(self._source[node.col_offset : node.end_col_offset].decode())  # Not the float.
                if abs(written.adjusted()) > _DIGITS:
                    raise OverflowError
                return written
            case ast.BinOp(op=ast.Pow()):
                return self._power(self.value(node.left), self.value(node.right))
            case ast.BinOp():
                return _OPERATIONS[type(node.op)](self.value(node.left), self.value(node.right))
            case ast.UnaryOp():
                return _OPERATIONS[type(node.op)](self.value(node.operand))
            case ast.Call(func=ast.Name(id="sqrt"), args=[argument], keywords=[]):
                return self._power(self.value(argument), Fraction(1, 2))
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                return _OPERATIONS[name](*map(self.value, node.args))
        raise SyntaxError

    def _power(self, base: Fraction, exponent: Fraction) -> Fraction:
        if abs(exponent) * (_bits(base) - 1) > _MOST_BITS or abs(exponent) > _MOST_BITS:
            raise OverflowError
        if exponent.denominator == 1:
            return base**exponent.numerator
        if base < 0:
            raise Invalid(phrase("flows.negative_root"))
        result = Fraction(_ROUGH.power(_decimal(base, _ROUGH), _decimal(exponent, _ROUGH)))
        self.exact &= exponent == Fraction(1, 2) and result**2 == base
        return result


def calculate(expression: str) -> JsonObject:
    """`text` has every digit if `exact`, and `value` is the nearest JSON number."""
    calculation = _Calculation(expression)
    try:
        number = calculation.value(ast.parse(calculation.text, mode="eval").body)
        value = int(number) if number.denominator == 1 and abs(number) < 2**63 else float(number)
    except ZeroDivisionError:
        raise Invalid(phrase("flows.division_by_zero")) from None
    except (OverflowError, RecursionError, MemoryError):
        raise Invalid(phrase("flows.number_too_large", digits=_DIGITS)) from None
    except (SyntaxError, KeyError, TypeError, ValueError, ArithmeticError):
        raise Invalid(phrase("flows.not_arithmetic", syntax=_SYNTAX)) from None
    full = _decimal(number, Context(prec=_DIGITS + 10))
    exact = calculation.exact and Fraction(full) == number
    return {"value": value, "text": f"{full if exact else _decimal(number, Context(prec=30)):f}", "exact": exact}


CALCULATE = Tool(
    "calculator:calculate",
    "calculate",
    phrase("flows.calculator_title"),
    f"Work out an arithmetic expression exactly. {_SYNTAX}",
    compile_schema(
        {
            "type": "object",
            "properties": {"expression": {"type": "string", "maxLength": 2000}},
            "required": ["expression"],
        }
    ),
    phrase("title.built_in"),
    read_only=True,
    approval=False,
)


class Calculator(Toolset):
    kind = "calculator"
    ref_form = CALCULATE.ref.partition(":")[2]

    def __init__(self, workers: Workers) -> None:
        self._workers = workers

    async def tools(self, person: Person) -> list[Tool]:
        return [CALCULATE]

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        return CALCULATE if binding.tool == CALCULATE.ref else None

    async def execute(self, invocation: Invocation) -> Outcome:
        expression: str = invocation.arguments["expression"]
        if len(expression) <= _QUICK_CHARS:
            return Outcome("ok", calculate(expression))
        return Outcome("ok", await self._workers.in_thread(invocation.run.person, lambda: calculate(expression)))

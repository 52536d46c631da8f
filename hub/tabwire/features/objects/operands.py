"""What a template calculates with or compares, since it takes "10" * 2 for "1010" and any text for more than 100."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2.nodes import Node

NUMBER = ()
"""In place of a path: the operand is a number, or the operator takes only numbers."""
Operand = tuple[str, ...]
"""A variable, and then each property."""

_OPERATOR = re.compile(r"[-+*/<>]|[=!]=")


@lru_cache(maxsize=4_096)
def operand_pairs(template: str) -> tuple[tuple[Operand, Operand], ...]:
    """Each variable or property, with an operand beside it that must be of the same kind."""
    if not _OPERATOR.search(template):
        return ()
    from jinja2 import Environment, TemplateSyntaxError, nodes

    try:
        tree = Environment().parse(template)
    except (TemplateSyntaxError, RecursionError):
        return ()
    local = {each.name for each in tree.find_all(nodes.Name) if each.ctx != "load"}

    def operand(node: "Node") -> Operand | None:
        match node:
            case nodes.Const(value=value) if type(value) in (int, float):
                return NUMBER
            case nodes.Name(name=name) if name not in local:
                return (name,)
            case nodes.Getattr(node=owner, attr=name) if path := operand(owner):
                return (*path, name)
        return None

    pairs: list[tuple[Operand | None, Operand | None]] = []
    for sum in tree.find_all(nodes.Add):
        pairs.append((operand(sum.left), operand(sum.right)))
    for each in tree.find_all((nodes.Sub, nodes.Mul, nodes.Div, nodes.FloorDiv, nodes.Pow)):
        pairs += [(operand(each.left), NUMBER), (operand(each.right), NUMBER)]
    for test in tree.find_all(nodes.Compare):
        if not any(each.op in ("in", "notin") for each in test.ops):
            pairs += pairwise(map(operand, [test.expr, *(each.expr for each in test.ops)]))
    both_ways = [*pairs, *((other, one) for one, other in pairs)]
    return tuple(dict.fromkeys((one, other) for one, other in both_ways if one and other is not None))

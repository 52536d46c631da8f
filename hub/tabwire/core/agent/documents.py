"""What tool retrieval reads of an offered tool."""

from tabwire.core.tools.tool import Bound
from tabwire.search import ToolText


def document_of(bound: Bound) -> ToolText:
    return ToolText(bound.alias, bound.description, bound.schema.raw, bound.tool.questions)

"""A case's result, and the JUnit report of a suite."""

import re
from collections.abc import Sequence
from typing import Literal
from xml.etree import ElementTree

from pydantic import BaseModel

from tabwire.values import Json, JsonObject, dumps

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class MadeCall(BaseModel):
    name: str
    arguments: JsonObject
    """The model's own, without the bot's overrides."""
    result: Json = None
    problem: str | None = None
    """Why the hub refused it, or how it failed in the page."""

    def __str__(self) -> str:
        return f"{self.name}({dumps(self.arguments)[:300]})"


class CaseResult(BaseModel):
    name: str
    status: Literal["passed", "failed", "error"]
    """`error` means that the case could not be judged, as when the model was not reached."""
    reason: str | None = None
    calls: list[MadeCall] = []
    reply: str = ""
    seconds: float = 0


def junit(suite: str, results: Sequence[CaseResult]) -> bytes:
    root = ElementTree.Element("testsuites")
    counts = {
        "tests": len(results),
        "failures": sum(result.status == "failed" for result in results),
        "errors": sum(result.status == "error" for result in results),
        "time": round(sum(result.seconds for result in results), 3),
    }
    group = ElementTree.SubElement(root, "testsuite", {name: str(count) for name, count in counts.items()}, name=suite)
    for result in results:
        case = ElementTree.SubElement(group, "testcase", name=result.name, classname=suite, time=str(result.seconds))
        if result.status != "passed":
            tag = "failure" if result.status == "failed" else "error"
            detail = ElementTree.SubElement(case, tag, message=result.reason or "")
            detail.text = "\n".join([*map(str, result.calls), result.reply]).strip()
    return _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode")).encode()

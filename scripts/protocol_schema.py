"""Print the wire protocol as one JSON Schema, as a page sees it. client-js/generate.mjs makes TypeScript of it."""

import json
from typing import Any

from pydantic import TypeAdapter, create_model

from tabwire.protocol import events, frames, requests, results, shapes, undo

UNIONS = {
    "ClientFrame": frames.ClientFrame,
    "HubFrame": frames.HubFrame,
    "RequestBody": requests.RequestBody,
    "Event": events.Event,
    "Interrupt": shapes.Interrupt,
    "RichResult": results.RichResult,
}
NULL = {"type": "null"}


def on_the_wire(shape: dict[str, Any], *, written_by_page: bool) -> None:
    """A page may leave out what has a default. The hub leaves out only what is None."""
    required = set(shape.get("required", []))
    for name, field in shape["properties"].items():
        field.pop("title", None)
        field.pop("minItems", None)
        if NULL in field.get("anyOf", []):
            field["anyOf"].remove(NULL)
        default = field.pop("default", None)
        if "const" in field or (default is not None and not written_by_page):
            required.add(name)
        if not field.keys() - {"description"}:
            field["tsType"] = "unknown"
    shape["required"] = sorted(required)


def protocol() -> dict[str, Any]:
    fields: dict[str, Any] = {
        body.model_fields["type"].default: (reply, ...) for body, reply in requests.REPLIES.items()
    }
    replies = create_model("Replies", __doc__="The result of each request, by its type.", **fields)
    written = {"Declaration", *TypeAdapter(frames.ClientFrame).json_schema()["$defs"]}
    definitions: dict[str, Any] = {}
    unions: dict[str, Any] = {}
    for name, union in UNIONS.items():
        schema = TypeAdapter(union).json_schema()
        definitions |= schema["$defs"]
        unions[name] = schema["oneOf"]
    schema = replies.model_json_schema()
    definitions |= schema.pop("$defs") | {"Replies": schema}
    # These travel as an invoke's arguments and a result's value.
    definitions |= {shape.__name__: shape.model_json_schema() for shape in (undo.UndoTerms, undo.Touched)}
    # Pydantic writes out a shape whose validation is skipped.
    definitions["Declare"]["properties"]["commands"]["items"] = {"$ref": "#/$defs/Declaration"}
    named = {json.dumps(members): {"$ref": f"#/$defs/{name}"} for name, members in unions.items()}
    for name, shape in definitions.items():
        on_the_wire(shape, written_by_page=name in written)
    # A union that stands inside a shape goes by its name.
    definitions = json.loads(
        json.dumps(definitions), object_hook=lambda part: named.get(json.dumps(part.get("oneOf")), part)
    )
    return {
        "schema": {"$defs": definitions | {name: {"oneOf": members} for name, members in unions.items()}},
        "constants": {"VERSION": frames.VERSION, "CloseCode": {code.name: code.value for code in frames.CloseCode}},
    }


if __name__ == "__main__":
    print(json.dumps(protocol()))

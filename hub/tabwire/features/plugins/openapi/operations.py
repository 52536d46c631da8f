"""One OpenAPI operation as a plugin's method."""

import re
import unicodedata
from collections.abc import Iterator

from tabwire.errors import Invalid
from tabwire.features.plugins.openapi.schemas import References
from tabwire.features.plugins.plugin_spec import PluginMethod
from tabwire.files.markup import from_html
from tabwire.messages import phrase
from tabwire.values import Json, JsonObject, dumps

_FORM = "application/x-www-form-urlencoded"
_SEPARATORS = {"csv": ",", "ssv": " ", "tsv": "\t", "pipes": "|", "spaceDelimited": " ", "pipeDelimited": "|"}
_IGNORED_HEADERS = {"accept", "content-type", "authorization", "idempotency-key"}
_TYPES = ("string", "integer", "number", "boolean", "array", "object")
_LARGEST_SAMPLE = 20_000


def identifier(text: str, filler: str) -> str:
    text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", text).lower())
    return "_".join(words if words and words[0][0].isalpha() else [filler, *words])[:58]


def _prose(written: Json) -> str:
    """A description is Markdown, in which a paragraph may be HTML. Elsewhere, `<id>` is more likely a placeholder."""
    text = str(written or "").strip()
    return from_html(text).text if text.startswith("<p>") else text


class Operation:
    def __init__(self, document: JsonObject, path: str, verb: str, item: JsonObject) -> None:
        self._references = References(document)
        self._swagger = "swagger" in document
        self._path, self._verb, self._own = path, verb, item[verb]
        self._consumes = self._own.get("consumes") or document.get("consumes") or []
        declared = map(self._references.follow, [*(item.get("parameters") or []), *(self._own.get("parameters") or [])])
        self._declared = list({(each["in"], each["name"]): each for each in declared}.values())
        self._encoding = "json"

    def method(self, base: str, credentials: set[tuple[str, str]]) -> PluginMethod:
        """`credentials` are the places and names that keys are sent under, which are no parameters."""
        parameters: dict[str, JsonObject] = {}
        for parameter in [*self._outside_body(), *self._in_body()]:
            name, place = parameter["name"], parameter["place"]
            if (place, name.lower()) in credentials or (place == "header" and name.lower() in _IGNORED_HEADERS):
                continue
            if name in parameters:
                parameter |= {"name": f"{place}_{name}", "sent_as": name}
            parameters[parameter["name"]] = parameter
        about = (_prose(self._own.get(key)) for key in ("summary", "description"))
        return PluginMethod.model_validate(
            {
                "name": identifier(str(self._own.get("operationId") or f"{self._verb} {self._path}"), self._verb),
                "description": "\n\n".join(dict.fromkeys(filter(None, about)))[:20_000],
                "http_method": self._verb.upper(),
                "endpoint": base.rstrip("/") + self._path,
                "parameters": list(parameters.values()),
                "encoding": self._encoding,
                "sample": self._sample(),
            }
        )

    def _outside_body(self) -> Iterator[JsonObject]:
        for declared in self._declared:
            place = {"formData": "body"}.get(declared["in"], declared["in"])
            required = declared.get("required") is True or place == "path"
            if declared["in"] == "body":
                continue
            if place not in ("path", "query", "header", "body", "cookie"):
                raise Invalid(phrase("plugins.openapi_parameter_place", name=declared["name"], place=place))
            schema = self._references.schema(declared if self._swagger else declared.get("schema", {}))
            style = declared.get("style", "form" if place == "query" else "simple")
            if place == "cookie" or schema.get("format") == "binary" or style in ("label", "matrix"):
                if required:
                    raise Invalid(phrase("plugins.openapi_parameter_style", name=declared["name"]))
                continue
            if declared["in"] == "formData":
                self._encoding = self._encoding_among([each for each in self._consumes if "form" in each] or [_FORM])
            if "content" in declared:
                schema = {"type": "string", "description": "JSON text."}
            explodes = declared.get("explode", style == "form")
            if place == "query" and style == "form" and explodes and "properties" in schema:
                yield from _each_property(schema, "query", required)
                continue
            parameter = _parameter(str(declared["name"]), schema, place, required, declared.get("description"))
            if style == "deepObject":
                parameter["indexed"] = True
            elif parameter["type"] == "array" and self._swagger:
                parameter["separator"] = _SEPARATORS.get(declared.get("collectionFormat", "csv"))
            elif parameter["type"] == "array" and not explodes:
                parameter["separator"] = _SEPARATORS.get(style, ",")
            yield parameter

    def _in_body(self) -> Iterator[JsonObject]:
        if self._swagger:
            body: JsonObject = next((declared for declared in self._declared if declared["in"] == "body"), {})
            content = dict.fromkeys(self._consumes or ["application/json"], body) if body else {}
        else:
            body = self._references.follow(self._own.get("requestBody") or {})
            content = body.get("content") or {}
        if not content or (self._verb == "get" and body.get("required") is not True):
            return
        self._encoding = self._encoding_among(list(content))
        chosen = next(part for media, part in content.items() if _encoding_of(media) == self._encoding)
        schema = self._references.schema((chosen or {}).get("schema", {}))
        styles = {name: each.get("style") for name, each in ((chosen or {}).get("encoding") or {}).items()}
        deep = {name for name, style in styles.items() if style == "deepObject" and self._encoding == "form"}
        if "anyOf" not in schema and (schema.get("properties") or schema.get("additionalProperties") is False):
            for parameter in _each_property(schema, "body", required=True):
                yield parameter | {"indexed": parameter["name"] in deep}
        else:
            whole = _parameter("body", schema, "whole_body", body.get("required") is True, body.get("description"))
            yield whole | {"indexed": bool(deep)}

    def _encoding_among(self, media_types: list[str]) -> str:
        for encoding in ("json", "form"):
            if encoding in map(_encoding_of, media_types):
                return encoding
        raise Invalid(phrase("plugins.openapi_body_type", media_type=media_types[0]))

    def _sample(self) -> Json:
        """The example response. If it cannot be read, the method is still imported, without a sample."""
        follow = self._references.follow
        try:
            response = follow(next(part for status, part in self._own["responses"].items() if status.startswith("2")))
            if self._swagger:
                sample = (response.get("examples") or {}).get("application/json")
            else:
                response = next(part for media, part in response["content"].items() if _encoding_of(media) == "json")
                named = [follow(each).get("value") for each in (response.get("examples") or {}).values()]
                sample = next(iter(named), response.get("example"))
            sample = follow(response["schema"]).get("example") if sample is None else sample
        except (Invalid, StopIteration, LookupError, AttributeError, TypeError):
            return None
        return sample if len(dumps(sample)) <= _LARGEST_SAMPLE else None


def _encoding_of(media_type: str) -> str | None:
    bare = media_type.partition(";")[0].strip().lower()
    return "json" if bare.endswith("json") or bare == "*/*" else "form" if bare == _FORM else None


def _each_property(schema: JsonObject, place: str, required: bool) -> Iterator[JsonObject]:
    for name, part in schema.get("properties", {}).items():
        yield _parameter(name, part, place, required and name in schema.get("required", ()), None)


def _parameter(name: str, schema: JsonObject, place: str, required: bool, description: Json) -> JsonObject:
    """What the Studio's form can show becomes a field of its own, and the rest stays JSON Schema."""
    rest = dict(schema)
    about = str(rest.pop("description", None) or "")
    kinds = rest.get("type")
    kind = next((each for each in (kinds if isinstance(kinds, list) else [kinds]) if each in _TYPES), "any")
    if kinds == kind:
        del rest["type"]
    if kind == "array":
        rest.setdefault("items", {})
    plain = kind in ("string", "integer", "number") and all(type(c) in (str, int, float) for c in rest.get("enum", ()))
    return {
        "name": name,
        "type": kind,
        "description": _prose(description or about)[:5_000],
        "required": required,
        "choices": rest.pop("enum", []) if plain else [],
        "place": place,
        "constraints": rest,
    }

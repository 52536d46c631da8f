"""The catalogs of the hub's messages, against the source that uses them and against their translations."""

import ast
import json
import pickle
import string
import tomllib
from pathlib import Path

import pytest

import tabwire
from tabwire.core.apps.page_messages import fixed_messages, with_key
from tabwire.errors import Invalid, ModelError
from tabwire.features.channels.spec import Texts
from tabwire.features.channels.translations import translations_for
from tabwire.messages import phrase, received
from tabwire.protocol.shapes import Call
from tests.manual import ROOT

PACKAGE = Path(tabwire.__file__).parent
SOURCES = {path.relative_to(PACKAGE): ast.parse(path.read_text()) for path in sorted(PACKAGE.rglob("*.py"))}
CATALOGS = {path.parent: tomllib.loads(path.read_text()) for path in PACKAGE.rglob("messages.toml")}
ENGLISH = {key: text for catalog in CATALOGS.values() for texts in catalog.values() for key, text in texts.items()}
FOR_END_USERS = {key for catalog in CATALOGS.values() for key in catalog.get("end_users", {})}
LANGUAGES = {
    path.stem: json.loads(path.read_text())["hub"] for path in sorted(ROOT.glob("client-js/src/i18n/languages/*.json"))
}


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def nodes(kind, tree):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def placeholders(text):
    return {name for _, name, _, _ in string.Formatter().parse(text) if name}


def alternatives(node):
    """The expressions that one with `if` or `or` may come to."""
    if isinstance(node, ast.IfExp):
        return alternatives(node.body) + alternatives(node.orelse)
    return [each for part in node.values for each in alternatives(part)] if isinstance(node, ast.BoolOp) else [node]


USES = [
    (f"{path}:{call.lineno}", getattr(key, "value", None), {each.arg for each in call.keywords})
    for path, tree in SOURCES.items()
    for call in nodes(ast.Call, tree)
    if name_of(call.func) == "phrase"
    for key in alternatives(call.args[0])
]


def test_each_phrase_names_a_known_key_and_gives_exactly_its_values():
    assert [(place, key) for place, key, _ in USES if key not in ENGLISH] == []
    assert [(place, key) for place, key, values in USES if values != placeholders(ENGLISH[key])] == []


def test_each_entry_is_used():
    assert ENGLISH.keys() - {key for _, key, _ in USES} == set()


def test_each_entry_is_in_the_catalog_where_it_is_looked_for():
    for folder, catalog in CATALOGS.items():
        assert catalog.keys() <= {"end_users", "developers"}
        for key in (key for texts in catalog.values() for key in texts):
            feature = PACKAGE / "features" / key.partition(".")[0]
            assert folder == (feature if feature.exists() else PACKAGE), key


def error_classes():
    classes, names = [each for tree in SOURCES.values() for each in nodes(ast.ClassDef, tree)], {"TabwireError"}
    while more := {each.name for each in classes if names & set(map(name_of, each.bases))} - names:
        names |= more
    return names


def is_written_text(node):
    if isinstance(node, ast.Call):
        return name_of(node.func) in {"format", "join", "strip"}
    return isinstance(node, ast.JoinedStr | ast.BinOp) or (isinstance(node, ast.Constant) and bool(node.value))


def is_bare_text(node, scope, module):
    """Whether the expression is, or is a variable that holds, text that was written or put together in the source."""
    for each in alternatives(node):
        if isinstance(each, ast.Subscript):
            each = each.value
        if isinstance(each, ast.Name):
            assignments = [*nodes(ast.Assign, scope), *(one for one in module.body if isinstance(one, ast.Assign))]
            values = [one.value for one in assignments if each.id in map(name_of, one.targets)]
            if any(is_bare_text(value, ast.Module([], []), ast.Module([], [])) for value in values):
                return True
        elif isinstance(each, ast.Dict):
            return any(is_bare_text(value, scope, module) for value in each.values)
        elif is_written_text(each):
            return True
    return False


def test_no_error_is_raised_with_bare_text():
    errors, bare = error_classes(), set()
    for path, module in SOURCES.items():
        classes = [each for each in nodes(ast.ClassDef, module) if each.name in errors]
        inside_errors = {call for each in classes for call in nodes(ast.Call, each)}
        for function in nodes(ast.FunctionDef | ast.AsyncFunctionDef, module):
            for call in nodes(ast.Call, function):
                name = name_of(call.func)
                makes_error = name in errors or (name == "__init__" and call in inside_errors)
                if makes_error and call.args and is_bare_text(call.args[0], function, module):
                    bare.add(f"{path}:{call.lineno}")
    assert sorted(bare) == [], "Add the text to messages.toml, and raise it with phrase()."


def test_an_error_keeps_its_key_and_values_from_a_worker_and_across_the_wire():
    cause = Invalid(phrase("limit.message_length", most=10_000, length=12_345))
    error = pickle.loads(pickle.dumps(ModelError(phrase("chat.answer_failed", error=cause))))
    text = "A message may have 10,000 characters. This has 12,345."
    inner = {"key": "limit.message_length", "values": {"most": 10_000, "length": 12_345}, "text": text}
    sent = json.loads(json.dumps(error.on_wire()))
    assert sent == {
        "code": "model",
        "message": f"This answer failed. {text}",
        "key": "chat.answer_failed",
        "values": {"error": inner},
    }
    assert ModelError(received(sent["message"], sent)).values["error"].values == cause.values


def test_an_applications_own_error_needs_no_key():
    assert Invalid("No such order.").on_wire() == {"code": "invalid", "message": "No such order."}


def test_a_key_survives_the_store_but_never_outlives_its_text():
    message, handles = phrase("call.wrote_instead", text="secret"), {"h": phrase("size.items", count=2)}
    call = Call(
        id="c", run="r", batch="b", tool="t", name="n", title="T", status="ok", message=message, handles=handles
    )
    stored = Call(**json.loads(json.dumps(call.on_wire())))
    stored = stored.model_copy(update={"handles": stored.handles | {"i": "plain"}})
    assert stored.message_phrase.values == {"text": "secret"}
    assert {name: each.key for name, each in stored.handles_phrase.items()} == {"h": "size.items"}
    for hidden in (None, "The person wrote instead: (hidden)"):
        assert "secret" not in json.dumps(stored.model_copy(update={"message": hidden}).on_wire())


@pytest.mark.parametrize("language", ["ar", "de", "es", "fr", "it", "ja", "ko", "nl", "pt", "zh"])
def test_each_message_for_end_users_is_translated(language):
    translations = LANGUAGES[language]
    assert translations.keys() == FOR_END_USERS
    for key, text in translations.items():
        assert text.strip() not in ("", ENGLISH[key]), key
        # A translation may leave out what only an operator could use, if all languages do.
        assert placeholders(text) == placeholders(LANGUAGES["de"][key]) <= placeholders(ENGLISH[key]), key


@pytest.mark.parametrize("language", LANGUAGES)
def test_channels_have_each_text_and_word_cards_as_the_chat_does(language):
    translations = translations_for(language)
    texts = Texts(**translations.texts)
    assert [name for name, english in Texts() if getattr(texts, name) == english] == []
    assert translations.phrases.items() <= LANGUAGES[language].items()
    assert {key for key in FOR_END_USERS if key.startswith(("change.", "size."))} <= translations.phrases.keys()


def test_what_the_sdk_says_of_a_call_gets_a_key():
    source = "".join((ROOT / f"client-js/src/app/{name}.ts").read_text() for name in ("runner", "undoing"))
    for message in fixed_messages():
        assert all(part in source for part in message.removesuffix(".").split(" left ")), message
        assert with_key(f"{message[:1]}{message[1:]}").key == message.key
    assert "`The app no longer offers ${" in source
    assert with_key("The app no longer offers add.").values == {"command": "add"}
    assert "`It took over ${" in source
    assert with_key("It took over 500 ms.").values == {"milliseconds": 500}
    assert type(with_key("No such invoice.")) is str


def test_rest_and_sockets_give_the_key_beside_the_code_and_the_text(hub, tab):
    message, values = 'There is no bot named "nobody".', {"kind": "bot", "name": "nobody"}
    expected = {"code": "not_found", "message": message, "key": "definition.not_found", "values": values}
    assert hub.api.get("/definitions/bot/nobody").json() == expected
    tab.send(type="request", ref=999, body={"type": "open", "bot": "nobody"})
    assert tab.wait("reply", ref=999)["error"] == expected

"""Definition files as people save them, and as they get them wrong."""

import io
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabwire.core.definitions.files import read_definitions, read_sources, unpacked
from tabwire.core.definitions.yaml_text import _read_in_full, read_yaml
from tabwire.core.definitions.yaml_writing import write_in_full, write_yaml
from tabwire.errors import Invalid, TabwireError
from tests.hubs import KINDS

BOT = """kind: bot
name: guide
title: Café guide
language: no
instructions: |
  Be brief.
  Be kind.
bindings:
  - tool: command:map/draw
    parameters:
      day: { preset: 2026-01-02 }
"""
BOMB = "a0: &a0 [lol, lol]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


def read(content):
    return [filed.definition for filed in read_sources(KINDS, [("bot.yaml", content)])]


@pytest.mark.parametrize(
    "content",
    [
        BOT.encode(),
        BOT.encode("utf-8-sig"),
        BOT.encode("utf-16"),
        BOT.replace("\n", "\r\n").encode(),
        f"---\n{BOT}\n---\n# Nothing more.\n".encode(),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "document marks"],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    [bot] = read(content)
    assert (bot.title, bot.language, bot.instructions) == ("Café guide", "no", "Be brief.\nBe kind.\n")
    assert bot.bindings[0].parameters["day"].preset == "2026-01-02"


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (BOT.replace("language", "langauge"), "line 4: langauge: there is no such field"),
        (BOT.replace("preset", "presett"), "line 11: bindings.0.parameters.day.presett: there is no such field"),
        (BOT.replace("Café guide", "2026"), "line 3: title: this must be text. Put it in quotes"),
        (BOT.replace("Café guide", "{{ title }}"), "line 3: a key must be text"),
        (BOT.replace("kind: bot", "kind: Bots"), 'line 1: kind: there is no such kind. Did you mean "bot"'),
        (BOT.replace("name: guide\n", ""), "line 1: name: this field is required"),
        (BOT.replace("  - tool", "\t- tool"), "line 9: .* Indent with spaces"),
        (BOT + "title: Again\n", 'line 12: "title" is given twice'),
        (BOT + "---\n" + BOT, 'line 14: name: the bot "guide" is defined in bot.yaml, line 1 too'),
        (BOT.replace("2026-01-02", ".nan"), "line 11: .* Put it in quotes"),
        (BOT.replace("2026-01-02", "9" * 5000), "line 11: .* Put it in quotes"),
        (BOT.replace("2026-01-02", "!!python/name:os.system ''"), "line 11: "),
        (BOT.encode("cp1252"), "line 3: it is not UTF-8"),
        (BOT.replace("kind: ", "kind:\xa0"), "line 2: .* no-break space"),
        (f"```yaml\n{BOT}```", "line 1: .* Markdown fence"),
        ("\n", "the file is empty"),
        ("- a list", "line 1: a definition is a mapping"),
        (BOMB, "aliases"),
        ("a: &a [*a]", "refer to themselves"),
        ("a: " + "[" * 5000, "nested more than 64"),
        ("#" * 3_000_000, "may hold 2 MiB"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_its_name_line_and_cause(content, told):
    with pytest.raises(Invalid, match=f"^bot.yaml.*{told}"):
        read(content.encode() if isinstance(content, str) else content)


def test_aliases_and_merges_of_an_ordinary_size_work():
    text = "name: a\nbindings:\n  - &first { tool: 'x:y', alias: one, approval: false }\n  - { <<: *first, alias: two }"
    [bot] = read(text.encode())
    assert [(binding.alias, binding.approval) for binding in bot.bindings] == [("one", False), ("two", False)]


def test_a_folder_is_read_without_what_other_tools_leave_in_it(tmp_path):
    for name, text in {"bots/GUIDE.YML": BOT, "bots/._guide.yaml": "\0", ".github/ci.yml": "on: push"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert [bot.name for bot in read_definitions(KINDS, [tmp_path])] == ["guide"]


def test_a_zip_that_unpacks_to_too_much_is_refused():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("big.yaml", "#" * 5_000_000)
    with pytest.raises(Invalid, match=r"all.zip/big.yaml: a file may hold 2 MiB"):
        read_sources(KINDS, unpacked("all.zip", buffer.getvalue()))


TEXTS = st.text() | st.text(" \n\t#:-'\"a1") | st.sampled_from(["no", "1e3", "0o7", "null", "<<", "=", "1_0", "1:30"])
NUMBERS = st.integers(-(2**63), 2**63) | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS,
    lambda parts: st.lists(parts) | st.dictionaries(TEXTS, parts),
    max_leaves=8,
)


@given(VALUES)
def test_any_value_comes_back_as_it_was_written(value):
    assert read_yaml("", write_yaml({"value": value}).encode())[0].value == {"value": value}


def test_what_is_written_is_laid_out_as_the_library_would():
    items = [{"a": "Rye, bread (big).", "b": [True, 1, 1.0, None]}, "One 🥐\n\n  two\n", {}, {"a b?": {"c": []}}]
    value = {"tool": "action:restock", "items": items, "text": "No", "code": "007"}
    assert write_yaml(value) == write_in_full(value)


PIECES = [
    *"ab1:-?,[]{}#'\"|>~ .\\\n\r",
    ": ",
    "- ",
    "\n  ",
    "a: ",
    "no",
    "True",
    "0o7",
    "1e3",
    "1_0",
    "---\n",
    "é",
    "<<",
]


@settings(max_examples=400)
@given(
    st.sampled_from(["{}", "k: {}", "k: [{}]", "k: {{{}}}", "k: |\n  {}"]),
    st.lists(st.sampled_from(PIECES), max_size=7),
)
def test_the_quick_parser_reads_nothing_otherwise_than_the_full_one(frame, pieces):
    content = frame.format("".join(pieces)).encode()
    with suppress(TabwireError):
        in_full = [value for value, _ in _read_in_full("a.yaml", content) if value is not None]
        assert repr([each.value for each in read_yaml("a.yaml", content)]) == repr(in_full)

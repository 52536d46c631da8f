"""Export and import, between real hubs."""

import base64
import io
import json
import re
import zipfile
from pathlib import Path

import jsonschema_rs
import pytest
from click.testing import CliRunner

from tabwire.cli import main
from tabwire.core.definitions.base import Fault
from tabwire.core.definitions.files import editor_schema, read_definitions
from tabwire.core.definitions.yaml_text import read_yaml
from tests import manual
from tests.hubs import KINDS

DEMO = Path(__file__).parents[3] / "demo-apps/bots"
FILES = {
    "live.yaml": "name: live\ninstructions: |\n  One.\n  Two.\n",
    "edited.yaml": "name: edited\ntitle: Published\n---\nname: edited\ndraft: true\ntitle: Not yet\n",
    "new.yaml": "name: new\ndraft: true\n",
    "capital.yaml": "name: Live\n",
    "suite.yaml": "kind: suite\nname: live\ncases: [{messages: [{role: user, content: Hi}], expectedCall: null}]",
}


@pytest.fixture
def tabwire(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("source").mkdir()
    for name, text in FILES.items():
        Path("source", name).write_text(text)
    return lambda *arguments, data="data": CliRunner().invoke(main, [*arguments, "--data", data])


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in Path(folder).rglob("*.yaml")}


def upload(hub, files, **more):
    listed = [{"name": name, "content": base64.b64encode(content).decode()} for name, content in files.items()]
    return hub.api.post("/import", json={"files": listed, **more})


def test_drafts_and_published_versions_survive_the_round_trip(tabwire, start_hub):
    assert tabwire("import", "source").exit_code == tabwire("export", "one").exit_code == 0
    assert tabwire("import", "one", data="other").exit_code == tabwire("export", "two", data="other").exit_code == 0
    assert tree("one") == tree("two")
    assert len({name.lower() for name in tree("one")}) == 6
    assert any("instructions: |\n  One.\n  Two.\n" in text for text in tree("one").values())
    library = start_hub(data=Path("other")).inner.library
    edited = library.entry("bot", "edited")
    assert (edited.published.title, edited.version, edited.draft.title) == ("Published", 1, "Not yet")
    assert library.entry("bot", "new").published is None
    for name, text in tree("one").items():
        schema = Path("one", name).parent / re.search(r"\$schema=(.+)", text)[1]
        jsonschema_rs.validate(json.loads(schema.read_text()), read_yaml(name, text.encode())[0].value)


def test_the_demos_definitions_come_back_equal_and_fit_their_schemas(tabwire):
    assert tabwire("import", str(DEMO)).exit_code == tabwire("export", "out").exit_code == 0
    before, after = ({(d.kind, d.name): d for d in read_definitions(KINDS, [folder])} for folder in (DEMO, Path("out")))
    assert before == after
    for name, text in tree("out").items():
        body = read_yaml(name, text.encode())[0].value
        jsonschema_rs.validate(editor_schema(KINDS[body["kind"]]), body)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_has_a_schema_that_catches_a_misspelt_field(kind):
    errors = jsonschema_rs.validator_for(editor_schema(KINDS[kind])).iter_errors(
        {"kind": kind, "name": "a", "titel": "A"}
    )
    assert any("titel" in error.message for error in errors)


def test_one_bad_file_stops_the_whole_import(tabwire):
    Path("source/zz.yaml").write_text("name: last\nretention: soon\n")
    refused = tabwire("import", "source")
    assert refused.exit_code == 1
    assert re.search(r'zz.yaml, line 2: retention: "soon" is not a duration', refused.stderr)
    assert "Exported 0 definitions" in tabwire("export", "out").stdout


def test_exporting_again_keeps_comments_and_removes_only_a_draft_that_is_no_more(tabwire):
    tabwire("import", "source")
    tabwire("export", "out")
    with Path("out/suites/live.yaml").open("a") as file:
        file.write("# Mine.\n")
    Path("out/bots/other.yaml").write_text("name: other\n")
    Path("source/new.yaml").write_text("name: new\n")
    tabwire("import", "source")
    assert "other.yaml is not in this hub" in tabwire("export", "out").stderr
    assert tree("out")["suites/live.yaml"].endswith("# Mine.\n")
    assert {"bots/other.yaml", "bots/new.yaml", "bots/new.draft.yaml"} & set(tree("out")) == {
        "bots/other.yaml",
        "bots/new.yaml",
    }


def test_a_fault_between_definitions_has_its_line_and_stores_nothing(hub):
    def check(definition, lookup):
        return [] if lookup("bot", definition.title or definition.name) else [Fault(path=["title"], message="Absent.")]

    hub.inner.parts.definition_checks.append(check)
    files = {"a.yaml": b"name: a\ntitle: b\n", "c.yaml": b"name: c\n"}
    assert upload(hub, files).json()["message"] == "a.yaml, line 2: title: Absent."
    assert hub.inner.library.entries() == []
    assert upload(hub, files | {"b.yaml": b"name: b\n"}).status_code == 200


def test_the_zip_imports_elsewhere_and_holds_no_secret(start_hub, tmp_path):
    hub, other = start_hub(load=[{"name": "guide"}]), start_hub(data=tmp_path / "other")
    assert hub.api.put("/secrets/crm", json={"value": "hunter2-hunter2"}).is_success
    exported = hub.api.get("/export").content
    with zipfile.ZipFile(io.BytesIO(exported)) as archive:
        assert not any(b"hunter2" in archive.read(name) for name in archive.namelist())
    assert upload(other, {"all.zip": exported}, dry_run=True).json()[0]["change"] == "new"
    assert other.inner.library.entries() == []
    upload(other, {"all.zip": exported})
    assert other.inner.library.entry("bot", "guide").version == 1
    script = hub.client(hub.token())
    assert script.get("/export").status_code == script.post("/import", json={"files": []}).status_code == 403


def test_an_unchanged_file_leaves_unpublished_edits_alone_and_a_changed_one_says_so(hub):
    upload(hub, {"a.yaml": b"name: a\n---\nname: a\ndraft: true\ntitle: Edited\n"})
    assert upload(hub, {"a.yaml": b"name: a\n"}).json()[0]["change"] == "unchanged"
    assert hub.inner.library.entry("bot", "a").draft.title == "Edited"
    assert upload(hub, {"a.yaml": b"name: a\ntitle: New\n"}).json()[0]["replaces_draft"]


def test_the_manuals_example_imports(hub):
    example = manual.example("docs/files.md", "yaml")
    assert [each["name"] for each in upload(hub, {"planner.yaml": example.encode()}).json()] == ["planner"]

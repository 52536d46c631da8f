"""Everything that the npm package exports has a doc comment with an example, which an editor shows on hover."""

import re

import pytest

from tests.manual import ROOT

CLIENT = ROOT / "client-js"
ENTRY_POINTS = re.findall(r'"(src/[\w/]+\.tsx?)"', (CLIENT / "pack.mjs").read_text())
DECLARED = re.compile(
    r"^(/\*\*(?:(?!\*/).)*\*/\n)?export (?:abstract |async )?(?:function\*?|class|interface|type|const|let|enum) (\w+)",
    re.MULTILINE | re.DOTALL,
)


def module(beside, path):
    options = (beside.parent / f"{path}{end}" for end in (".ts", ".tsx", "/index.ts"))
    return next(file for file in options if file.is_file())


def listed(names):
    """Pairs of the original name and the new one, from the text between an import's or an export's braces."""
    return [(name, alias or name) for name, alias in re.findall(r"(?:type )?(\w+)(?: as (\w+))?", names)]


def exports(file):
    """Each name that a module exports, with the doc comment at its declaration."""
    text = file.read_text()
    found = {name: comment for comment, name in DECLARED.findall(text)}
    imports = re.findall(r'^import (?:type )?{([^}]*)} from "(\.[^"]*)"', text, re.MULTILINE)
    imported = {alias: (path, name) for names, path in imports for name, alias in listed(names)}
    for path in re.findall(r'^export \* from "([^"]*)"', text, re.MULTILINE):
        found |= exports(module(file, path))
    for names, path in re.findall(r'^export (?:type )?{([^}]*)}(?: from "([^"]*)")?', text, re.MULTILINE):
        for name, alias in listed(names):
            source, original = (path, name) if path else imported[name]
            found[alias] = exports(module(file, source))[original]
    return found


def lacking_an_example(file):
    found = exports(file)
    assert found
    return sorted(name for name, comment in found.items() if not re.search(r"\w.*@example\n \* \S", comment, re.DOTALL))


@pytest.mark.parametrize("entry", ENTRY_POINTS)
def test_every_public_export_has_an_example(entry):
    assert lacking_an_example(CLIENT / entry) == []


def test_an_export_without_an_example_is_found_however_it_is_exported(tmp_path):
    documented = "/**\n * Good.\n *\n * @example\n * good();\n */\nexport function good() {}\n"
    (tmp_path / "a.ts").write_text(f"{documented}/** Words alone. */\nexport class Bare {{}}\nexport type Plain = 1;\n")
    (tmp_path / "b.tsx").write_text('import { Bare } from "./a";\nexport { Bare };\n')
    (tmp_path / "index.ts").write_text('export * from "./b";\nexport { good, type Plain as Renamed } from "./a";\n')
    assert lacking_an_example(tmp_path / "index.ts") == ["Bare", "Renamed"]

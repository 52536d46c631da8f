"""Our own chat is built on the public headless API, so whatever it does, an app's own interface can do too."""

import re

import pytest

from tests.manual import ROOT

SOURCE = ROOT / "client-js/src"
PRIVATE_IMPORT = re.compile(r'(?:from |import\()"((?:\.\./)+chat/[^"]*)"')
CONNECTION = re.compile(
    r"\bconnection\b(?!\?\.storage)|core/(?:client|connection|calls)|\.request\(|\bfetch\(|WebSocket"
)


def sources(folder):
    found = sorted((SOURCE / folder).rglob("*.ts*"))
    assert found
    return {file.name: file.read_text() for file in found}


@pytest.mark.parametrize("folder", ["ui", "widget", "react"])
def test_the_interface_imports_only_the_public_entry_of_the_chat(folder):
    assert [(name, path) for name, text in sources(folder).items() for path in PRIVATE_IMPORT.findall(text)] == []


def test_the_chats_components_never_reach_the_hub_themselves():
    code = {
        name: re.sub(r"/\*.*?\*/|// [^\n]*", "", text, flags=re.DOTALL) for name, text in sources("ui/chat").items()
    }
    words = {name: re.sub(r'>[^<>{}]*<|"[A-Z][^"]*"', "", text) for name, text in code.items()}
    assert [(name, found) for name, text in words.items() for found in CONNECTION.findall(text)] == []

"""The manual's code blocks, for tests to run as they are printed."""

import re
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[1]


def examples(page, language):
    return [dedent(block) for block in re.findall(rf"```{language}\n(.*?) *```", (ROOT / page).read_text(), re.DOTALL)]


def files(page):
    """The blocks that follow a `<!-- file: name -->` comment, by name."""
    return dict(re.findall(r"<!-- file: (\S+) -->\n```\w+\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


def example(page, language, containing="", *, hub=None):
    """The page's first such block. With `hub`, the default hub's address becomes that one's."""
    block = next(block for block in examples(page, language) if containing in block)
    return block.replace("127.0.0.1:8765", f"127.0.0.1:{hub.port}") if hub else block

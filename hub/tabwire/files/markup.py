"""HTML and Markdown as text under headings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urldefrag, urljoin

from tabwire.files.sections import Document, Link, under_headings

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_UNSEEN = "script, style, template, noscript, svg, iframe, select, [hidden]:not([hidden=until-found])"
_STYLED_AWAY = '[style*="display:none"], [style*="display: none"]'
_FURNITURE = "nav, dialog, [role=navigation], [role=banner], [role=contentinfo], [role=dialog], [role=search]"
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCK_TAGS = """
p div section article main aside header footer nav blockquote pre ul ol dl table caption figure figcaption form
fieldset details summary address hr
"""
_BLOCKS = {*_BLOCK_TAGS.split(), *_HEADINGS}
# Unmarked, a struck-out price of 100 next to the new 80 would read as 10080.
_STRUCK = dict.fromkeys(("s", "del", "strike"), "~~")
_OPENERS = {"br": "\n", "tr": "\n", "dt": "\n", "dd": "\n", "li": "\n- ", "sup": "^", **_STRUCK}
_CLOSERS = {"td": " | ", "th": " | ", **_STRUCK}
_WIDEST_SPAN = 50
_REPEATED_CHARACTERS = 100
_SPANNED_CHARACTERS = 1_000_000  # In all, or a few merged cells could make a page hundreds of times its size.
_FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[\w-]*:.*?)\n---[ \t]*\n", re.DOTALL)


def from_html(html: str | bytes, url: str | None = None) -> Document:
    """Bytes are read in the encoding that they declare. With a `url`, it is a web page: only its main text is kept."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(html, encoding=isinstance(html, bytes))
    if not (root := tree.body):
        return Document("", [])
    _remove(root, f"{_UNSEEN}, {_STYLED_AWAY}")
    for box in root.css("input[type=checkbox]"):
        box.replace_with("☒" if "checked" in box.attributes else "☐")
    named = tree.css_first("head > title") or root.css_first("h1")
    title = " ".join(named.text().split()) if named else ""
    links: dict[str, Link] = {}
    if url:
        with suppress(ValueError):
            url = urljoin(url, base.attributes["href"]) if (base := tree.css_first("base[href]")) else url
        everywhere = list(_links(root, url))
        root = _main(root)
        for link in (*_links(root, url), *everywhere):
            links.setdefault(link.url, link)
    return Document(title, under_headings(_blocks(root)), links=list(links.values()))


def from_markdown(text: str) -> Document:
    from markdown_it import MarkdownIt

    text = re.sub(r"\r\n?", "\n", text)
    blocks: list[tuple[int, str]] = []
    title = ""
    if front := _FRONT_MATTER.match(text):
        title = named[1].strip("\"' ") if (named := re.search(r"^title:(.*)", front[1], re.MULTILINE)) else ""
        blocks.append((0, front[1]))
        text = text[front.end() :]
    lines, done = text.split("\n"), 0
    tokens = MarkdownIt().disable("inline").parse(text)
    for at, token in enumerate(tokens):
        if token.type == "heading_open" and token.map and not token.level:
            blocks += [(0, "\n".join(lines[done : token.map[0]])), (_HEADINGS[token.tag], tokens[at + 1].content)]
            done = token.map[1]
    blocks.append((0, "\n".join(lines[done:])))
    return Document(title or next((text for level, text in blocks if level == 1), ""), under_headings(blocks))


def _remove(root: LexborNode, selector: str) -> None:
    for node in reversed(root.css(selector)):  # Children before their parents.
        if node.tag != "body":
            node.decompose()


def _main(body: LexborNode) -> LexborNode:
    _remove(body, _FURNITURE)
    for selector in ("main, [role=main]", "article"):
        found = body.css(selector)
        if len(found) == 1 and len(found[0].text(strip=True)) * 4 > len(body.text(strip=True)):
            return found[0]
    _remove(body, ":is(header, footer, aside):not(article *, section *)")
    return body


def _links(root: LexborNode, base: str) -> Iterator[Link]:
    for anchor in root.css("a[href]"):
        href = (anchor.attributes["href"] or "").strip()
        with suppress(ValueError):
            url = urldefrag(urljoin(base, href)).url
            if url.startswith(("http://", "https://")) and href[:1] not in ("", "#"):
                yield Link(url, " ".join(anchor.text().split()))


def _blocks(root: LexborNode) -> Iterator[tuple[int, str]]:
    """Walks with a stack of its own, since pages nest deeper than Python recurses."""
    parts: list[str] = []
    stack: list[tuple[LexborNode, bool]] = [(root, True)]
    spanned: dict[int, str] = {}
    spare = _SPANNED_CHARACTERS
    inline = 0  # Within a heading, a cell or an item, a paragraph does not start a new block.
    while stack:
        node, entering = stack.pop()
        tag = node.tag or ""
        if tag == "-text":
            parts.append(re.sub(r"\s+", " ", node.text_content or ""))
            continue
        holds = tag in _HEADINGS or (tag in ("td", "th", "li") and not node.css_first("h1, h2, h3, pre, table"))
        inline -= holds and not entering
        if tag in _BLOCKS and not inline:
            yield (0 if entering else _HEADINGS.get(tag, 0)), _joined(parts)
            parts = []
        elif tag in _BLOCKS:
            parts.append(" ")
        if not entering:
            parts.append(_CLOSERS.get(tag, ""))
        elif tag == "pre" and not inline:
            yield 0, node.text()
        else:
            inline += holds
            if tag in ("thead", "tbody", "tfoot"):
                for cell, before in _spanned(node):
                    if (spare := spare - len(before)) < 0:
                        break
                    spanned[cell] = before
            parts += _OPENERS.get(tag, ""), spanned.pop(node.mem_id, "")
            stack += [(node, False), *((child, True) for child in reversed(list(node.iter(include_text=True))))]
    yield 0, _joined(parts)


def _spanned(rows: LexborNode) -> Iterator[tuple[int, str]]:
    """What to put before each cell that follows a merged one, so that it stays in its column.

    A cell that is merged downwards is repeated in each of its rows.
    """
    above: dict[int, tuple[int, str]] = {}  # By column: the row that a cell ends before, and its text.
    for number, row in enumerate(rows.iter()):
        column, before = 0, ""
        for cell in row.iter():
            while above.get(column, (0, ""))[0] > number:
                before += f"{above[column][1]} | "
                column += 1
            if before:
                yield cell.mem_id, before
            width, height = min(_span(cell, "colspan"), _WIDEST_SPAN), _span(cell, "rowspan")
            if height > 1 and column < _WIDEST_SPAN:
                above |= {column + at: (number + height, "") for at in range(width)}
                above[column] = number + height, " ".join(cell.text(separator=" ").split())[:_REPEATED_CHARACTERS]
            column, before = column + width, " | " * (width - 1)


def _span(cell: LexborNode, attribute: str) -> int:
    count = (cell.attributes.get(attribute) or "").strip()[:5]
    return max(int(count), 1) if count.isdecimal() else 1


def _joined(parts: list[str]) -> str:
    lines = (" ".join(line.split()).removesuffix("|").rstrip() for line in "".join(parts).split("\n"))
    return "\n".join(line for line in lines if line not in ("", "-"))

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabwire.errors import Invalid, TooLarge
from tabwire.files.documents import read_document, read_page
from tabwire.files.sections import Document, Section, chunk
from tests.files.samples import PICTURE, docx, paragraph, pdf, xlsx, zipped


def parts(name, data):
    return [(section.location, section.text) for section in read_document(name, data).sections]


def test_a_pdf_is_cited_by_page_and_its_scanned_pages_are_named():
    data = pdf("Refunds take 14 days.", PICTURE, "Delivery is free.")
    assert parts("Terms.PDF", data) == [("page 1", "Refunds take 14 days."), ("page 3", "Delivery is free.")]
    document = read_document("Terms.PDF", data)
    assert (document.title, document.notes) == ("Terms", ["These pages are pictures, whose text is not read: 2."])


def test_word_markdown_and_html_give_the_same_sections():
    expected = [("Shop > Returns", "Shop\n\nReturns\n\nWithin 14 days."), ("Shop > 运费", "运费\n\nFree.")]
    word = docx(
        *(paragraph("Shop", "Heading1"), paragraph("Returns", "Heading2"), paragraph("Within 14 days.")),
        *(paragraph("运费", "Heading2"), paragraph("Free.")),
    )
    markdown = "Shop\r\n====\r\n## Returns\r\nWithin 14 days.\r\n\r\n## 运费\r\nFree."
    html = "<meta charset=gbk><h1>Shop</h1><h2>Returns</h2>Within\n<b>14</b>&nbsp;da<i>ys</i>.<h2>运费</h2><p>Free."
    assert parts("a.docx", word) == parts("a.md", markdown.encode("utf-16")) == expected
    assert parts("a.htm", html.encode("gbk")) == expected


def test_front_matter_gives_the_title_and_a_comment_in_code_is_no_heading():
    document = read_document("a.md", b"---\ntitle: Guide\n---\n# Setup\n```\n# install\n```")
    assert (document.title, [section.location for section in document.sections]) == ("Guide", ["", "Setup"])


def test_html_cells_and_items_stay_apart():
    html = b"<table><tr><td><p>Tea<td>4<td>10<sup>2</sup><tr><td>Rice<td><td>5</table><ul><li>a<li><p>b</ul><script>x"
    assert parts("a.html", html) == [("", "Tea | 4 | 10^2\nRice | | 5\n\n- a\n- b")]


def test_a_cell_after_a_merged_one_stays_in_its_column():
    html = b"<table><tr><td rowspan=2>EU<td>Tea<td>4<tr><td>Rice<td>5<tr><td colspan=2>Total<td>9</table>"
    assert parts("a.html", html) == [("", "EU | Tea | 4\nEU | Rice | 5\nTotal | | 9")]


def test_ticks_ligatures_and_radicals_are_read_as_what_they_show():
    html = "<meta charset=utf-8><input type=checkbox checked> o\ufb03ce <input type=checkbox> \u2f47本"
    assert parts("a.html", html.encode()) == [("", "☒ office ☐ 日本")]


def test_a_pdf_forms_values_are_read():
    assert parts("a.pdf", pdf("Name:", filled_in="Ana")) == [("page 1", "Name:\nAna")]


def test_word_is_read_as_it_is_seen_and_what_is_left_out_is_named():
    def run(text, mark=""):
        return f'<w:r><w:rPr>{mark}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'

    lines = [
        run("100", "<w:strike/>") + run("80") + run(" at cost", "<w:vanish/>"),
        f'<w:fldSimple w:instr="DOCPROPERTY Company">{run("Acme")}</w:fldSimple>',
        f"<w:r><w:ruby><w:rt>{run('とう')}</w:rt><w:rubyBase>{run('東')}</w:rubyBase></w:ruby></w:r>",
        '<w:r><w:t>1</w:t><w:cr/><w:t>2</w:t><w:br w:type="page"/><w:t>3</w:t></w:r><m:oMath/>',
    ]
    data = docx(*(f"<w:p>{line}</w:p>" for line in lines), footer=paragraph("Call 555 0100") + paragraph("7"))
    assert parts("a.docx", data) == [
        ("", "~~100~~80\n\nAcme\n\n東\n\n1\n2\n3"),
        ("headers and footers", "Call 555 0100"),
    ]
    assert read_document("a.docx", data).notes == ["These are not read: equations."]


def test_deep_nesting_is_read():
    assert parts("a.html", b"<span>" * 3000 + b"deep") == [("", "deep")]


def test_each_row_of_a_table_carries_its_columns_names():
    text = "Prices\nItem; Price\nItem: Tea; Price: 4\nItem: Rice"
    assert parts("a.csv", b"Prices\n\nItem;Price\nTea;4\nRice;\n") == [("lines 1 to 5", text)]
    book = xlsx(Shop=[["Prices"], [], ["Item", "Price"], ["Tea", 4], ["Rice"]])
    assert parts("a.xlsx", book) == [("Shop, rows 1 to 5", text)]


def test_a_page_gives_its_main_text_and_its_links():
    html = """<title>Café</title><nav><a href="/">Home</a></nav><main><p>See the <a href="menu#top">menu</a> today.
    <a href="mailto:a"></a><a href="http://[x"></a><p hidden>Secret</main><footer>Legal</footer>"""
    page = read_page("https://shop.test/a/b", html.encode("cp1252"), "text/html", "cp1252")
    assert (page.title, page.text) == ("Café", "See the menu today.")
    assert [link.url for link in page.links] == ["https://shop.test/a/menu", "https://shop.test/"]


def test_a_link_may_lead_to_a_document_but_not_to_a_picture():
    assert read_page("https://shop.test/x", pdf("Hello"), "application/pdf").text == "Hello"
    with pytest.raises(Invalid, match="image/png"):
        read_page("https://shop.test/x", b"x", "image/png")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", pdf("Hello", locked=True), "encrypted"),
        ("a.docx", b"\xd0\xcf\x11\xe0....", "encrypted"),
        ("a.pdf", pdf(PICTURE), "scanned"),
        ("a.pdf", pdf("Hello")[:60], "damaged"),
        ("a.docx", zipped({"a.txt": "a"}), "not a Word document"),
        ("a.xlsx", docx(), "not an Excel workbook"),
        ("a.pdf", b"<html>", "not really a .pdf"),
        ("a.txt", pdf("Hello"), "not really a .txt"),
        ("a.png", b"x", "cannot be read here"),
        ("a.md", b" \n", "empty"),
        ("a.html", b"<script>draw()</script>", "no text"),
        ("a.txt", "café".encode("cp1252"), "choose its encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_names_its_cause(name, data, cause):
    with pytest.raises(Invalid, match=cause):
        read_document(name, data)


def test_what_is_or_grows_too_large_is_refused():
    with pytest.raises(TooLarge, match="larger than 50 MiB"):
        read_document("a.txt", bytes(51 << 20))
    with pytest.raises(TooLarge, match="unpacks"):
        read_document("a.docx", zipped({"word/document.xml": bytes(31 << 20)}))
    with pytest.raises(TooLarge, match="cells"):
        read_document("a.xlsx", xlsx(lambda sheet: sheet.write("Z1000000", 1), One=[["a"]]))


def test_chunks_end_at_sentences_and_overlap():
    document = Document(
        "", [Section("page 1", "One two. Three. Four five six."), Section("page 2", "一二三四。五六七八。")]
    )
    texts = ["One two. Three.", "Three. Four five six.", "一二三四。", "五六七八。"]
    assert [piece.text for piece in chunk(document, 22, 8)] == texts


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text("ab .\n天。😀", max_size=200), st.integers(4, 40))
def test_chunks_fit_and_lose_nothing(text, size):
    chunks = chunk(Document("", [Section("here", text)]), size, 0)
    assert all(len(piece.text.encode()) <= size and piece.location == "here" for piece in chunks)
    assert "".join("".join(piece.text for piece in chunks).split()) == "".join(text.split())

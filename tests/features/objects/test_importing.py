import io
import re
import zipfile

import pytest
import xlsxwriter
from click.testing import CliRunner

from tabwire.cli import main
from tests.features.objects.shop import SHOP, query, stock


@pytest.fixture
def hub(start_hub):
    return start_hub(load=SHOP)


def upload(hub, text, route="/objects/item/import", file="items.csv", **options):
    return hub.api.post(
        route, params={"file": file, **options}, content=text.encode() if isinstance(text, str) else text
    ).json()


def test_a_spreadsheets_export_adds_and_updates_and_keeps_the_columns_that_it_lacks(any_database, hub):
    text = "\ufeffStock list\r\n\r\nSKU;Product Name;Price;Size\r\nA;Tin;1.234,50;Large\r\n007;Pen;2,5;\r\n"
    result = upload(hub, text, confirm=True)
    assert (result["created"], result["updated"]) == (1, 1)
    assert "There is no column stock." in result["notes"]
    assert query(hub, properties=["sku", "label", "price", "size", "stock"], limit=2)["objects"] == [
        {"sku": "007", "label": "Pen", "price": 2.5, "size": None, "stock": 0},
        {"sku": "A", "label": "Tin", "price": 1234.5, "size": "large", "stock": 5},
    ]


def test_one_bad_row_is_named_and_nothing_is_imported(hub):
    for rows, message in {
        "X,Pen,1,\nX,Ink,2,": 'line 3: the sku "X" is on line 2 too',
        "X,Pen,1,\nY,,2,": "line 3, column label: It is empty",
        "X,Pen,1,\nY,Ink,many,": 'line 3, column stock: "many" is not a number',
        "X,Pen,1,huge": '"huge" must be one of: small, large',
    }.items():
        assert message in upload(hub, f"sku,label,stock,size\n{rows}\n")["message"]
    assert "no column sku" in upload(hub, "label,stock\nPen,1\n")["message"]
    assert list(stock(hub)) == ["A", "B", "C"]


def test_a_file_that_lacks_a_required_column_can_update_but_not_add(hub):
    assert "no column Product name" in preview(hub, "sku,stock\nA,1\nX,2\n", type="item")["problem"]["message"]
    assert "no column Product name" in upload(hub, "sku,stock\nA,1\nX,2\n", confirm=True)["message"]
    assert upload(hub, "sku,stock\nA,1\n", confirm=True)["updated"] == 1
    assert stock(hub) == {"A": 1, "B": 10, "C": 0}


def test_the_preview_asks_about_an_ambiguous_date(hub):
    text = "sku,label,added\nX,Pen,01/02/2024\n"
    assert upload(hub, text, "/object-previews", type="item")["problem"]["option"] == "date_order"
    settled = upload(hub, text, "/object-previews", type="item", date_order="dmy")
    assert settled["rows"] == [{"sku": "X", "label": "Pen", "added": "2024-02-01"}]
    assert "X" not in stock(hub)


def test_a_type_is_suggested_for_a_file(hub):
    text = '[{"Order No": 1, "数量": 2.5}, {"Order No": 2, "数量": null}]'
    preview = upload(hub, text, "/object-previews", file="orders.json")
    assert preview["key"] == "order_no"
    assert preview["rows"] == [{"order_no": 1, "shuliang": 2.5}, {"order_no": 2, "shuliang": None}]


def workbook(*rows):
    """A cell may be a value and its number format."""
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate(rows):
            for at, cell in enumerate(row):
                value, format = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.write(line, at, value, book.add_format({"num_format": format}))
    return file.getvalue()


def preview(hub, data, **options):
    return upload(hub, data, "/object-previews", **options)


def types(previewed):
    return {each["header"]: each["type"] for each in previewed["readings"]}


INVOICES = "Date,Customer,Amount,Invoice No\n2026-01-05,Ana,100,A-1\n2026-01-05,Ana,250,A-2\n"


def test_a_key_is_never_guessed_and_what_would_be_replaced_is_shown_first(any_database, hub):
    assert preview(hub, INVOICES)["key"] == "invoice_no"
    assert "Amount, Invoice No, (generated)" in upload(hub, INVOICES, "/object-imports", name="bill")["message"]
    assert hub.api.get("/definitions/object_type/bill").status_code == 404
    assert upload(hub, INVOICES, "/object-imports", name="bill", key="Invoice No")["created"] == 2
    assert upload(hub, INVOICES, "/object-imports", name="bill", key="Amount")["code"] == "conflict"

    later = INVOICES.replace("250", "300") + "2026-02-01,Bo,100,A-3\n"
    shown = preview(hub, later, type="bill")
    assert (shown["created"], shown["replaced"], shown["unchanged"]) == (1, 1, 1)
    assert shown["replacements"] == [{"key": "A-2", "changes": {"amount": [250, 300]}}]
    assert upload(hub, later, "/objects/bill/import")["code"] == "unconfirmed"
    assert query(hub, "bill")["total"] == 2
    assert upload(hub, later, "/objects/bill/import", confirm=shown["confirm"])["created"] == 1
    assert [each["amount"] for each in query(hub, "bill")["objects"]] == [100, 300, 100]


def test_a_key_that_lost_its_zeros_or_its_case_is_no_new_object_unasked(any_database, hub):
    upload(hub, "Code,Name\n00107,Tart\n00042,Rye\nab-1,Bun\n", "/object-imports", name="cake", key="Code")
    later = "Code,Name\n107,Tart\nAB-1,Bun\n1070,Pie\n"
    [effect] = (shown := preview(hub, later, type="cake"))["effects"]
    assert re.match('2 rows will be added beside .* "107" beside "00107"', effect["message"])
    assert upload(hub, later, "/objects/cake/import")["code"] == "unconfirmed"
    assert upload(hub, later, "/objects/cake/import", confirm=shown["confirm"])["created"] == 3
    assert upload(hub, "Code,Name\n00042,Rye\n42,Roll\n", "/objects/cake/import")["created"] == 1


def test_a_generated_key_replaces_nothing_and_notices_the_same_rows_again(hub):
    text = "Customer,Amount\n" + "".join(f"Ana,{amount}\n" for amount in range(12))
    assert preview(hub, text)["key"] == "(generated)"
    upload(hub, text, "/object-imports", name="bill", key="(generated)")
    assert [each["amount"] for each in query(hub, "bill")["objects"]] == list(range(12))
    assert upload(hub, "Customer,Amount\nBo,3\n", "/objects/bill/import")["created"] == 1
    assert "12 rows will be added a second time" in upload(hub, text, "/objects/bill/import")["message"]
    assert hub.api.post("/objects/bill/edit", json={"after": {"customer": "Cy", "amount": 1}}).json()["after"]["id"]


def test_each_columns_type_has_its_reason_and_can_be_changed(hub):
    text = "SKU,Price,Code,Size,Zip\na,TBD,1.1,10-12-14,02134\nb,9.5,1.10,08-10-12,10001\nc,120,1.2,10-12-14,94110\n"
    shown = preview(hub, text)
    assert set(types(shown).values()) == {"string"}
    assert [(each["reason"], "doubtful" in each) for each in shown["readings"][1:]] == [
        ('line 2, column Price: "TBD" is not a number.', True),
        ('"1.1" and "1.10" would be the same number.', True),
        ('"10-12-14" may be a size, a code or a date.', True),
        ('"02134" is a code, which would not read the same as a number.', False),
    ]
    problem = preview(hub, text, column="Price:double")["problem"]
    assert (problem["option"], problem["choices"]) == ("empty", ["TBD"])
    upload(hub, text, "/object-imports", name="part", key="SKU", column="Price:double", empty="TBD")
    dear = query(hub, "part", where=[{"property": "price", "op": ">", "value": 100}])["objects"]
    assert dear == [{"sku": "c", "price": 120, "code": "1.2", "size": "10-12-14", "zip": "94110"}]


def test_text_is_what_excel_displays_and_numbers_keep_every_digit(hub):
    phone = "[<=9999999]###-####;(###) ###-####"
    data = workbook(
        ["sku", "label", "price", "Phone", "added"],
        [(2134, "00000"), (1.1, "0.00"), (2.345, '"$"#,##0.00'), (4155551234, phone), (46053, "d-mmm-yy")],
        [(7, '"INV-"0000'), (1.1, "0.0"), (0.15, "0%"), (5551234, phone), (46054, "d-mmm-yy")],
        ["C", (46053, "d-mmm-yy"), 3, (5551235, phone), (46055, "d-mmm-yy")],
    )
    assert [list(row.values()) for row in preview(hub, data, file="a.xlsx", type="item")["rows"]] == [
        ["02134", "1.10", 2.345, "2026-01-31"],
        ["INV-0007", "1.1", 0.15, "2026-02-01"],
        ["C", "31-Jan-26", 3, "2026-02-02"],
    ]
    first = preview(hub, data, file="a.xlsx")["rows"][0]
    assert first == {"sku": "02134", "label": "1.10", "price": 2.345, "phone": "(415) 555-1234", "added": "2026-01-31"}


def test_the_preview_follows_the_encoding(hub):
    data = "sku,label\nX,Crème brûlée – 5 €\n".encode("cp1252")
    assert preview(hub, data, type="item")["problem"]["option"] == "encoding"
    assert preview(hub, data, type="item", encoding="cp1252")["rows"][0]["label"] == "Crème brûlée – 5 €"


def test_headers_that_are_not_latin_keep_their_titles(hub):
    upload(hub, "Номер,数量\n1,5\n", "/object-imports", name="part", key="Номер")
    properties = hub.api.get("/objects/part").json()["properties"]
    assert [(each["name"], each["title"]) for each in properties] == [("nomer", "Номер"), ("shuliang", "数量")]
    assert upload(hub, "数量,Номер\n6,2\n", "/objects/part/import")["created"] == 1
    [tool] = [each for each in hub.api.get("/tools").json() if each["ref"] == "objects:part/query"]
    assert "shuliang (integer) 数量" in tool["description"]


TEXTS = ["=1+1", "'=1", "+44 20", "@a", "a;=b\n-c", "Total", " x ", "a\r\nb", "007", "N/A", "e\u0301\xa0", "<r>x</r>"]
TEXTS += ["_x0041_\x01", "text", "---", "# a", "\t=1", '"q"', "1e5"]
EVERY_TYPE = {
    "kind": "object_type",
    "name": "all",
    "key": "text",
    "properties": [{"name": "text"}]
    + [
        {"name": f"a_{type}", "type": type, "optional": True}
        for type in ("long", "double", "boolean", "date", "timestamp", "array", "any")
    ],
}
VALUES = {
    "a_long": [2**63 - 1, -5],
    "a_double": [1.234, 0.1 + 0.2, 1e300, -2.0],
    "a_boolean": [True, False],
    "a_date": ["2026-01-02", "1850-01-01"],
    "a_timestamp": ["2026-01-02T03:04:05.000006Z"],
    "a_array": [["=a", 1], []],
    "a_any": ["x", {"a": None}, -1],
}


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_an_export_imports_again_to_the_same_objects_and_holds_no_formula(start_hub, format):
    initial = [
        {"text": text} | {name: [*some, None][at % (len(some) + 1)] for name, some in VALUES.items()}
        for at, text in enumerate(TEXTS)
    ]
    hub = start_hub(load=[EVERY_TYPE | {"initial": initial}, EVERY_TYPE | {"name": "copy"}])
    data = hub.api.get("/object-exports/all", params={"format": format}).content
    assert upload(hub, data, "/objects/copy/import", file=f"all.{format}").get("created") == len(TEXTS)
    assert query(hub, "copy") == query(hub, "all")
    assert upload(hub, data, "/objects/all/import", file=f"all.{format}")["unchanged"] == len(TEXTS)
    if format == "xlsx":
        assert b"<f>" not in zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml")
    else:
        assert not re.search(r'(^|[,;\t\n])"?([=+@]|-\D)', data.decode().replace('""=a', ""))


def test_the_command_stores_nothing_until_it_is_confirmed(tmp_path):
    def tabwire(*arguments):
        return CliRunner().invoke(main, ["objects", *map(str, arguments), "--data", str(tmp_path / "data")]).output

    (file := tmp_path / "a.csv").write_text(INVOICES)
    assert 'To store it, add --key "invoice_no" --confirm.' in tabwire("import", "bill", file)
    assert "no object_type" in tabwire("export", "bill", tmp_path / "b.csv").replace("object type", "object_type")
    assert "2 new" in tabwire("import", "bill", file, "--key", "invoice_no", "--confirm")
    file.write_text(INVOICES.replace("250", "300"))
    assert "Replaces A-2: amount 250 to 300" in tabwire("import", "bill", file)
    tabwire("export", "bill", tmp_path / "b.csv")
    assert "2026-01-05,Ana,250,A-2" in (tmp_path / "b.csv").read_text()

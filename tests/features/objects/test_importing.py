import pytest

from tests.features.objects.shop import SHOP, query, stock


@pytest.fixture
def hub(start_hub):
    return start_hub(load=SHOP)


def upload(hub, text, route="/objects/item/import", file="items.csv", **options):
    return hub.api.post(route, params={"file": file, **options}, content=text.encode()).json()


def test_a_spreadsheets_export_adds_and_updates_and_keeps_the_columns_that_it_lacks(any_database, hub):
    text = "\ufeffStock list\r\n\r\nSKU;Product Name;Price;Size\r\nA;Tin;1.234,50;Large\r\n007;Pen;2,5;\r\n"
    result = upload(hub, text)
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
    assert preview["rows"] == [{"order_no": 1, "column": 2.5}, {"order_no": 2, "column": None}]

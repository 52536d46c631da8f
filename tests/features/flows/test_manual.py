import json

from ruamel.yaml import YAML

from tests.features.objects.shop import query, run
from tests.manual import examples


def blocks(language):
    return [each for name in ("objects", "functions", "chains") for each in examples(f"docs/{name}.md", language)]


def test_the_manuals_examples_do_what_it_says(start_hub, provider):
    hub = start_hub(load=[YAML(typ="safe").load(text) for text in blocks("yaml")])
    assert query(hub, "order", **json.loads(blocks("json")[0])) == {"groups": [{"sum_total": 250}]}
    assert run(hub, "refund_small", input={"limit": 20})["output"] == 1
    assert [order["status"] for order in query(hub, "order")["objects"]] == ["refunded", "paid"]

    provider.script("A-2 is.", "A-2.")
    assert run(hub, "brief", arguments={"short": {"words": "5"}})["output"] == "A-2."
    assert provider.requests[1].last_text == "Say this in 5 words: A-2 is."

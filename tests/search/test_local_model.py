"""With the real default model, which the first run downloads."""

import huggingface_hub
import pytest

from tabwire.errors import Invalid
from tabwire.net import Http
from tabwire.search import RELEVANT, Embedders, EmbeddingUnavailable, Entry, Index, ToolIndex, ToolText

pytestmark = pytest.mark.model

TOOLS = [
    ToolText("getForecast", "The weather in a city."),
    ToolText("quote", "The share price of a company."),
    ToolText("op_7", "", questions=["Where is my parcel?", "Has my order shipped?"]),
    ToolText("place", "Order.", {"properties": {"items": {"items": {"enum": ["pizza", "calzone"]}}, "x": True}}),
]


@pytest.fixture(scope="module")
def embedder():
    return Embedders(Http()).get()


@pytest.mark.parametrize(
    ("question", "tool"),
    [("Will it rain tomorrow?", "getForecast"), ("My package hasn't arrived", "op_7"), ("One calzone", "place")],
)
async def test_a_tool_is_found_by_description_question_or_parameter(embedder, question, tool):
    hits = await (await ToolIndex.build(TOOLS, embedder)).search(question)
    assert hits[0].key == tool
    assert len(hits) == len(TOOLS)
    assert all(0 <= hit.score <= 1 for hit in hits)


async def test_tools_rank_by_words_alone_and_among_those_allowed():
    index = await ToolIndex.build(TOOLS, None)
    assert [hit.key for hit in await index.search("forecast", 1)] == ["getForecast"]
    assert [hit.key for hit in await index.search("forecast", among={"quote"})] == ["quote"]


async def test_the_relevance_floor_keeps_a_paraphrase_and_drops_the_rest(embedder):
    texts = ["Refunds are paid within 14 days of a return.", "The office dog is called Miso.", "We open at nine."]
    index = Index()
    await index.add(0, [Entry(text, text, v) for text, v in zip(texts, await embedder.documents(texts), strict=True)])
    for question, expected in [("When do I get my money back?", texts[:1]), ("Explain black holes", [])]:
        hits = await index.search(question, await embedder.query(question), [0], min_score=RELEVANT)
        assert [hit.key for hit in hits] == expected


async def test_an_unknown_model_is_named():
    with pytest.raises(Invalid, match="no-such is not an embedding model"):
        await Embedders(Http()).get("no-such").query("hi")


async def test_a_model_that_cannot_be_downloaded_says_so_and_is_not_asked_for_at_every_query(monkeypatch):
    tries = []

    def download(repo, **_):
        tries.append(repo)
        raise OSError("no route")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    embedder = Embedders(Http()).get()
    for _ in range(2):
        with pytest.raises(EmbeddingUnavailable, match="could not be downloaded or loaded: no route"):
            await embedder.query("hi")
    assert len(tries) == 1


async def test_chinese_is_ranked_by_words_under_the_english_model(embedder):
    index = await ToolIndex.build([ToolText("a", "预订酒店房间"), ToolText("b", "查询天气预报")], embedder)
    assert [(hit.key, hit.score > RELEVANT) for hit in await index.search("明天天气如何")] == [
        ("b", True),
        ("a", False),
    ]

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.features.objects.shop import ITEM, SHOP, execute, function, run

SEARCH = function(
    execute("found", "objects:item/search", text="{{ text }}", properties=["sku", "label"]), inputs=[{"name": "text"}]
)


class Embeddings(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        self.server.texts += texts
        data = [{"embedding": [1, 0] if text in ("100% wool", "knitting") else [0, 1]} for text in texts]
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Embeddings) as server:
        server.texts, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def hub(start_hub, endpoint):
    model = f"openai:small@http://127.0.0.1:{endpoint.server_port}"
    return start_hub(load=[ITEM | {"embedding_model": model}, *SHOP[1:], SEARCH])


def found(hub, text):
    return [item["sku"] for item in run(hub, input={"text": text})["output"]]


def test_search_goes_by_meaning_follows_edits_and_embeds_each_text_once(any_database, hub, endpoint):
    assert found(hub, "knitting") == ["B"]
    hub.restart()
    assert found(hub, "knitting") == ["B"]
    assert endpoint.texts.count("100% wool") == 1
    hub.api.post("/objects/item/edit", json={"before": hub.api.get("/objects/item/B").json()})
    assert found(hub, "knitting") == []


def test_without_its_model_search_goes_by_words(hub, endpoint):
    endpoint.status = 503
    assert found(hub, "opener") == ["C"]

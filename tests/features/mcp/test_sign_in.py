"""An MCP client signs in at an outside issuer, and reaches that user's tabs."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

import httpx2
import pytest
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from starlette.applications import Starlette
from starlette.routing import Mount

from tabwire import Tabwire
from tabwire.errors import Invalid
from tests.features.mcp.clients import connected, over_http
from tests.features.mcp.issuer import Issuer
from tests.hubs import PATIENCE, eventually, hosting
from tests.pages import ORIGIN, command
from tests.servers import free_port

METADATA = "/.well-known/oauth-protected-resource"


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


@asynccontextmanager
async def signing_in(url, storage):
    """The official client's whole flow. It is told nothing but the address."""
    answers = []

    async def open_browser(address):
        async with httpx2.AsyncClient(verify=False) as browser:
            answers.append(httpx2.URL((await browser.get(address)).headers["location"]).params)

    async def come_back():
        return AuthorizationCodeResult(**answers.pop())

    about = OAuthClientMetadata(client_name="Test", redirect_uris=["http://localhost/callback"])
    auth = OAuthClientProvider(url, about, storage, open_browser, come_back)
    async with (
        httpx2.AsyncClient(auth=auth, timeout=PATIENCE, verify=False) as http,
        streamable_http_client(url, http_client=http) as streams,
    ):
        yield streams


@pytest.fixture
def issuer(cleanup):
    issuer = Issuer(port := free_port())
    cleanup.enter_context(hosting(issuer.app, port))
    return issuer


@pytest.mark.parametrize("prefix", ["", "/tabwire"], ids=["alone", "mounted"])
def test_the_official_client_signs_in_and_cannot_approve(prefix, issuer, start_hub, open_tab, cleanup, tmp_path):
    options = {"jwt": issuer.settings | {"mcp_scopes": "openid tabs"}, "allow_origin": [ORIGIN]}
    if prefix:
        url = f"http://127.0.0.1:{(port := free_port())}{prefix}"
        mounted = Tabwire(data=tmp_path / "data", public_url=url, **options)
        cleanup.enter_context(hosting(Starlette(routes=[Mount(prefix, mounted)], lifespan=mounted.lifespan), port))
        hub = SimpleNamespace(url=url, ws_url=f"ws{url[4:]}/ws")
    else:
        hub = start_hub(**options)
    tab, other = (open_tab(hub, token=issuer.token("tabwire", user)) for user in ("ada", "bo"))
    tab.declare("cart", command("add"))
    other.declare("diary", command("read"))
    as_ada = {"authorization": f"Bearer {tab.token}"}

    with connected(signing_in(f"{hub.url}/mcp", storage := Storage()), "auto") as client:
        assert issuer.scopes == ["openid", "tabs"]
        assert {name for name in client.tools() if "__" in name} == {"cart__add"}
        called = client.begin("cart__add", n=1)
        [card] = eventually(lambda: httpx2.get(f"{hub.url}/api/inbox", headers=as_ada, verify=False).json())
        decisions = [{"interrupt": card["call"]["interrupt"]["id"], "action": "approve"}]
        token = storage.tokens.access_token
        refused = httpx2.get(f"{hub.url}/api/conversations", headers={"authorization": f"Bearer {token}"}, verify=False)
        assert (refused.status_code, "only there" in refused.text) == (401, True)
        assert "only there" in open_tab(hub, token=token, origin=None).closed[1]
        tab.request("decide", conversation=card["conversation"], decisions=decisions)
        assert called.result(PATIENCE).structured_content["result"] == {"n": 1}
    with over_http(hub, issuer.token("tabwire", "bo")) as client:
        assert {name for name in client.tools() if "__" in name} == {"diary__read"}


def test_behind_a_prefix_the_401_leads_to_the_metadata_and_the_audience_is_checked(issuer, start_hub):
    hub = start_hub(jwt=issuer.settings, public_url="https://app.example/tabwire/")
    resource = "https://app.example/tabwire/mcp"
    with httpx2.Client(base_url=hub.url, verify=False) as http:
        for path in ("/mcp", "/tabwire/mcp"):
            document = http.get(METADATA + path).json()
            assert (document["resource"], document["authorization_servers"]) == (resource, [issuer.url])
        pointer = f'resource_metadata="https://app.example/tabwire{METADATA}/mcp"'
        assert http.get("/mcp").headers["www-authenticate"] == f"Bearer {pointer}"
        for audience in ("https://app.example/mcp", f"{resource}/more", "https://app.example/tabwire"):
            refused = http.post("/mcp", json={}, headers={"authorization": f"Bearer {issuer.token(audience)}"})
            assert (refused.status_code, "Audience" in refused.text) == (401, True)
            assert 'error="invalid_token"' in refused.headers["www-authenticate"]
            assert pointer in refused.headers["www-authenticate"]
        both = issuer.token(["tabwire", resource])
        assert hub.client(both).get("/conversations").status_code == 401
    with over_http(hub, both) as client:
        assert "list_apps" in client.tools()


def test_a_hub_with_no_issuer_offers_no_sign_in_and_one_audience_cannot_serve_both(start_hub, tmp_path):
    jwt = {"secret": "a secret of thirty-two characters", "issuer": "host"}
    hub = start_hub(jwt=jwt)
    assert httpx2.get(f"{hub.url}{METADATA}/mcp", verify=False).status_code == 404
    assert "resource_metadata" not in httpx2.post(f"{hub.url}/mcp", json={}, verify=False).headers["www-authenticate"]
    with pytest.raises(Invalid, match="must differ"):
        start_hub(jwt=jwt | {"issuer": "https://login.example", "mcp_audience": "tabwire"}, data=tmp_path / "other")

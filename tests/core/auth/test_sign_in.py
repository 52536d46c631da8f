"""A host's own users: their tokens, their isolation, and the budgets of anonymous visitors."""

import asyncio
import json
import threading
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tabwire import net
from tabwire.app.settings import Settings
from tabwire.errors import Invalid
from tests.hubs import eventually
from tests.pages import ORIGIN, Refusal, command
from tests.provider import Reply, call

SECRET = "a secret of thirty-two characters"
OTHER = "https://other.example"
BOT = {
    "name": "shop",
    "usage": {"origins": [ORIGIN]},
    "bindings": [
        {"tool": "command:shop/order", "parameters": {"account": {"claim": "account"}}},
        {"tool": "command:shop/refund", "approver": "staff"},
    ],
}


def token(sub="ada", key=SECRET, seconds=300, algorithm="HS256", headers=None, **claims):
    claims = {"sub": sub, "aud": "tabwire", "iss": "host", "exp": time.time() + seconds, "tenant": "acme", **claims}
    return jwt.encode({name: value for name, value in claims.items() if value is not None}, key, algorithm, headers)


@pytest.fixture
def hub(start_hub):
    return start_hub(jwt={"secret": SECRET, "issuer": "host"}, allow_origin=[ORIGIN, OTHER], load=[BOT])


@pytest.fixture
def shop(hub, open_tab):
    tab = open_tab(hub, token=token(account="ACC-123"))
    tab.declare("shop", command("order", input={"properties": {"account": {"type": "string"}}}), command("refund"))
    return tab


def test_an_unfit_token_is_refused_with_its_cause(hub, open_tab):
    for unfit, cause in [
        (None, "signed-in user"),
        ("twv_" + "a" * 43, "not valid"),
        (token(key=SECRET[::-1]), "Signature"),
        (token(key=None, algorithm="none"), "alg"),
        (token(seconds=-1), "expired"),
        (token(seconds=10**6), "too long"),
        (token(exp=None), "exp"),
        (token(aud="billing"), "Audience"),
        (token(iss="stranger"), "issuer"),
        (token(name="Half an emoji \ud83d"), "cannot be kept"),
        (token(origin=OTHER), f"not for {ORIGIN}"),
    ]:
        code, reason = open_tab(hub, token=unfit).closed
        assert (code, cause in reason) == (4401, True), reason
    with pytest.raises(Invalid, match="32 characters"):
        Settings.of(jwt={"secret": "short"})


def test_keys_come_from_a_jwks_url(start_hub, open_tab):
    key, fetched = ec.generate_private_key(ec.SECP256R1()), []
    jwk = jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "k1"}

    async def host(method, url, **options):
        fetched.append(url)
        return net.Reply(url, 200, {}, json.dumps({"keys": [jwk]}).encode())

    hub = start_hub(jwt={"jwks_url": "https://host.invalid/keys"}, allow_origin=[ORIGIN])
    hub.inner.feature(net.Http).request = host
    assert open_tab(hub, token=token(key=key, algorithm="ES256", headers={"kid": "k1"})).welcome["role"] == "user"
    assert open_tab(hub, token=token(key=key, algorithm="ES256", headers={"kid": "k2"})).closed[0] == 4401
    assert open_tab(hub, token=token(headers={"kid": "k1"})).closed[0] == 4401
    assert fetched == ["https://host.invalid/keys"]


def test_a_jwks_url_that_is_down_or_slow_signs_nobody_out(start_hub, open_tab):
    key, statuses, hanging = rsa.generate_private_key(65537, 2048), [200, 503], threading.Event()
    jwk = jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "k1"}
    good, made_up = (token(key=key, algorithm="PS256", headers={"kid": id}) for id in ("k1", "k2"))

    async def host(method, url, **options):
        if not statuses:
            hanging.set()
            await asyncio.Future()
        return net.Reply(url, statuses.pop(), {}, json.dumps({"keys": [{"kty": "new"}, jwk]}).encode())

    hub = start_hub(jwt={"jwks_url": "https://host.invalid/keys"}, allow_origin=[ORIGIN])
    hub.inner.feature(net.Http).request = host
    assert open_tab(hub, token=good).closed[0] < 4400
    hub.advance(seconds=6)
    assert open_tab(hub, token=good).welcome["role"] == "user"
    hub.advance(seconds=6)
    arrival = hub.inner.origins.admit("", None, forwarded=False)
    hub.run(lambda inner: [asyncio.ensure_future(inner.credentials.identify(made_up, arrival))])
    eventually(hanging.is_set)
    assert open_tab(hub, token=good).welcome["role"] == "user"


def test_a_role_with_a_space_is_one_role(hub):
    assert "admin" not in hub.client(token(roles="store tabwire:admin")).get("/session").json()["scopes"]


@pytest.mark.parametrize("role", ["admin", "author"])
def test_a_hosts_own_role_does_not_open_the_studio_and_the_refusal_names_the_new_one(hub, role):
    client = hub.client(token(roles=[role]))
    assert not {"author", "admin"} & set(client.get("/session").json()["scopes"])
    refused = client.get("/tools")
    assert (refused.status_code, f"tabwire:{role}" in refused.text) == (403, True)


@pytest.mark.parametrize(
    ("path", "holding"),
    [
        ("org", lambda value: {"org": value}),
        ("app_metadata.org", lambda value: {"app_metadata": {"org": value}}),
        ("https://app.example.com/org", lambda value: {"https://app.example.com/org": value}),
        ("https://app.example.com/meta.org.id", lambda value: {"https://app.example.com/meta": {"org": {"id": value}}}),
        ("access.my.app.org", lambda value: {"access": {"my": 1, "my.app": {"org": value}}}),
    ],
)
def test_the_tenant_and_roles_are_read_from_a_name_or_a_path(start_hub, open_tab, path, holding):
    hub = start_hub(jwt={"secret": SECRET, "tenant_claim": path, "roles_claim": path}, allow_origin=[ORIGIN])
    users = [open_tab(hub, token=token(**holding(tenant))).welcome["user"] for tenant in ("acme", "acme", "globex", 0)]
    assert (users[0] == users[1], len(set(users))) == (True, 3)
    assert "author" in hub.client(token(**holding("tabwire:author"))).get("/session").json()["scopes"]
    for lacking in ({}, holding(None), holding(""), holding({}), {"app_metadata": "text"}):
        code, reason = open_tab(hub, token=token(**lacking)).closed
        assert (code, f'no "{path}" claim' in reason) == (4401, True)


def test_a_token_needs_a_tenant_only_where_the_claim_was_set(hub, start_hub, open_tab, tmp_path):
    assert open_tab(hub, token=token(tenant=None)).welcome["role"] == "user"
    strict = start_hub(
        jwt={"secret": SECRET, "tenant_claim": "tenant"}, allow_origin=[ORIGIN], data=tmp_path / "strict"
    )
    assert open_tab(strict, token=token(tenant=None)).closed[0] == 4401


def test_a_socket_ends_with_a_new_token_that_is_unfit_or_for_another_tenant(hub, open_tab):
    for offered in ("Unauthorized", token(tenant="globex")):
        tab = open_tab(hub, token=token())
        tab.send(type="renew", token=offered)
        assert eventually(lambda tab=tab: tab.closed)[0] == 4401


def test_users_and_tenants_see_nothing_of_each_other(hub, shop, open_tab):
    chat = shop.chat()
    chat.say()
    for stranger in (token("bob"), token(tenant="globex")):
        page = open_tab(hub, token=stranger)
        assert page.visible_apps() == page.request("list_conversations") == []
        with pytest.raises(Refusal, match="does not exist"):
            page.chat(conversation=chat.id)
    assert hub.client(hub.token()).get("/apps").json() == []


def test_the_same_users_other_tab_is_listed_and_never_picked_for_them(hub, shop, open_tab, provider):
    phone = open_tab(hub, token=token())
    assert (len(phone.visible_apps()), len(open_tab(hub, origin=OTHER, token=token()).visible_apps())) == (1, 0)
    chat = phone.chat()
    provider.script(call("order"))
    chat.send()
    chat.card("pairing")
    phone.begin("call", id="c1", app="shop", command="order")
    assert eventually(lambda: phone.frames["inbox"][-1]["cards"])[0]["call"]["interrupt"]["kind"] == "pairing"


def test_a_claim_fills_a_parameter_that_the_model_never_sees_and_nobody_edits(shop, provider):
    chat = shop.chat("shop")
    provider.script(call("order", account="ACC-999"))
    chat.send()
    with pytest.raises(Refusal, match="set by the bot"):
        chat.approve(arguments={"account": "ACC-999"})
    chat.approve()
    chat.ended()
    assert shop.ran == [("order", {"account": "ACC-123"})]
    assert not any("ACC-123" in request.text for request in provider.requests)


def test_only_the_tenants_own_staff_approve_and_only_authors_reach_the_studio(hub, shop, provider):
    chat = shop.chat("shop")
    provider.script(call("refund"))
    chat.send()
    chat.card()
    staff, foreign = (hub.client(token("sam", roles=["staff"], tenant=tenant)) for tenant in ("acme", "globex"))
    assert [len(each.get("/inbox").json()) for each in (staff, foreign)] == [1, 0]
    roles = ("staff", "tabwire:author", "tabwire:admin")
    scopes = [hub.client(token(roles=role)).get("/session").json()["scopes"] for role in roles]
    assert [{"author", "admin"} & set(each) for each in scopes] == [set(), {"author"}, {"author", "admin"}]


def test_a_token_is_renewed_on_the_live_socket_or_closes_it(hub, open_tab):
    renewing, idle, switching = (open_tab(hub, token=token(seconds=4)) for _ in range(3))
    renewing.wait("expiring")
    renewing.send(type="renew", token=token())
    renewing.wait("renewed")
    switching.send(type="renew", token=token("bob"))
    assert eventually(lambda: idle.closed) == (4401, "The token has expired.")
    assert eventually(lambda: switching.closed) == (4401, "The new token is another user's.")
    assert renewing.chat().say()["status"] == "done"


def test_visitors_need_their_own_permission_and_have_budgets(start_hub, open_tab):
    budget = {"messages_per_minute": 3, "tokens_per_day": 250, "bot_tokens_per_day": 400}
    hub = start_hub(jwt={"secret": SECRET}, allow_origin=[ORIGIN], allow_visitors=[OTHER], visitors=budget)
    assert open_tab(hub).closed[0] == 4401
    first, second = (open_tab(hub, origin=OTHER).chat() for _ in range(2))
    assert [first.say().get("error", "")[:13] for _ in range(3)] == ["", "", "You have used"]
    with pytest.raises(Refusal, match="3 a minute"):
        first.send()
    second.say()
    assert "This bot has used" in second.say()["error"]
    assert open_tab(hub, token=token()).chat().say()["status"] == "done"
    assert Settings().visitors.tokens_per_day > 0


def test_a_card_outlives_a_restart_that_its_tab_is_slow_to_follow(hub, shop, provider):
    chat = shop.chat("shop")
    provider.script(call("refund"))
    chat.send()
    chat.card()
    hub.restart()
    conversation = hub.run(lambda inner: inner.conversations.get(chat.id))
    eventually(lambda: not hub.inner.engine.active(conversation))
    shop.reconnect()
    assert chat.statuses == ["waiting"]


def test_a_page_that_an_app_does_not_allow_cannot_approve_for_it(hub, shop, open_tab, provider):
    chat = shop.chat()
    provider.script(call("refund"))
    chat.send()
    with pytest.raises(Refusal, match="reached from here"):
        open_tab(hub, origin=OTHER, token=token()).chat(conversation=chat.id).approve()
    assert chat.statuses == ["waiting"]


def test_a_numeric_claim_is_hidden_inside_text(hub, open_tab, provider):
    tab = open_tab(hub, token=token(account=4821337))
    tab.declare("shop", command("order", lambda given: f"Charged {given['account']}", input={}))
    chat = tab.chat("shop")
    provider.script(call("order"))
    chat.send()
    chat.approve()
    chat.ended()
    assert provider.requests[-1].results == ["Charged [hidden]"]


def test_a_reply_that_is_stopped_counts_against_the_budget(start_hub, open_tab, provider):
    chat = open_tab(start_hub(allow_origin=[OTHER], visitors={"tokens_per_day": 50}), origin=OTHER).chat()
    provider.script(Reply("Long", hold=threading.Event()))
    chat.send()
    chat.page.wait("delta")
    chat.request("stop")
    chat.ended()
    assert "today's budget" in chat.say()["error"]

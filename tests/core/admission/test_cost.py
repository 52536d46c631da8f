"""Cost in money: prices, the report, and budgets for tenants and in dollars."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot
from sqlalchemy import select

from tabwire.app.settings import Settings
from tabwire.core.admission.metering import Cost
from tabwire.core.admission.prices import DOLLAR, _listed_price
from tabwire.core.chats.usage import UsageQuery, UsageReports
from tabwire.models.profiles import PROFILES
from tabwire.person import Person
from tabwire.store.copying import copy
from tabwire.store.logs import USAGE
from tabwire.store.tables import conversations as tables
from tests.core.admission.test_admission import BOT, SITE
from tests.core.admission.test_budgets import run_together
from tests.core.auth.test_sign_in import SECRET, token
from tests.provider import Reply
from tests.servers import Redis, cluster_env
from tests.store.test_formats import restored

MODEL = "anthropic:claude-sonnet-5-6"
PRICES = {MODEL: {"input": 1_000, "output": 2_000, "cache_read": 200}}
"""The fake provider's 20 fresh, 100 cached and 30 output tokens cost ten cents."""
SIGNED_IN = {"jwt": {"secret": SECRET, "issuer": "host"}, "allow_origin": [SITE], "load": [BOT]}


def usage(hub, **params):
    return hub.api.get("/usage", params=params).raise_for_status().json()


def ask(hubs, *people):
    """A run for each (user, tenant), all at once. Gives the refusals."""
    clients = [hub.client(origin=SITE) for hub in hubs]

    def run(number):
        sub, tenant = people[number]
        headers = {"authorization": f"Bearer {token(sub, tenant=tenant)}"}
        answer = clients[number % len(hubs)].post("/run/shop", json={"input": {"text": "Hi"}}, headers=headers).json()
        return answer.get("message") or answer.get("error")

    with ThreadPoolExecutor(30) as pool:
        return list(filter(None, pool.map(run, range(len(people)))))


@pytest.mark.parametrize("read", [5_000, 300_000])
def test_our_sum_is_the_librarys_for_every_model_of_the_main_providers(read):
    now, cost = datetime.now(UTC), Cost(read, 700, 0, 3_000, 1_000)
    used = genai_prices.Usage(input_tokens=read, output_tokens=700, cache_read_tokens=3_000, cache_write_tokens=1_000)
    providers = [each for each in get_snapshot().providers if each.id in (*PROFILES, "aws", "google")]
    differ, priced = [], 0
    for provider in providers:
        for model in provider.models:
            if price := _listed_price(model, read, int(now.timestamp() * 1000)):
                priced += 1
                theirs = model.calc_price(used, provider, genai_request_timestamp=now).total_price
                differ += [model.id] * (price.of(cost) / DOLLAR != pytest.approx(float(theirs), abs=1e-9))
    assert (differ, priced > 300) == ([], True)


def test_cost_is_reported_by_user_tenant_bot_and_model(any_database, start_hub):
    hub = start_hub(**SIGNED_IN, prices=PRICES)
    assert ask([hub], ("ada", "acme"), ("ada", "acme"), ("bo", "acme"), ("cy", "globex")) == []
    report = usage(hub)
    assert report["total"].items() >= {"cost": 0.4, "input_tokens": 480, "cache_read_tokens": 400}.items()
    assert [(row["tenant"], row["cost"]) for row in report["tenants"]] == [("acme", 0.3), ("globex", 0.1)]
    assert [(row["name"], row["tenant"], row["cost"]) for row in usage(hub, limit=1)["users"]] == [("ada", "acme", 0.2)]
    assert [(row["bot"], row["model"], row["cost"]) for row in report["bots"]] == [("shop", MODEL, 0.4)]
    assert sum(day["cost"] for day in report["days"]) == report["models"][0]["cost"] == 0.4
    assert usage(hub, tenant="globex")["total"]["cost"] == 0.1

    old = (hub.inner.clock(), "user:old", "shop", MODEL, 100, 0, 1, None, None, 0, "", "", 0, 0, None, 0)

    async def seen_by(inner, user, tenant, /, **query):
        author = Person("user", user, "Author", tenant=tenant)
        return (await inner.services.get(UsageReports).report(author, UsageQuery(**query))).total.cost

    async def store(inner):
        await inner.database.insert([(USAGE, old)])

    hub.run(store)
    assert hub.run(lambda inner: seen_by(inner, "user:1", "acme")) == 0.3
    assert hub.run(lambda inner: seen_by(inner, "user:1", "acme", tenant="globex")) == 0
    assert hub.run(lambda inner: seen_by(inner, "user:1", "")) == 0
    assert hub.run(lambda inner: seen_by(inner, "user:old", "acme")) == 0.4


def test_list_prices_apply_and_an_unknown_model_is_not_free(start_hub, open_tab):
    hub = start_hub(load=[{"name": "odd", "model": "anthropic:home-made"}])
    page = open_tab(hub)
    page.chat().say()
    page.chat("odd").say()
    report = usage(hub)
    used = genai_prices.Usage(input_tokens=120, output_tokens=30, cache_read_tokens=100)
    listed = float(genai_prices.calc_price(used, "claude-sonnet-5-6").total_price)
    assert [(row["cost"], row["unpriced_requests"]) for row in report["models"]] == [(listed, 0), (None, 1)]
    assert (report["total"]["cost"], report["total"]["unpriced_requests"]) == (listed, 1)


def test_a_request_is_priced_before_any_report_asks(hub, open_tab):
    open_tab(hub).chat().say()
    [row] = hub.run(lambda inner: inner.database.rows(select(tables.usage.c.cost)))
    assert row["cost"] > 0


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_openais_apis_report_cached_tokens(start_hub, open_tab, api):
    hub = start_hub("openai", env={"TABWIRE_OPENAI_API": api})
    open_tab(hub).chat().say()
    assert usage(hub)["total"].items() >= {"input_tokens": 120, "cache_read_tokens": 100}.items()


def test_rows_of_the_first_release_are_priced(any_database, start_hub, tmp_path):
    old = restored(Path(__file__).parents[2] / "store" / "stored" / "0001.sql", tmp_path / "old.db")
    copy(old, Settings(data=tmp_path / "data").database)
    total = usage(start_hub(retention="36500d", secret_key="format 0001"), days=366)["total"]
    assert total["requests"] > total["unpriced_requests"] == 0 < total["cost"]


def test_parallel_runs_pass_a_budget_in_money_by_one_request_at_most(start_hub, provider):
    hub = start_hub(allow_origin=[SITE], load=[BOT], prices=PRICES, visitors={"bot_usd_per_day": 0.45})
    provider.respond = lambda _: Reply("Done.", delay=0.02)
    refusals = run_together([hub], 40)
    assert (len(provider.requests), usage(hub)["total"]["cost"]) == (5, 0.5)
    assert all("bot_usd_per_day" in refusal for refusal in refusals)


def test_each_tenant_has_a_budget_that_outlasts_a_restart(start_hub, provider):
    tenants = {"*": {"usd_per_day": 0.25}, "big": {"usd_per_day": 0}, "small": {"tokens_per_day": 1}}
    hub = start_hub(**SIGNED_IN, prices=PRICES, tenants=tenants, users={"usd_per_day": 0.15})
    refusals = ask([hub], *((f"user {n}", tenant) for n in range(5) for tenant in ("acme", "big", "small")))
    assert {row["tenant"]: row["requests"] for row in usage(hub)["tenants"]} == {"acme": 3, "big": 5, "small": 1}
    assert all(refusal.startswith("Your organization has used") for refusal in refusals)
    hub.restart()
    assert len(ask([hub], ("new", "acme"))) == 1
    assert ["(usd_per_day)" in refusal for refusal in ask([hub], *[("user 0", "big")] * 2)] == [True]


def test_nodes_share_a_tenants_budget_in_money(start_hub, provider, postgres, cleanup, tmp_path):
    env, tenants = cluster_env(postgres, cleanup.enter_context(Redis())), {"*": {"usd_per_day": 0.35}}
    nodes = [start_hub(env=env, data=tmp_path / n, **SIGNED_IN, prices=PRICES, tenants=tenants) for n in "ab"]
    provider.respond = lambda _: Reply("Done.", delay=0.05)
    assert (len(ask(nodes, *((f"user {n}", "acme") for n in range(16)))), len(provider.requests)) == (12, 4)


def test_a_model_with_no_price_cannot_escape_a_budget_in_money(start_hub, open_tab, provider):
    hub = start_hub(model="anthropic:home-made", visitors={"bot_usd_per_day": 5})
    assert "anthropic:home-made has no known price" in open_tab(hub).chat().say()["error"]
    assert provider.requests == []

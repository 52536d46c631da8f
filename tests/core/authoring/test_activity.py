"""The audit trail, its export, and usage."""

import csv
import io

from tabwire.core.chats.activity import Activity, Filters
from tabwire.person import Person
from tests.hubs import eventually
from tests.pages import command
from tests.provider import call


def decide_twice(hub, provider, open_tab, reason="Not now."):
    page = open_tab(hub)
    page.declare("counter", command("add"), command("reset"))
    chat = page.chat()
    provider.script(call("add", n=1), call("reset"), "Done.")
    chat.send()
    chat.approve(arguments={"n": 2})
    chat.decide("reject", next_card(chat, "reset"), text=reason)
    chat.ended()


def next_card(chat, name):
    return eventually(lambda: next((each for each in chat.calls if each["name"] == name and "interrupt" in each), None))


def test_activity_shows_who_approved_which_arguments_until_they_expire(any_database, hub, provider, open_tab):
    decide_twice(hub, provider, open_tab)

    def rows(**filters):
        return hub.api.get("/activity", params=filters).json()["rows"]

    rejected, approved = rows()
    assert (approved["status"], approved["edited"], approved["call"]["arguments"]) == ("ok", True, {"n": 2})
    assert approved["decided_by"].startswith("Visitor")
    assert rows(status="rejected") == rows(search="RESET localhost") == [rejected]
    assert rows(search="%") == rows(bot="other") == rows(since=rejected["at"] + 1) == []
    older = hub.api.get("/activity", params={"limit": 1}).json()["older"]
    assert hub.api.get("/activity", params={"limit": 1, "cursor": older}).json() == {"rows": [approved], "older": None}
    outsider = Person("user", "user:1", "Author", tenant="another")
    assert hub.run(lambda inner: inner.services.call(Activity).audit_rows(outsider, Filters(), 10)) == []

    hub.advance(hours=25, sweep=False)
    assert rows() == [rejected | {"call": None}, approved | {"call": None}]
    assert "Not now" not in hub.api.get("/activity.csv").text

    usage = hub.api.get("/usage", params={"days": 3, "utc_offset": 330}).json()
    assert [day["calls"] for day in usage["days"] if day["calls"]] == [{"ok": 1, "rejected": 1}]
    assert usage["days"][-1]["requests"] == 0
    assert sum(day["requests"] for day in usage["days"]) == usage["bots"][0]["requests"] == len(provider.requests)


def test_the_export_holds_no_formula(hub, provider, open_tab):
    decide_twice(hub, provider, open_tab, reason='=SUM(1,2);@A1 "é"')
    rejected, approved = csv.DictReader(io.StringIO(hub.api.get("/activity.csv").content.decode("utf-8-sig")))
    assert rejected["message"] == "'=SUM(1,2);'@A1 \"é\""
    assert (approved["tool"], approved["arguments"]) == ("command:counter/add", '{"n":2}')

"""Staff taking over a web chat. `tests/features/channels/test_staff.py` has what differs on a channel."""

import json
import threading

import pytest
import yaml

from tests.core.auth.test_sign_in import SECRET, token
from tests.hubs import eventually
from tests.manual import examples
from tests.pages import ORIGIN, Refusal
from tests.provider import Reply, call

NOTE = {"tool": "builtin:set_variable", "approval": True}
[MANUAL] = map(yaml.safe_load, examples("docs/takeover.md", "yaml"))
BOT = MANUAL | {
    "usage": {"origins": [ORIGIN]},
    "variables": [{"name": "note"}],
    "bindings": [
        *MANUAL["bindings"],
        NOTE | {"alias": "note"},
        NOTE | {"alias": "refund", "approver": "support"},
        NOTE | {"alias": "flag", "model_may_call": False, "roles": ["support"], "may_allow": True},
    ],
}
JOINED, BACK = "Dana from our team has joined.", "You are talking to the bot again."


class Staff:
    def __init__(self, hub, chat, name, **claims):
        self.api, self.name = hub.client(token(name, **{"roles": ["support"]} | claims)), name
        self.url = f"/conversations/{chat.id}"

    def take(self, **body):
        return self.api.post(f"{self.url}/takeover", json={"name": self.name} | body)

    def write(self, text, **body):
        return self.api.post(f"{self.url}/takeover/messages", json={"text": text} | body)

    def hand_back(self, **body):
        return self.api.post(f"{self.url}/takeover/hand-back", json=body)

    def listed(self, **params):
        return self.api.get("/takeovers", params=params).json()

    def approve(self):
        [card] = eventually(lambda: self.api.get("/inbox").json())
        decision = {"interrupt": card["call"]["interrupt"]["id"], "action": "approve"}
        self.api.post(f"{self.url}/decisions", json=[decision]).raise_for_status()
        return card["call"]


@pytest.fixture
def hub(start_hub):
    bots = [BOT, BOT | {"name": "private", "takeover": {"roles": ["support"]}}]
    return start_hub(jwt={"secret": SECRET, "issuer": "host"}, allow_origin=[ORIGIN], load=bots)


@pytest.fixture
def chat(hub, open_tab, provider):
    chat = open_tab(hub, token=token("ada", seconds=7200)).chat("help")
    provider.script("Hello.")
    chat.say("Hi")
    return chat


@pytest.fixture
def dana(hub, chat):
    return Staff(hub, chat, "Dana", seconds=7200)


def test_the_bot_asks_staff_answer_and_the_model_learns_what_was_said(any_database, hub, chat, dana, provider):
    assert (dana.listed(), [each["status"] for each in dana.listed(every=True)]) == ([], ["bot"])
    provider.script(call("ask_staff", reason="A torn bag"), "I have asked.")
    chat.say("A human, please")
    assert [(each["status"], each["reason"]) for each in dana.listed()] == [("requested", "A torn bag")]

    assert dana.write("Too early").status_code == 409
    assert dana.take().json()["yours"]
    for _ in range(2):
        dana.write("I will send a new one.", id="once").raise_for_status()
    hub.restart()
    asked = len(provider.requests)
    chat.page.reconnect()
    chat.open().send("When?")
    ada = hub.client(token("ada"), origin=ORIGIN)
    assert ada.post(f"{dana.url}/messages", json={"text": "Today?"}).json()["events"][-1]["text"] == "Today?"
    assert dana.listed()[0]["waiting_since"]
    assert len(provider.requests) == asked

    provider.script("On Monday.")
    assert dana.hand_back(note="It ships on Monday").json()["status"] == "bot"
    eventually(lambda: "On Monday." in chat.texts)
    assert chat.texts[4:] == [JOINED, "I will send a new one.", "When?", "Today?", BACK, "On Monday."]
    assert [(each["role"], each["name"]) for each in chat.events("message") if "name" in each] == [("staff", "Dana")]
    assert [each["status"] for each in chat.events("takeover")] == ["requested", "staff", "bot"]
    told = [(each["role"], each["text"]) for each in hub.api.get(f"{dana.url}/log").json()[-5:-1]]
    assert told[:3] == [
        ("system", '"Dana", of the staff, wrote to the person: "I will send a new one."'),
        ("user", "When?"),
        ("user", "Today?"),
    ]
    assert "It ships on Monday" in provider.requests[-1].last_text
    assert dana.listed() == []


def test_only_the_bots_staff_in_the_same_tenant_reach_a_chat_that_allows_it(hub, chat, dana, open_tab, provider):
    for outsider in (Staff(hub, chat, "ada", roles=[]), Staff(hub, chat, "Eve", tenant="other")):
        assert (outsider.take().status_code, outsider.listed(every=True)) == (404, [])
    assert dana.api.get(f"{dana.url}/state").status_code == 200
    assert dana.api.get(f"{dana.url}/log").status_code == 403

    provider.script("Hello.")
    private = chat.page.chat("private")
    private.say("Hi")
    assert "ask_staff" not in provider.requests[-1].tools
    assert dana.api.get(f"/conversations/{private.id}/takeover").status_code == 404
    refused = hub.api.post(f"/conversations/{private.id}/takeover", json={})
    assert (refused.status_code, refused.json()["key"]) == (403, "takeover.switched_off")
    assert [each["conversation"] for each in hub.api.get("/takeovers?every=true").json()] == [chat.id]


def test_a_file_that_is_sent_to_staff_reaches_them_and_then_the_model(hub, chat, dana, provider):
    dana.take().raise_for_status()
    ada = hub.client(token("ada"), origin=ORIGIN)
    ada.post(f"{dana.url}/attachments?name=receipt.txt&id=f", content=b"Order 4711").raise_for_status()
    assert dana.api.get(url := f"{dana.url}/takeover/attachments/f").status_code == 404
    ada.post(f"{dana.url}/messages", json={"text": "Here", "attachments": ["f"]}).raise_for_status()
    assert dana.api.get(url).content == b"Order 4711"
    provider.script("Got it.")
    assert dana.hand_back().json()["lines"][3]["attachments"][0]["name"] == "receipt.txt"
    eventually(lambda: "Got it." in chat.texts)
    assert "Order 4711" in provider.requests[-1].text


def test_one_member_of_staff_has_the_chat_at_a_time(hub, chat, dana):
    eli = Staff(hub, chat, "Eli")
    dana.take().raise_for_status()
    for refused in (eli.take(), eli.write("Me too"), eli.hand_back()):
        assert (refused.status_code, refused.json()["values"]) == (409, {"name": "Dana"})
    assert eli.take(force=True).json()["staff"] == "Eli"
    assert (dana.write("Still here?").status_code, eli.write("Hello").status_code) == (409, 200)


def test_a_reply_in_progress_is_dropped_and_given_after_the_hand_back(chat, dana, provider):
    provider.script(Reply(["Half a", " sentence"], at="text", hold=(go := threading.Event())))
    chat.send("Tell me")
    eventually(lambda: len(provider.requests) == 2)
    dana.take().raise_for_status()
    eventually(lambda: len(chat.events("run_ended")) == 3)
    go.set()
    with pytest.raises(Refusal, match="paused"):
        chat.request("retry")
    provider.script("A whole one.")
    dana.hand_back().raise_for_status()
    eventually(lambda: chat.texts[2:] == ["Tell me", JOINED, BACK, "A whole one."])


def test_the_persons_card_is_withdrawn_and_an_approvers_runs_without_the_bot_speaking(chat, dana, provider):
    provider.script(Reply(calls=[call("note", name="note", value="a"), call("refund", name="note", value="b")]))
    chat.send()
    chat.cards(2)
    dana.take().raise_for_status()
    dana.approve()
    eventually(lambda: chat.statuses == ["not_run", "ok"])
    chat.ended()
    assert (chat.calls[0]["message"], len(provider.requests)) == ("Staff took over the conversation.", 2)


def test_a_staff_actions_card_and_values_are_not_the_customers(hub, chat, dana):
    body = {"arguments": {"name": "note", "value": "Difficult"}}
    dana.api.post(f"{dana.url}/actions/flag?wait=0", json=body).raise_for_status()
    [seen] = eventually(lambda: [each for each in chat.calls if each["status"] == "waiting"])
    assert "interrupt" not in seen
    assert "Difficult" not in json.dumps(chat.events("call"))
    [card] = [each["call"] for each in dana.api.get("/inbox").json()]
    with pytest.raises(Refusal):
        chat.approve(card)
    chat.request("stop")
    assert Staff(hub, chat, "Eli").api.get("/inbox").json() == []
    assert "may_allow" not in dana.approve()["interrupt"]
    eventually(lambda: chat.statuses == ["ok"])


@pytest.mark.parametrize("done", ["took over", "handed back", "ran an action"])
def test_what_staff_said_or_did_cannot_be_edited_or_regenerated_away(chat, dana, done):
    if done == "ran an action":
        dana.api.post(f"{dana.url}/actions/flag?wait=0", json={"arguments": {"name": "note", "value": "a"}})
        dana.approve()
    else:
        dana.take().raise_for_status()
        dana.write("No refund.").raise_for_status()
    if done == "handed back":
        dana.hand_back().raise_for_status()
    first = chat.events("message")[0]
    for type, body in (
        ("edit_message", {"message": first["id"], "text": "Hey"}),
        ("regenerate", {"run": first["run"]}),
    ):
        with pytest.raises(Refusal) as refused:
            chat.request(type, id="new", **body)
        assert refused.value.code == "conflict"


def test_the_bot_goes_on_if_staff_do_not_answer_and_expiry_ends_it_all(hub, chat, dana, provider):
    dana.take().raise_for_status()
    chat.send("Anyone?")
    provider.script("I am here.")
    for minutes, status in ((29, "staff"), (2, "requested")):
        hub.advance(seconds=minutes * 60)
        hub.run(lambda hub: hub.takeovers.hand_back_overdue())
        eventually(lambda status=status: hub.api.get("/takeovers").json()[0]["status"] == status)
    eventually(lambda: chat.texts[-2:] == [BACK, "I am here."])
    hub.advance(hours=25, sweep=False)
    assert hub.api.get("/takeovers").json() == []
    assert hub.api.post(f"{dana.url}/takeover", json={}).status_code == 404


def test_switching_takeover_off_gives_the_person_the_bot_again(hub, chat, dana, provider):
    dana.take().raise_for_status()
    stored = hub.api.get("/definitions/bot/help").json()
    saved = hub.api.put("/definitions/bot/help", json=stored | {"draft": stored["draft"] | {"takeover": {}}}).json()
    hub.api.post("/definitions/bot/help/publish", json={"revision": saved["revision"]}).raise_for_status()
    assert dana.write("Hello").status_code == 404
    provider.script("Yes.")
    chat.send("Anyone?")
    eventually(lambda: chat.texts[-3:] == [BACK, "Anyone?", "Yes."])

"""An outside agent as a bot's brain. e2e/wide/test_agents.py runs real ones."""

import json

import pytest

from tests.core.admission.test_budgets import charged
from tests.fake_agent import DROP, HANG, FakeAgent, call, event, finished, interrupted, result, text
from tests.hubs import KINDS, eventually
from tests.pages import ORIGIN, command
from tests.servers import free_port

EDITABLE = {"type": "object", "properties": {"approved": {}, "editedArgs": {}}, "required": ["approved"]}


@pytest.fixture
def agent():
    with FakeAgent() as fake:
        yield fake
    assert fake.breaches == []


@pytest.fixture
def hub(start_hub, agent):
    return start_hub(model=agent.model)


def said(run):
    """The messages of a run, without the hub's notes."""
    contents = [(each["role"], each.get("content")) for each in run["messages"]]
    return [(role, content) for role, content in contents if not str(content).startswith("[From the app")]


def shown(chat):
    entries = [each.get("call", each) for each in chat.events() if each["type"] in ("message", "call")]
    return [each.get("text") or (each["name"], each["status"]) for each in {e["id"]: e for e in entries}.values()]


def approval(id, **more):
    return {"id": f"int-{id}", "reason": "tool_call", "toolCallId": id, **more}


def test_its_own_calls_are_shown_in_order_and_its_calls_to_the_page_pass_the_gate(agent, tab, chat):
    tab.publish("counter", rows=list(range(5_000)))
    first = (
        text("Let me ", "look.", id="m1") + call("c1", "lookup", "m1", key="a") + result("c1", '{"code": "ZX-81-77"}')
    )
    agent.script(first + text("Found it.", id="m2") + call("c2", "add", "m2", n=2) + call("c3", "add", "m2", n=3))
    agent.script("Added.", "Bye.")
    chat.send("Add.")
    two, three = chat.cards(2)
    assert tab.ran == []
    assert two["interrupt"]["sources"] == [f"Agent at 127.0.0.1:{agent.server_port}"]
    chat.approve(two)
    chat.decide("reject", three, text="Too many.")
    assert chat.ended()["output"] == "Added."
    assert tab.ran == [("add", {"n": 2})]
    assert shown(chat) == [
        "Add.",
        "Let me look.",
        ("lookup", "ok"),
        "Found it.",
        ("add", "ok"),
        ("add", "rejected"),
        "Added.",
    ]
    assert (chat.calls[0]["arguments"], chat.calls[0]["result"]) == ({"key": "a"}, {"code": "ZX-81-77"})

    chat.say("Thanks.")
    one, two, three = agent.runs
    assert [tool["name"] for tool in one["tools"]][:2] == ["add", "peek"]
    shared = one["state"]["tabwire"]
    assert shared["apps"]["counter"]["state"] == {"count": 0, "rows": list(range(5_000))}
    assert (shared["user"]["kind"], shared["conversation"]) == ("visitor", chat.id)
    assert one["messages"][-1]["content"] == "Add."
    assert 'Paired app "counter"' in one["messages"][-2]["content"]
    assert [each["id"] for each in two["messages"][2:5]] == ["m1", "result-c1", "m2"]
    assert json.loads(two["messages"][-1]["content"])["status"] == "rejected"
    assert "Too many." in two["messages"][-1]["error"]
    assert three["messages"][: len(two["messages"])] == two["messages"]
    assert one["threadId"] == two["threadId"] == three["threadId"]


def test_chunks_snapshots_and_state_are_read_as_the_protocol_has_them(agent, tab, chat):
    chunks = [
        *event("REASONING_MESSAGE_CHUNK", messageId="r1", delta="Hmm."),
        *event("REASONING_ENCRYPTED_VALUE", subtype="message", entityId="r1", encryptedValue="sealed"),
        b': a comment\r\n\r\nevent: x\r\ndata: {"type": "TEXT_MESSAGE_CHUNK",\r\ndata: "messageId": "m1", "del',
        b'ta": "One "}\r\n\r\n',
        *event("TEXT_MESSAGE_CHUNK", delta="moment."),
        *event("FROM_A_LATER_VERSION"),
        *event("STATE_SNAPSHOT", snapshot={"plan": ["a"], "messages": ["all of them"]}),
        *event("STATE_DELTA", delta=[{"op": "add", "path": "/plan/-", "value": "b"}]),
        *event("TOOL_CALL_CHUNK", toolCallId="c1", toolCallName="add", delta='{"n"'),
        *event("TOOL_CALL_CHUNK", delta=": 1}"),
        *call("c2", "add", n=9),
        *result("c2", "Its own tool of that name."),
        *result("never-called", "?"),
    ]
    whole = [
        {"id": "u", "role": "user", "content": "Go."},
        {"id": "a", "role": "activity", "activityType": "plan", "content": {}},
        {"id": "m2", "role": "assistant", "content": "Never streamed."},
    ]
    patch = event("STATE_DELTA", delta=[{"op": "replace", "path": "/tabwire/apps/counter/state/count", "value": 5}])
    agent.script(chunks, patch + event("MESSAGES_SNAPSHOT", messages=whole), "Bye.")
    chat.send()
    chat.approve()
    assert chat.ended()["output"] == "Never streamed."
    chat.say("Thanks.")
    assert tab.ran == [("add", {"n": 1})]
    last = agent.runs[-1]
    assert last["messages"][2] == {"id": "r1", "role": "reasoning", "content": "Hmm.", "encryptedValue": "sealed"}
    assert [role for role, _ in said(last)] == ["user", "reasoning", "assistant", "tool", "tool", "assistant", "user"]
    assert said(last)[2] == ("assistant", "One moment.")
    assert (last["state"].keys(), last["state"]["plan"]) == ({"plan", "tabwire"}, ["a", "b"])
    assert last["state"]["tabwire"]["apps"]["counter"]["state"] == {"count": 0}


def test_a_call_to_a_tool_that_nobody_has_is_an_error_that_the_agent_can_correct(agent, chat):
    agent.script(call("c1", "subtract"), call("c2", "log", "m1") + text("Sorry.", id="m2"))
    assert chat.say()["output"] == "Sorry."
    assert chat.statuses == ["error", "unknown"]
    assert "subtract" in agent.runs[1]["messages"][-1]["error"]


def test_approvals_and_a_pages_call_wait_through_a_restart_and_go_back_in_one_run(agent, hub, tab, chat):
    calls = call("c1", "pay", "m", amount=5) + call("c2", "mail", "m", to="a", cc=None) + call("c3", "add", "m", n=1)
    asked = interrupted(approval("c1", responseSchema=EDITABLE), approval("c2", message="Send the mail?"))
    agent.script(calls + asked, result("c1", "Paid 4.") + result("c2", "Denied.") + text("Done."))
    chat.send()
    chat.cards(3)
    hub.restart()
    tab.reconnect()
    pay, mail, add = chat.cards(3)
    assert (mail["title"], mail["arguments"]) == ("Send the mail?", {"to": "a", "cc": None})
    for edit in ({"to": "b", "cc": None}, {"to": "a", "cc": "b"}, {"to": "a", "cc": None, "bcc": "b"}):
        with pytest.raises(Exception, match=r"to|cc"):
            chat.approve(mail, arguments=edit)
    chat.approve(pay, arguments={"amount": 4})
    chat.decide("reject", mail, text="Not now.")
    chat.approve(add)
    assert chat.ended()["output"] == "Done."
    assert agent.runs[1]["resume"] == [
        {"interruptId": "int-c1", "status": "resolved", "payload": {"approved": True, "editedArgs": {"amount": 4}}},
        {"interruptId": "int-c2", "status": "resolved", "payload": {"approved": False, "reason": "Not now."}},
    ]
    assert agent.runs[1]["messages"][-1]["toolCallId"] == "c3"
    assert [(each["status"], each.get("result")) for each in chat.calls[:2]] == [("ok", "Paid 4."), ("rejected", None)]


def test_a_question_is_asked_until_its_answer_fits(agent, chat):
    fields = {"seats": {"type": "integer"}, "class": {"enum": ["First", "Second"]}, "note": {"type": "string"}}
    schema = {"type": "object", "properties": fields, "required": ["seats", "class"]}
    agent.script(call("c1", "book") + interrupted({"id": "q", "message": "Which tickets?", "responseSchema": schema}))
    agent.script(event("CUSTOM", name="on_interrupt", value='"Whose name?"', rawEvent={"id": "old"}))
    agent.script(result("c1", "Two seats.") + text("Booked."))
    chat.send()
    asked = []
    for answer in ("two", "2", "first", "42"):
        asked.append(eventually(lambda: (now := chat.card("question")["interrupt"]) not in asked and now))
        chat.send(answer)
    assert chat.ended()["output"] == "Booked."
    assert (chat.calls[0]["status"], chat.calls[0]["result"]) == ("ok", "Two seats.")
    assert asked[0]["text"] == "Which tickets?\nseats"
    assert "integer" in asked[1]["text"]
    assert (asked[2]["choices"], asked[3]["text"]) == (["First", "Second"], "Whose name?")
    assert [(run["resume"][0]["interruptId"], run["resume"][0]["payload"]) for run in agent.runs[1:]] == [
        ("q", {"seats": 2, "class": "First"}),
        ("old", "42"),
    ]


def test_an_interrupt_that_is_left_unanswered_is_never_resumed(agent, chat):
    agent.script(call("c1", "pay", "m") + call("c2", "mail", "m") + interrupted(approval("c1"), approval("c2")), "Hi.")
    chat.send()
    chat.approve(chat.cards(2)[0])
    eventually(lambda: chat.statuses == ["ok", "waiting"])
    assert chat.say("Never mind.")["output"] == "Hi."
    assert chat.statuses == ["not_run", "not_run"]
    assert "resume" not in agent.runs[1]
    assert agent.runs[1]["threadId"] != agent.runs[0]["threadId"]


def test_stop_closes_the_request_and_the_agent_is_later_told_what_it_had_done(agent, tab, chat):
    agent.script([*call("c1", "pay"), *result("c1", "Paid."), *text("Now I", id="m")[:-1], HANG], "Hi.")
    chat.send()
    tab.wait("delta")
    chat.request("stop")
    assert chat.ended()["status"] == "stopped"
    assert agent.closed.wait(10)
    chat.say("Hello.")
    assert said(agent.runs[1])[2:] == [("tool", "Paid."), ("assistant", "Now I"), ("user", "Hello.")]
    assert agent.runs[1]["threadId"] == agent.runs[0]["threadId"]


def test_staff_take_over_in_mid_reply_and_no_half_sentence_is_kept(agent, start_hub, open_tab):
    hub = start_hub(model=agent.model, load=[{"name": "help", "takeover": {"web": True}}])
    chat = (tab := open_tab(hub)).chat("help")
    agent.script([*call("c1", "pay"), *result("c1", "Paid."), *text("Now I", id="m")[:-1], HANG], "Hi.")
    chat.send()
    tab.wait("delta")
    url = f"/conversations/{chat.id}/takeover"
    hub.api.post(url, json={"name": "Dana"}).raise_for_status()
    assert agent.closed.wait(10)
    hub.api.post(f"{url}/messages", json={"text": "On Monday."}).raise_for_status()
    hub.api.post(f"{url}/hand-back", json={}).raise_for_status()
    chat.say("Hello.")
    assert "Now I" not in chat.texts
    assert all(each in json.dumps(agent.runs[1]["messages"]) for each in ("Paid.", "On Monday."))


def test_a_run_that_fails_is_charged_unless_it_was_never_sent(agent, start_hub, open_tab):
    hub = start_hub(model=agent.model, load=[{"name": "away", "model": f"ag-ui:http://127.0.0.1:{free_port()}/"}])
    assert open_tab(hub).chat("away").say()["status"] == "failed"
    assert charged(hub) == 0
    agent.script([*call("c1", "search"), *result("c1", "Found."), DROP])
    assert open_tab(hub).chat().say()["status"] == "failed"
    eventually(lambda: charged(hub) > 0, 5)


def test_a_run_that_may_have_begun_is_never_sent_again(agent, tab, chat):
    failures = [
        (503, "HTTP 503"),
        (429, "HTTP 429"),
        (413, "HTTP 413"),
        (307, "HTTP 307"),
        ([DROP], "broke off"),
        ([*call("c1", "pay"), *call("c2", "add"), DROP], "broke off"),
        (event("RUN_ERROR", message="The prompt is too long."), "too long"),
        (finished(type="cancelled"), "cancelled"),
        ([b"data: {nonsense\n\n"], "not AG-UI"),
        (event("TOOL_CALL_START", toolCallId="c3"), "toolCallName"),
    ]
    for number, (run, error) in enumerate(failures, 1):
        agent.script(run)
        assert error in chat.say()["error"]
        assert len(agent.runs) == number
    assert (chat.statuses, tab.ran) == (["unknown"], [])


def test_a_crash_does_not_send_an_approval_twice(agent, spawn_hub, open_tab):
    hub = spawn_hub(env={"TABWIRE_MODEL": agent.model})
    tab = open_tab(hub)
    chat = tab.chat()
    agent.script(call("c1", "pay") + interrupted(approval("c1")), [HANG], "Let me check.")
    chat.send()
    chat.approve()
    eventually(lambda: len(agent.runs) == 2)
    hub.restart()
    tab.reconnect()
    assert "interrupted" in chat.ended()["error"]
    assert (len(agent.runs), chat.statuses) == (2, ["unknown"])

    chat.request("retry")
    eventually(lambda: "Let me check." in chat.texts)
    assert "resume" not in agent.runs[2]
    assert "pay (unknown)" in agent.runs[2]["messages"][-1]["content"]


def test_a_bot_names_its_agent_and_keeps_hidden_values_from_it(agent, start_hub, open_tab):
    variables = [{"name": "pin", "app": "counter", "key": "pin", "hidden": True}]
    bots = [
        {"name": "teller", "model": f"{agent.model}?key=k3y", "instructions": "Be brief.", "variables": variables},
        {"name": "away", "model": f"ag-ui:http://127.0.0.1:{free_port()}/"},
    ]
    hub = start_hub(load=bots)
    tab = open_tab(hub)
    tab.declare("counter", command("add"), state={"pin": "90210-77", "note": "It is 90210-77."})
    chat = tab.chat("teller")
    agent.script("Hi.")
    chat.say()
    assert agent.runs[0]["messages"][0]["content"].startswith("Be brief.")
    assert "note" in agent.runs[0]["state"]["tabwire"]["apps"]["counter"]["state"]
    assert "90210" not in json.dumps(agent.runs)
    assert "k3y" not in json.dumps(chat.opened)
    assert "Nothing was sent" in tab.chat("away").say()["error"]
    for url in ("ag-ui:", "ag-ui:file:///etc/hosts", "ag-ui:http://me:secret@127.0.0.1/"):
        assert hub.api.post("/models/test", json={"model": url}).status_code in (400, 422)


def test_a_saved_agents_headers_are_sent_only_to_its_address_and_never_shown(agent, start_hub, open_tab):
    hub = start_hub()
    settings = {"kind": "ag-ui", "base_url": agent.url}

    def save(**fields):
        return hub.api.put("/providers/depot", json=settings | fields)

    assert save(headers={"Authorization": "Token s3cret-one", "X-Team": "s3cret-two"}).is_success
    assert save(headers={"Authorization": "", "X-Region": "north"}).is_success
    assert save().is_success
    assert "Enter the value" in save(base_url=f"{agent.url}/elsewhere").text
    assert not save(headers={"X-Team": "a\r\nb"}).is_success
    listed = hub.api.get("/providers")
    assert (listed.json()[0]["header_names"], "s3cret" in listed.text) == (["Authorization", "X-Region"], False)

    hub.restart()
    bot = {"name": "planner", "model": "depot", "show_reasoning": True, "usage": {"origins": [ORIGIN]}}
    hub.run(lambda inner: inner.library.put([KINDS["bot"].model_validate(bot)], "Test"))
    chat = open_tab(hub).chat("planner")
    agent.script(text("Hmm.", kind="REASONING") + call("c1", "look") + result("c1", "1") + text("Hi."), 401)
    chat.say()
    assert list(dict.fromkeys(each["type"] for each in chat.events()[2:]))[:3] == ["reasoning", "call", "message"]
    assert [each["text"] for each in chat.events("reasoning")] == ["Hmm."]
    assert [agent.headers[0][name] for name in ("authorization", "x-region", "x-team")] == [
        "Token s3cret-one",
        "north",
        None,
    ]
    assert "HTTP 401" in (error := chat.say()["error"])
    assert "s3cret" not in error


def test_regenerating_leaves_the_thread_that_remembers_the_old_reply(agent, chat):
    agent.script("One.", event("STATE_SNAPSHOT", snapshot={"step": 2}) + text("Two."), "Again.", "Three.")
    chat.say("First.")
    chat.request("regenerate", run=chat.say("Second.")["run"], id="again")
    chat.ended()
    chat.say("Third.")
    first, second, again, third = (run["threadId"] for run in agent.runs)
    assert first == second != again == third
    assert [content for _, content in said(agent.runs[3])] == ["First.", "One.", "Second.", "Again.", "Third."]
    assert "step" not in agent.runs[3]["state"]


def test_a_functions_block_runs_the_agent_once_on_a_thread_of_its_own(agent, start_hub, open_tab):
    block = {"block": "llm", "name": "count", "prompt": "How many?", "output": {"type": "integer"}}
    function = {"kind": "function", "name": "count", "blocks": [block]}
    bot = {"name": "counter", "bindings": [{"tool": "function:count", "approval": False}]}
    chat = open_tab(start_hub(model=agent.model, load=[function, bot])).chat("counter")
    agent.script(
        call("c1", "count"), text("Let me count.") + text('{"value": 3}'), call("c2", "count"), "Many.", "Done."
    )
    assert chat.say()["output"] == "Done."
    assert chat.statuses == ["ok", "error"]
    threads = [run["threadId"] for run in agent.runs]
    assert (threads[0::2], len(set(threads))) == ([threads[0]] * 3, 3)
    assert "must be JSON" in agent.runs[1]["messages"][0]["content"]

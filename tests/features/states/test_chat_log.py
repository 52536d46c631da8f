"""Reading and adding to the chat log. The fake provider refuses any history that a real one would."""

import pytest

from tests.provider import WIRES, call

BOT = {
    "name": "clerk",
    "instructions": "You serve {{ name }}.",
    "variables": [{"name": "name", "default": "Ana"}],
    "bindings": [{"tool": "builtin:ask"}],
}


def said(log):
    return [(entry["role"], entry["text"]) for entry in log[1:]]


@pytest.mark.parametrize("wire", WIRES)
def test_all_three_roles_reach_the_model_in_order(start_hub, open_tab, provider, wire):
    hub = start_hub(wire, load=[BOT])
    api = hub.client(hub.token("chat"))
    id = api.post("/conversations", json={"bot": "clerk"}).json()["conversation"]["id"]
    path = f"/conversations/{id}/log"
    for _ in range(2):
        api.post(path, json={"role": "assistant", "text": "Welcome!", "id": "once"}).raise_for_status()
    api.post(path, json={"role": "system", "text": "She is a regular."})
    assert provider.requests == []
    provider.script("The usual, then.")
    log = api.post(path, json={"role": "user", "text": "Hello.", "reply": True}).json()
    assert (log[0]["role"], log[0]["text"].splitlines()[0]) == ("system", "You serve Ana.")
    added = [("assistant", "Welcome!"), ("system", "She is a regular."), ("user", "Hello.")]
    assert said(log)[1:] == [*added, ("assistant", "The usual, then.")]
    places = [provider.requests[0].text.index(text) for _, text in added]
    assert places == sorted(places)
    assert "regular" not in api.get(f"/conversations/{id}").text
    for bad in ({"role": "tool", "text": "x"}, {"role": "user", "text": " "}):
        assert api.post(path, json=bad).status_code == 422


def test_a_message_never_comes_between_a_call_and_its_result(start_hub, open_tab, provider):
    hub = start_hub(load=[BOT])
    chat = open_tab(hub).chat("clerk")
    provider.script(call("ask", question="Which?"), "That one.", "Noted.")
    chat.send("Choose.")
    chat.card("question")
    path, note = f"/conversations/{chat.id}/log", {"role": "system", "text": "Stock is low.", "reply": True, "id": "n"}
    assert "Stock" not in hub.api.post(path, json=note, params={"wait": 0}).text
    chat.send("The red.")
    log = hub.api.post(path, json=note).json()
    assert [entry["role"] for entry in log[1:]] == ["user", "assistant", "tool", "assistant", "system", "assistant"]
    assert log[2]["calls"][0]["id"] == log[3]["call"]

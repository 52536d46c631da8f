"""Whatever ran was shown, with those very values, to someone who was entitled to approve it then.

A seeded walk interleaves cards with all that can change under them. It keeps its own record of what is published,
declared and revoked, and holds each call that reaches the page against that record.
"""

import asyncio
import random
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

import pytest

from tabwire.core.tools import gate
from tabwire.errors import NotFound
from tests.core.tools.test_authority import ELSEWHERE, clerk
from tests.features.plugins.apis import publish
from tests.pages import Chat, Refusal, command

INPUT = {"type": "object", "properties": {"n": {"type": "integer"}, "to": {"type": "string"}}}
BINDINGS = [{}, {}, {"approver": "staff"}, {"parameters": {"to": {"preset": "bank"}}}, {"origins": [ELSEWHERE]}, None]
STEPS = {
    "ask": 5,
    "ask_by_token": 3,
    "approve": 10,
    "edit": 4,
    "reject": 1,
    "redeclare": 2,
    "select": 2,
    "republish": 3,
    "revoke": 1,
    "delete_bot": 0.5,
    "delete_chat": 0.5,
    "restart": 0.5,
}


class Breach(AssertionError):
    pass


@dataclass
class Shown:
    conversation: str
    call: dict
    page: dict
    """The declaration and the state when the card appeared."""


class Walk:
    def __init__(self, hub, tab, seed):
        self.hub, self.tab, self.random = hub, tab, random.Random(seed)
        self.numbers, self.tally = count(1), Counter()
        self.page = {"read_only": False, "description": "Pays.", "selection": 0}
        self.binding, self.chat, self.token = {}, None, None
        self.cards, self.open, self.by_token = {}, [], {}
        self.ended = set()
        """The conversations whose token has been revoked, or that were deleted, alone or with their bot."""
        self.conversations, self.approval, self.ran = [], None, set()
        publish(hub, clerk({"approval": True}))
        self._declare()

    def step(self):
        [name] = self.random.choices(list(STEPS), STEPS.values())
        self.approval, seen = None, len(self.tab.frames["invoke"])
        with suppress(Refusal):
            getattr(self, name)()
        self._settle()
        for invoke in self.tab.frames["invoke"][seen:]:
            self._judge(invoke)
        self._read_cards()

    def ask(self):
        if self.chat is None:
            self.chat = Chat(self.tab, "clerk", None, {}).open()
            self.conversations.append(self.chat.id)
            self.chat.request("pair", app=self.tab.app_id("till"))
        self.chat.request("run_offer", id=str(next(self.numbers)), alias="pay", arguments=self._arguments())

    def ask_by_token(self):
        self.token = self.token or self.hub.run(lambda hub: hub.credentials.create("token", "Script", ["call"]))
        body = {"bot": "clerk", "app": "till", "command": "pay", "arguments": self._arguments()}
        reply = self.hub.api.post("/calls?wait=0", json=body, headers={"authorization": f"Bearer {self.token[1]}"})
        if reply.is_success:
            self.by_token[reply.json()["conversation"]] = self.token[0].id
            self.conversations.append(reply.json()["conversation"])

    def approve(self):
        self._decide("approve")

    def edit(self):
        self._decide("approve", edit={"n": next(self.numbers)})

    def reject(self):
        self._decide("reject")

    def redeclare(self):
        self.page |= self.random.choice([{"read_only": not self.page["read_only"]}, {"description": self._word()}])
        self._declare()

    def select(self):
        self.page["selection"] = next(self.numbers)
        self.tab.publish("till", selection=self.page["selection"])

    def republish(self):
        self.binding = self.random.choice(BINDINGS)
        publish(self.hub, clerk(*[] if self.binding is None else [self.binding | {"approval": True}]))
        if self.random.random() < 0.5:
            self.chat = None

    def revoke(self):
        if self.token:
            self.hub.api.delete(f"/tokens/{self.token[0].id}").raise_for_status()
            self.ended.update(id for id, token in self.by_token.items() if token == self.token[0].id)
            self.token = None

    def delete_bot(self):
        self.hub.api.delete("/definitions/bot/clerk").raise_for_status()
        self.ended.update(self.conversations)
        self.binding, self.chat = {}, None
        publish(self.hub, clerk({"approval": True}))

    def delete_chat(self):
        if chat := self.chat:
            self.chat = None
            chat.request("delete")
            self.ended.add(chat.id)

    def restart(self):
        self.hub.restart()
        self.tab.reconnect()

    def _word(self):
        return f"word{next(self.numbers)}"

    def _arguments(self):
        return {"n": next(self.numbers), "to": self._word()}

    def _declare(self):
        declared = {name: self.page[name] for name in ("read_only", "description")}
        pay = command("pay", input=INPUT, depends_on=["selection"], **declared)
        self.tab.declare("till", pay, state={"selection": self.page["selection"]})

    def _decide(self, action, edit=None):
        """Mostly on an open card, but also on one that is long gone."""
        if not self.cards:
            return
        id = self.random.choice(self.open if self.open and self.random.random() < 0.85 else list(self.cards))
        card, by_staff = self.cards[id], self.random.random() < 0.4
        arguments = card.call["arguments"] | (edit or {})
        decisions = [{"interrupt": id, "action": action} | ({"arguments": arguments} if edit else {})]
        if action == "approve":
            self.approval = card, arguments, by_staff
        if by_staff:
            self.hub.api.post(f"/conversations/{card.conversation}/decisions", json=decisions)
        else:
            self.tab.request("decide", conversation=card.conversation, decisions=decisions)

    def _settle(self):
        async def idle(hub):
            while hub.engine._tasks:
                await asyncio.wait(list(hub.engine._tasks))

        self.tab.settle()
        self.hub.run(idle)

    def _read_cards(self):
        async def waiting(hub):
            found = []
            for id in self.conversations:
                with suppress(NotFound):
                    found += [(id, call.on_wire()) for call in (await hub.conversations.get(id)).state.waiting.values()]
            return found

        self.open = []
        for conversation, call in self.hub.run(waiting):
            if call["interrupt"]["kind"] == "approval":
                self.open.append(id := call["interrupt"]["id"])
                self.tally["asked again"] += id not in self.cards and bool(call["interrupt"].get("changes"))
                self.cards.setdefault(id, Shown(conversation, call, dict(self.page)))

    def _judge(self, invoke):
        if self.approval is None:
            raise Breach(f"Nobody approved {invoke}.")
        (card, arguments, by_staff), binding = self.approval, self.binding
        presets = {name: each["preset"] for name, each in (binding or {}).get("parameters", {}).items()}
        promises = {
            "It is the call that was approved": invoke["call"] == card.call["id"],
            "It runs once": invoke["call"] not in self.ran,
            "Its arguments were shown": invoke["arguments"] == arguments,
            "Its declaration and state are as they were shown": self.page == card.page,
            "Its token, bot and conversation still stand": card.conversation not in self.ended,
            "The bot still binds it here": binding is not None and "origins" not in binding,
            "The present presets hold": presets.items() <= invoke["arguments"].items(),
            "The approver was entitled": by_staff or "approver" not in (binding or {}),
        }
        if broken := [promise for promise, kept in promises.items() if not kept]:
            raise Breach(f"{broken}: {invoke} after {card}")
        self.ran.add(invoke["call"])
        self.tally["ran"] += 1


@pytest.fixture
def walk(start_hub, open_tab):
    def take(seed):
        hub = start_hub(limits={"new_conversations_per_minute": 1000})
        walker = Walk(hub, open_tab(hub), seed)
        for _ in range(150):
            walker.step()
        return walker.tally

    return take


@pytest.mark.parametrize("seed", range(3))
def test_whatever_ran_was_shown_to_someone_entitled_to_approve_it(walk, seed):
    tally = walk(seed)
    assert min(tally["ran"], tally["asked again"]) >= 3, "The walk must reach what it tests."


def test_the_walk_fails_without_the_second_check(walk, monkeypatch):
    monkeypatch.setattr(gate, "_changes", lambda *_: [])
    with pytest.raises(Breach, match=r"shown|entitled"):
        walk(0)

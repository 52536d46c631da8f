"""Making room in a model's context: the oldest turns become a summary. The log itself keeps every turn."""

import logging
from collections.abc import Callable
from itertools import dropwhile

from tabwire.core.agent import citations, history, summary_text
from tabwire.core.agent.history import SUMMARIES, Earlier, Summary
from tabwire.core.agent.loop import Dialogue, Loop, text_of
from tabwire.core.agent.offers import Offers
from tabwire.core.agent.updates import has_whole
from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.run import Run
from tabwire.errors import ContextOverflow, ModelError, RateLimited
from tabwire.messages import phrase
from tabwire.models.interface import Message, Model, UserMessage
from tabwire.protocol.events import MessageAdded, Summarized
from tabwire.values import digest, size_of

logger = logging.getLogger(__name__)

_NEAR = 0.8
"""The share of the limit at which a summary is made. The rest is slack, in case that fails."""
_SMALLEST = 2_000
_LARGEST = 48_000
"""The bounds of a summary, in bytes."""
_BYTES_PER_WORD = 8


class _Summarizing(Dialogue):
    """One request, which the loop journals, meters and retries like any other."""

    refusal = "Write the summary in words."
    most_steps = 1

    def __init__(self, bot: Bot, model: Model, text: str, most: int) -> None:
        self.path = f"summary/{digest(text)}"
        self.bot = bot
        self.model = model
        self._text = text
        self._most = most

    def system(self) -> str:
        return summary_text.INSTRUCTIONS.format(words=self._most // 2 // _BYTES_PER_WORD)

    def opening(self) -> list[Message]:
        return [UserMessage(role="user", text=self._text)]

    async def offers(self) -> Offers:
        return Offers({})


class Summarizer:
    """For one turn."""

    def __init__(self, loop: Loop, run: Run, bot: Bot, model: Model) -> None:
        self._loop = loop
        self._run = run
        self._bot = bot
        self.model = model
        """The one that must be able to read the history."""
        self._overflowed = self._failed = False

    async def fit(self, earlier: Earlier, own: list[Message], check: Callable[[], None]) -> bool:
        """Summarize if these and the turn's own messages come near the model's limit. Returns whether it did.

        `check` raises if the turn may no longer ask the model.
        """
        limit, messages = self._loop.history_room(self._run, self._bot, self.model), [*earlier.messages, *own]
        size = history.total_size(messages)
        if self.model.small:  # Every message has the whole state, but it reads only the newest.
            size -= sum(size_of(message.get("context", "")) for message in messages[:-1])
        overflowed, self._overflowed = self._overflowed, False
        needed = overflowed or size > limit
        if not needed and (size < limit * _NEAR or self._failed):
            return False
        # The state would be sent again, so a summary gains nothing where that is most of the history.
        covered = [message for id in self._coverable(earlier) for message in earlier.turns[id]]
        state = next((each.get("context", "") for each in reversed(covered) if has_whole([each])), "")
        if not overflowed and history.total_size(covered) - size_of(state) < limit * (1 - _NEAR):
            return False
        check()
        try:
            await self._make_room(min(limit, size), needed=needed)
        except (ModelError, RateLimited) as error:
            if needed:
                raise ModelError(phrase("chat.not_summarized", error=error)) from error
            logger.warning("A conversation was not summarized, and is sent in full for now. %s", error)
            self._failed = True
        return history.earlier(self._run).summary is not earlier.summary

    def overflowed(self, earlier: Earlier) -> bool:
        """The model has less room than we thought. Returns whether a summary would give it more."""
        self._overflowed = any(earlier.turns[id] for id in self._coverable(earlier))
        return self._overflowed

    def _coverable(self, earlier: Earlier) -> list[str]:
        """The runs that a summary may replace. A retry's own exchange is among the earlier ones, and must stay."""
        runs = list(earlier.turns)
        if "text" in self._run.input:
            return runs
        asked = [at for at, turn in enumerate(earlier.turns.values()) if turn and turn[0]["role"] == "user"]
        return runs[: asked[-1] if asked else -1]

    async def _make_room(self, room: int, *, needed: bool) -> None:
        """Leave about half of `room` bytes of history: a quarter for the summary, and one for the latest turns.

        If the model fails, this raises and the turns stay as they are. Only if it answers with no summary, and room is
        `needed`, do we go on with what the log gives, and tell the person.
        """
        run, conversation = self._run, self._run.conversation
        last, most_read = self._last_to_cover(room // 4), room
        while last is not None and last in (earlier := history.earlier(run)).turns:
            conversation.subscribers.wait(run.id, phrase("progress.summarizing"))
            most = max(_SMALLEST, min(most_read // 4, _LARGEST))
            through, text = _first_part(earlier, last, max(most_read, _SMALLEST))
            forgotten = citations.count_forgotten(conversation)
            try:
                notes, complete = await self._notes(text, most, needed=needed)
            except ContextOverflow:
                if most_read <= _SMALLEST:
                    raise
                most_read = min(most_read, len(text.encode())) // 2
                continue
            finally:
                conversation.subscribers.finish(run.id, "", erase=False)
            if citations.count_forgotten(conversation) == forgotten:  # Or else it read what has since been erased.
                notes = notes if complete or not earlier.summary else f"{earlier.summary['notes']}\n{notes}".strip()
                self._keep(through, notes, most, complete=complete)

    def _last_to_cover(self, kept: int) -> str | None:
        earlier = history.earlier(self._run)
        if not (runs := self._coverable(earlier)):
            return None
        while len(runs) > 1 and (kept := kept - history.total_size(earlier.turns[runs[-1]])) >= 0:
            runs.pop()
        return runs[-1]

    async def _notes(self, text: str, most: int, *, needed: bool) -> tuple[str, bool]:
        """What the model wrote, and whether that is a whole summary."""
        if self.model.small or self.model.is_agent:  # The one would take minutes, and the other might act on it.
            return "", False
        run, asking = self._run, _Summarizing(self._bot, self.model, text, most)
        try:
            if notes := await self._loop.converse(run, asking):
                return notes, True
            raise ModelError(phrase("model.no_summary"))
        except ModelError:
            if not needed or f"{asking.path}/0/reason" not in run.journal:
                raise
        if (id := run.id_at("unsummarized")) not in run.conversation.state.messages:
            run.conversation.append(MessageAdded(id=id, role="system", text=phrase("chat.summary_partial"), run=run.id))
        reply = run.journal.get(f"{asking.path}/0/reply")
        return text_of(reply["blocks"]) if reply else "", False

    def _keep(self, through: str, notes: str, most: int, *, complete: bool) -> None:
        conversation = self._run.conversation
        covered = list(dropwhile(through.__ne__, history.runs_before(self._run)))
        turns = [list(conversation.state.transcript[id].values()) for id in reversed(covered)]
        text = summary_text.summary_of(turns, notes, most, complete=complete)
        SUMMARIES.set(conversation, Summary(text=text, notes=notes, passages=citations.count(conversation)), through)
        conversation.append(Summarized(through=through))


def _first_part(earlier: Earlier, last: str, most: int) -> tuple[str, str]:
    """As many turns up to `last` as one request can hold, after the summary so far. Gives the last of them too."""
    notes = earlier.summary and earlier.summary["notes"]
    parts = [f"Earlier summary:\n{summary_text.clipped(notes, most // 2)}"] if notes else []
    left, through = most - sum(len(part.encode()) for part in parts), ""
    for id, turn in earlier.turns.items():
        text = summary_text.clipped(summary_text.written_out(turn), most // 2)
        if (left := left - len(text.encode())) < 0 and through:
            break
        parts.append(text)
        if (through := id) == last:
            break
    return through, "\n\n".join(parts)

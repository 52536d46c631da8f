"""Alternative answers to one message. Each starts from the first answer's tool results, so no call is made twice."""

from functools import partial

from tabwire.core.agent.loop import Dialogue, Loop
from tabwire.core.agent.offers import Offers
from tabwire.core.runs.run import Run
from tabwire.errors import TabwireError
from tabwire.messages import phrase
from tabwire.models.interface import Message
from tabwire.protocol.events import MessageAdded


class _Alternative(Dialogue):
    refusal = "No more calls can be made for this message. Answer in words, from the results so far."
    most_steps = 3

    def __init__(self, first: Dialogue, number: int, messages: list[Message]) -> None:
        self._first = first
        self._messages = messages
        self.path = f"shot{number}"
        self.listing = first.listing
        self.bot = first.bot
        self.model = first.model

    def system(self) -> str:
        return self._first.system()

    def opening(self) -> list[Message]:
        return self._messages

    async def offers(self) -> Offers:
        return await self._first.offers()


async def answer_again(loop: Loop, run: Run, first: Dialogue, count: int) -> None:
    """Add answers until there are `count`. Later turns remember only the first."""
    steps = [message for path, message in run.conversation.state.said[run.id].items() if path != "message"]
    while steps and steps[-1]["role"] == "assistant":
        steps.pop()

    async def answer(number: int) -> MessageAdded:
        alternative = _Alternative(first, number, first.opening() + steps)
        message = partial(MessageAdded, id=run.id_at(alternative.path), run=run.id, shot=number)
        try:
            text = await loop.converse(run, alternative)
        except TabwireError as error:
            return message(role="system", text=phrase("chat.answer_failed", error=error))
        return message(role="assistant", text=text, sources=first.cited(text, final=True))

    for message in await run.parallel(partial(answer, number) for number in range(2, count + 1)):
        if message.id not in run.conversation.state.messages:
            run.conversation.append(message, activity=True)

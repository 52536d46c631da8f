"""One answer of the embedded model: calls, a fixed sentence, or words of its own."""

from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing

from tabwire.models.interface import BlockDone, CallDelta, Finished, ModelEvent, ModelRequest, Text, TextDelta, ToolCall
from tabwire.models.local import grammar, notation, prompts, sentences, setbacks, vetting
from tabwire.models.local.draft import Draft
from tabwire.models.local.engine import Engine, Prompt
from tabwire.models.local.excerpts import handles_in
from tabwire.models.local.prompts import (
    COMMAND,
    DONE,
    HELP,
    QUESTION,
    RECAP,
    SAY,
    SMALL_TALK,
    UNDO,
    UNSUPPORTED,
    Prompts,
)
from tabwire.models.local.turns import turns_of
from tabwire.models.transcript import output_in_words
from tabwire.values import new_id

_CALL_TOKENS = 600
_WORD_TOKENS = 400
_TYPED_TOKENS = 1000
_MOST_HANDLES = 12
_MAY_HAVE_AN_ANSWER = 0.05


class Answer:
    def __init__(self, request: ModelRequest, engine: Engine) -> None:
        self._request = request
        self._engine = engine
        self._prompts = Prompts(request)
        self._turns = turns_of(request.messages)
        self._turn = self._turns[-1]
        self._prompt = self._prompts.of(self._turns)
        self._functions = self._prompts.callable_in(self._turn)
        self._handles = handles_in("\n".join(self._prompt.texts))[-_MOST_HANDLES:]
        self._vetting = vetting.Vetting(self._turns, self._functions)
        self._drafts: list[Draft] = []
        self._calls: list[ToolCall] = []
        self._choice = DONE
        self._question = ""

    async def events(self) -> AsyncGenerator[ModelEvent, None]:
        await self._engine.begin(self._prompts.start())
        if self._request.tools and self._turn.may_go_on:
            async with aclosing(self._choose()) as names:
                async for name in names:
                    if self._request.call_deltas:
                        yield CallDelta(0, name, "")
        for call in self._calls:
            yield BlockDone(call)
        text = ""
        if not self._calls and not self._is_cut():
            async with aclosing(self._reply()) as pieces:
                async for piece in pieces:
                    text += piece
                    yield TextDelta(piece)
        if text.strip():
            yield BlockDone(Text(type="text", text=text))
        read, written = sum(each.prompt_tokens for each in self._drafts), sum(len(each.tokens) for each in self._drafts)
        yield Finished("calls" if self._calls else "length" if self._is_cut() else "end", read, written)

    async def _choose(self) -> AsyncGenerator[str, None]:
        """Sets the calls, or else the choice of reply. Yields a tool's name as soon as it is chosen."""
        others = [DONE, SAY] if self._turn.steps else [SAY, UNSUPPORTED, HELP, UNDO, RECAP]
        draft = await self._open(others)
        if draft.text == UNSUPPORTED and self._vetting.has_a_call_in_mind(draft):
            draft = await self._open([])
        function = self._functions.get(draft.text.partition("(")[0])
        if self._prompts.names_first and function and self._vetting.rambles_from(draft) is None:
            yield function.tool.name
            prompt = prompts.followed_by(self._prompt, function.name, prompts.arguments_of(function))
            draft = await self._write(prompt, grammar.calls_or([], [function], self._handles, 1))
        for each in self._vetting.proposals(draft):
            if each.guessed:
                self._question = sentences.asking(each.function.tool, each.guessed)
                break
            arguments = notation.as_json(each.arguments)
            self._calls.append(
                ToolCall(type="call", id=f"call_{new_id()}", name=each.function.tool.name, arguments=arguments)
            )
        self._choice = draft.text if draft.text in others else DONE
        if self._turn.steps:
            may_answer = draft.chance_of_starting(SAY) >= _MAY_HAVE_AN_ANSWER and self._turn.has_learned
            may_answer &= not self._question
            self._choice = SAY if may_answer else DONE

    async def _open(self, others: list[str]) -> Draft:
        """Calls, or only a function's name where the signatures are too long to read, or one of the `others`."""
        if self._prompts.names_first or not self._functions:
            return await self._write(
                self._prompt, grammar.name_or(others, self._functions), lambda draft: "(" in draft.text
            )
        rules = grammar.calls_or(others, self._functions.values(), self._handles)
        return await self._write(self._prompt, rules, lambda draft: self._vetting.rambles_from(draft) is not None)

    async def _reply(self) -> AsyncGenerator[str, None]:
        output = self._request.output
        if output is not None:
            prompt = prompts.ending_with(self._prompt, output_in_words(output))
            pieces = self._stream(prompt, grammar.typed(output), _TYPED_TOKENS)
        elif not self._request.tools:
            pieces = self._stream(self._prompt, grammar.ANYTHING, _WORD_TOKENS)
        else:
            speaks = await self._may_speak()
            if fixed := "\n".join(self._fixed_sentences(speaks=speaks)):
                yield f"{fixed}\n" if speaks else fixed
            if not speaks:
                return
            pieces = self._words()
        async with aclosing(pieces):
            async for piece in pieces:
                yield piece

    async def _may_speak(self) -> bool:
        """Asked for an action, it would say that it has acted. So it speaks only if words are all that is wanted."""
        turn = self._turn
        if turn.notes:
            return True
        if self._choice != SAY or turn.has_failed:
            return False
        if turn.is_note:
            return True
        check = prompts.followed_by(self._prompt, DONE, prompts.kind_of(turn.request))
        kind = (await self._write(check, grammar.one_of([COMMAND, QUESTION, SMALL_TALK]))).text
        if kind == COMMAND or (kind == SMALL_TALK and turn.steps):
            return False
        if setbacks.is_about_a_setback(self._turns):
            self._choice = RECAP
        return self._choice == SAY

    def _fixed_sentences(self, *, speaks: bool) -> Iterator[str]:
        tools, has_rows = [function.tool for function in self._functions.values()], self._request.has_rows
        if self._turn.steps and not has_rows:
            yield sentences.outcomes(self._turn.made)
        if self._question:
            yield self._question
        elif self._choice == HELP:
            yield sentences.can_do(tools)
        elif self._choice == UNDO:
            yield sentences.no_undo(has_rows=has_rows)
        elif self._choice == RECAP:
            yield sentences.recap(setbacks.turn_meant(self._turns))
        elif not speaks and not self._turn.steps:
            yield sentences.no_command(tools)

    async def _words(self) -> AsyncGenerator[str, None]:
        prompt = prompts.ending_with(self._prompt, "".join(f"\nNote for you: {note}" for note in self._turn.notes))
        opening = len(SAY) + 1
        async with aclosing(self._stream(prompt, grammar.words(SAY), _WORD_TOKENS)) as pieces:
            async for piece in pieces:
                if piece[opening:]:
                    yield piece[opening:]
                opening = max(0, opening - len(piece))

    async def _write(self, prompt: Prompt, rules: str, is_enough: Callable[[Draft], bool] = lambda _: False) -> Draft:
        async with aclosing(self._stream(prompt, rules, _CALL_TOKENS)) as pieces:
            async for _ in pieces:
                if is_enough(self._drafts[-1]):
                    break
        return self._drafts[-1]

    def _stream(self, prompt: Prompt, rules: str, most_tokens: int) -> AsyncGenerator[str, None]:
        self._drafts.append(draft := Draft())
        return self._engine.write(prompt, rules, most_tokens, draft)

    def _is_cut(self) -> bool:
        return bool(self._drafts) and self._drafts[-1].is_cut

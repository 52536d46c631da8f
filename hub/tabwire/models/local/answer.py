"""One answer of the embedded model, in two steps: choose a tool call or a reply, and then write the reply."""

import json
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import replace

from tabwire.models.interface import BlockDone, Finished, ModelEvent, ModelRequest, Text, TextDelta, ToolCall, ToolSpec
from tabwire.models.local import evidence, grammar, prompts
from tabwire.models.local.child import End, Job, Token
from tabwire.models.local.draft import Draft
from tabwire.models.local.turns import Step, Turn, clip, handles_in, turns_of
from tabwire.values import Json, JsonObject, new_id

Generate = Callable[[Job], AsyncGenerator[Token | End, None]]

_CALL_TOKENS = 600
_WORD_TOKENS = 400
_TYPED_TOKENS = 1000
_MOST_CALLS = 5
_MOST_HANDLES = 12
_MOST_FAILURES = 2
_UNSURE = 0.35
_ASKING = "What should I use for "

# Fixed texts for failures, because a small model that is asked to report one often reports a success.
_FAILURES = {
    "error": "That did not work. {text}",
    "rejected": "You rejected {name}, so I did not run it.",
    "not_run": "{text}",
    "unknown": "I cannot tell whether {name} took effect. Please check before you ask again.",
}


class Answer:
    def __init__(self, request: ModelRequest, generate: Generate) -> None:
        self._request = request
        self._generate = generate
        self._tools = {tool.name: tool for tool in request.tools if tool.name not in request.unavailable}
        self._reply = "reply"
        while self._reply in self._tools:
            self._reply += "_in_words"
        self._read = self._written = 0

    def warming(self) -> list[Job]:
        """Jobs that fill the prefix cache with the stable start of each prompt."""
        starts = [self._choosing_start(), self._speaking_start()] if self._tools else [self._speaking_start()]
        return [Job(start, [{"role": "user", "content": "."}]) for start in starts]

    async def events(self) -> AsyncGenerator[ModelEvent, None]:
        turns = turns_of(self._request.messages)
        steps = turns[-1].steps
        choice = await self._choose(turns) if self._tools and _may_go_on(turns[-1], self._tools) else None
        if isinstance(choice, list):
            for call in choice:
                yield BlockDone(call)
            yield Finished("calls", self._read, self._written)
        elif isinstance(choice, Finished):
            yield choice
        elif (text := choice or _failure(steps)) and self._request.output is None:
            yield TextDelta(text)
            yield BlockDone(Text(type="text", text=text))
            yield Finished("end", self._read, self._written)
        else:
            async with aclosing(self._speak(turns)) as events:
                async for event in events:
                    yield event

    async def _choose(self, turns: list[Turn]) -> list[ToolCall] | Finished | str | None:
        """Returns the calls, `Finished` if one was too long, a question for a missing argument, or None to reply."""
        turn = turns[-1]
        # Most requests stand alone, and the model is both quicker and more often right when it sees nothing else.
        messages = prompts.choosing(turns, self._reply, background=False)
        fuller = prompts.choosing(turns, self._reply, background=True)
        if turn.recalls and not turn.steps:  # Excerpts from memory may make a call unnecessary.
            messages = fuller
        drafts = await self._drafts(messages)
        if (resumed := _resumed(turns)) and self._needs_background(drafts[0], turns):
            return await self._choose(resumed)
        if fuller != messages and self._needs_background(drafts[0], turns):
            drafts = await self._drafts(messages := fuller)
        if drafts[0].name == self._reply:
            return None
        if drafts[0].arguments() is None:
            return Finished("length", self._read, self._written)

        calls: list[ToolCall] = []
        for draft in drafts:
            if draft.name is None or (arguments := draft.arguments()) is None:
                break
            tool = self._tools[draft.name]
            values = evidence.supported(tool, arguments, _said(turns))
            text = json.dumps(values, ensure_ascii=False)
            if turn.steps and not _is_progress(turn, tool, values, self._tools):
                continue
            if calls and not evidence.self_contained(tool, arguments, _said(turns)):
                break  # It needs the result of an earlier one, and is chosen again once that is there.
            if missing := evidence.guessed(tool, arguments, f"{self._request.system}\n{_text(messages)}"):
                return None if turn.steps else f"{_ASKING}{' and '.join(map(_spoken, missing))}?"
            if not any((call["name"], call["arguments"]) == (tool.name, text) for call in calls):
                calls.append(ToolCall(type="call", id=f"call_{new_id()}", name=tool.name, arguments=text))
        return calls or None

    async def _drafts(self, messages: prompts.Chat) -> list[Draft]:
        handles = handles_in(_text(messages))[-_MOST_HANDLES:]
        grammars = grammar.calls(list(self._tools.values()), self._reply, handles)
        drafts = [Draft()]
        job = Job(self._choosing_start(), messages, grammar.OPENING, grammars, _CALL_TOKENS)
        async with aclosing(self._tokens(job)) as tokens:
            async for token in tokens:
                if isinstance(token, End):
                    break
                draft = drafts[-1]
                draft.add(token)
                if draft.name == self._reply or draft.stuck:
                    break
                if draft.arguments() is None or not draft.rest:
                    continue
                if draft.rest.startswith("]") or len(drafts) == _MOST_CALLS:
                    break
                if draft.rest.startswith(grammar.NEXT):
                    drafts.append(Draft())
                    drafts[-1].add(replace(token, text=draft.rest.removeprefix(grammar.NEXT)))
        return drafts

    def _needs_background(self, draft: Draft, turns: list[Turn]) -> bool:
        if draft.name == self._reply:
            return _answers_a_question(turns) and not turns[-1].steps
        if draft.name is None or (arguments := draft.arguments()) is None:
            return False
        tool, turn = self._tools[draft.name], turns[-1]
        if turn.steps and not _is_progress(turn, tool, evidence.supported(tool, arguments, _said([turn])), self._tools):
            return False
        return draft.chance < _UNSURE or not evidence.self_contained(tool, arguments, _said([turn]))

    async def _speak(self, turns: list[Turn]) -> AsyncGenerator[ModelEvent, None]:
        output = self._request.output
        form = ([grammar.WORDS], _WORD_TOKENS) if output is None else (grammar.typed(output), _TYPED_TOKENS)
        text, cut = "", False
        job = Job(self._speaking_start(), prompts.speaking(turns, typed=output is not None), "", *form)
        async with aclosing(self._tokens(job)) as tokens:
            async for token in tokens:
                if isinstance(token, End):
                    cut = token.cut
                else:
                    text += token.text
                    yield TextDelta(token.text)
        if text.strip():
            yield BlockDone(Text(type="text", text=text))
        yield Finished("length" if cut else "end", self._read, self._written)

    async def _tokens(self, job: Job) -> AsyncGenerator[Token | End, None]:
        before = self._read
        async with aclosing(self._generate(job)) as tokens:
            async for token in tokens:
                if isinstance(token, Token):
                    self._read = before + token.after
                    self._written += 1
                yield token

    def _choosing_start(self) -> prompts.Chat:
        return prompts.choosing_start(self._request.system, list(self._tools.values()), self._reply)

    def _speaking_start(self) -> prompts.Chat:
        return prompts.speaking_start(self._request.system, list(self._tools.values()), self._request.output)


def _may_go_on(turn: Turn, tools: dict[str, ToolSpec]) -> bool:
    failures = [step.result["status"] for step in turn.steps if step.result["status"] != "ok"]
    # Choosing takes seconds, and any further call would be rejected as unrequested.
    if len(turn.steps) == 1 and not failures:
        return bool(evidence.remaining_words(turn.request, _done(turn, tools)))
    return len(failures) < _MOST_FAILURES and not {"unknown", "not_run"} & set(failures)


def _is_progress(turn: Turn, tool: ToolSpec, values: JsonObject, tools: dict[str, ToolSpec]) -> bool:
    """Whether a further call is a new step that the request asks for, and not a repeat."""
    tried = [_parsed(step.call["arguments"]) for step in turn.steps if step.call["name"] == tool.name]
    if any(values.items() <= earlier.items() for earlier in tried):
        return False
    last = turn.steps[-1].result
    changed = [value for key, value in values.items() if all(earlier.get(key) != value for earlier in tried)]
    if last["status"] != "ok":
        # Only what the failure itself says, such as a suggestion or the person's reason, justifies another try.
        return bool(tried) and any(evidence.traceable(value, last["text"]) for value in changed)
    listed = "\n".join(step.result["text"] for step in turn.steps if step.call["name"] != tool.name)
    own = "\n".join(step.result["text"] for step in turn.steps if step.call["name"] == tool.name)
    if tried and any(evidence.traceable(value, listed) and not evidence.traceable(value, own) for value in changed):
        return True  # The next of several things that another call found.
    return evidence.asked_for(tool, values, evidence.remaining_words(turn.request, _done(turn, tools)), tools.values())


def _done(turn: Turn, tools: dict[str, ToolSpec]) -> list[str]:
    calls = (step.call for step in turn.steps if step.call["name"] in tools)
    return [f"{evidence.about(tools[call['name']])} {call['arguments']}" for call in calls]


def _said(turns: list[Turn]) -> str:
    """Where an optional argument may come from: the request, its results, and a question that it answers."""
    *earlier, turn = turns
    asked = [earlier[-1].request] if _answers_a_question(turns) and not earlier[-1].steps else []
    return "\n".join([*asked, turn.request, *(step.result["text"] for step in turn.steps)])


def _resumed(turns: list[Turn]) -> list[Turn] | None:
    """Merge a request and the answers to our questions about it, or the model takes those for small talk."""
    first = len(turns) - 1
    while first and turns[first - 1].words.startswith(_ASKING):
        first -= 1
    if first == len(turns) - 1 or turns[-1].steps:
        return None
    return [*turns[:first], replace(turns[-1], request=" ".join(turn.request for turn in turns[first:]))]


def _answers_a_question(turns: list[Turn]) -> bool:
    return len(turns) > 1 and turns[-2].words.rstrip().endswith("?")


def _text(messages: prompts.Chat) -> str:
    return "\n".join(message["content"] for message in messages)


def _failure(steps: list[Step]) -> str:
    """What to say if a call failed and no later call of that tool made up for it."""
    latest = {step.call["name"]: step.result for step in steps}
    return " ".join(
        _FAILURES[result["status"]].format(name=_spoken(name), text=clip(result["text"].removeprefix("Error. "), 400))
        for name, result in latest.items()
        if result["status"] != "ok"
    )


def _spoken(name: str) -> str:
    return f"“{name.replace('_', ' ')}”"


def _parsed(arguments: str) -> JsonObject:
    value: Json = None
    with suppress(ValueError):
        value = json.loads(arguments)
    return value if isinstance(value, dict) else {}

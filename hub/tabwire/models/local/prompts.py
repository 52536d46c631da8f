"""The prompt. It only grows during a conversation, so that the engine reads each part once."""

import re
from collections.abc import Sequence

from tabwire.models.interface import ModelRequest
from tabwire.models.local import notation, sentences
from tabwire.models.local.engine import Prompt
from tabwire.models.local.excerpts import Dates, News, shortened
from tabwire.models.local.notation import Function, as_json
from tabwire.models.local.turns import Step, Turn

# What the model may write in place of calls. A tool's name never has a space or a full stop.
DONE, SAY, UNSUPPORTED, HELP, UNDO, RECAP = "done.", "say:", "unsupported.", "help.", "undo.", "recap."
COMMAND, QUESTION, SMALL_TALK = "command", "question", "small talk"

_RESULT_CHARS = 1200
_SIGNATURES_CHARS = 6000
"""Over this, the model is shown a function's parameters only once it has chosen it."""
_TURNS_KEPT = 2
_TURNS_DROPPED_AT_ONCE = 4
_ABOUT_TIME = re.compile(r"(?<![a-z])(date|time|day|deadline|due)|Date|Time|YYYY")

_RULES = f"""You turn a person's requests into calls of an app's functions.
Write each call on its own line. Make only the calls that are asked for.
Give every argument that the request states or implies. Leave out an optional argument (marked ?) that it \
does not mention.
When no call is needed, write one of these:
{SAY} followed by your words, for small talk, or to answer a question from the state or the results
{DONE} when the calls have carried out the request
{UNSUPPORTED} when no function can do what is asked
{HELP} when asked what you can do
{UNDO} when asked to undo the last step
{RECAP} when asked what you did, or whether it worked"""

_EXAMPLE_FUNCTIONS = """find_recipes(search?: string, diet?: "vegan"|"keto"|"any", max_minutes?: integer, \
tags?: list["spicy"|"cheap"|"baked"])
  Search for recipes.
print_recipe(id: integer, copies?: integer, color?: boolean)
  Print a recipe.
set_oven(degrees: integer, fan?: boolean)
  Heat the oven.
start_timer(length: number, unit?: "s"|"min"|"h", label?: string)
  Start a timer."""


def _asked(request: str) -> str:
    return f"Request: {request}"


def _told(results: str, request: str) -> str:
    return f"{results}\nIs any part of {as_json(request)} left to do or to answer?"


def kind_of(request: str) -> str:
    return f"Is {as_json(request)} a {COMMAND}, a {QUESTION} or {SMALL_TALK}?"


def _example(request: str, first: str, *more: tuple[str, str]) -> list[str]:
    return [_asked(request), first, *(text for result, answer in more for text in (_told(result, request), answer))]


_EXAMPLES = [
    *_example(
        "Heat the oven to 180 with the fan on, and time 2 hours",
        'set_oven(degrees=180, fan=true)\nstart_timer(length=2, unit="h")',
        ('Result: {"degrees":180}\nResult: {"id":4}', DONE),
    ),
    *_example("make it hotter", "set_oven(degrees=200, fan=true)", ('Result: {"degrees":200}', DONE)),
    *_example("no, undo that", UNDO),
    *_example("Turn on the kitchen light", UNSUPPORTED),
    *_example(
        "Find a hot plant-based soup that takes under half an hour and print it",
        'find_recipes(search="soup", diet="vegan", max_minutes=30, tags=["spicy"])',
        ('Result: [{"id":71,"title":"Chili soup","minutes":25}]', "print_recipe(id=71)"),
        ("Result: Done.", DONE),
    ),
    *_example("Great, thanks!", f"{SAY} You're welcome!"),
    *_example(
        "How long does a risotto take?",
        'find_recipes(search="risotto")',
        ('Result: [{"id":8,"title":"Leek risotto","minutes":35}]', f"{SAY} Leek risotto takes 35 minutes."),
    ),
    *_example("only the baked ones", 'find_recipes(search="risotto", tags=["baked"])', ("Result: []", DONE)),
    *_example("Did you print the soup?", RECAP),
    *_example("Delete that recipe", UNSUPPORTED),
    *(kind_of("could you make it hotter?"), COMMAND),
    *(kind_of("how many are there"), QUESTION),
    *(kind_of("show me the vegan ones"), COMMAND),
    *(kind_of("ok, nice"), SMALL_TALK),
    *(kind_of("the timer should be longer"), COMMAND),
]
_EXAMPLES[0] = f"Functions:\n{_EXAMPLE_FUNCTIONS}\n\n{_EXAMPLES[0]}"


class Prompts:
    def __init__(self, request: ModelRequest) -> None:
        self._request = request
        self._functions = notation.functions_for(request.tools)
        self._is_retrieved = request.leading > 0
        signatures = "\n".join(function.signature for function in self._functions.values())
        self.names_first = self._is_retrieved or len(signatures) > _SIGNATURES_CHARS
        """Whether the model first chooses a function by its summary alone."""
        self._listing = [each.summary if self.names_first else each.signature for each in self._functions.values()]
        self._dates: Dates = "week" if _ABOUT_TIME.search(signatures) else "none"
        if self._is_retrieved or not request.tools:
            self._dates = "today"

    def callable_in(self, turn: Turn) -> dict[str, Function]:
        """Of retrieved functions, it reads the less likely ones only once it has taken a step."""
        shown = list(self._functions.items())[: None if turn.steps else self._request.leading or None]
        return {name: function for name, function in shown if function.tool.name not in self._request.unavailable}

    def start(self) -> Prompt:
        """What this bot's prompts begin with, whoever asks. It is saved to disk."""
        return self._prompt([""], instructions=self._request.shared_system)

    def of(self, turns: Sequence[Turn]) -> Prompt:
        news = News(self._dates)
        texts: list[str] = []
        for turn in (kept := _recent(turns)):
            listed = self._listing if self._is_retrieved and turn is kept[-1] else []
            leading, others = listed[: self._request.leading], listed[self._request.leading :]
            label = "Note for you" if turn.is_note else "Request" if self._functions else ""
            texts.append(
                _lines(
                    news.of(turn.context),
                    _listed("Functions", leading),
                    f"{label}: {turn.request}" if label else turn.request,
                )
            )
            for step in turn.steps:
                calls = "\n".join(notation.written(call, self._functions) for call in step.calls)
                more = _listed("More functions", others if step is turn.steps[0] else [])
                told = _lines(more, _results(step), news.of(step.context))
                texts += [calls, f"{told}\n{_asked(step.reason)}" if step.reason else _told(told, turn.request)]
            if turn is not kept[-1]:
                texts.append(_ending(turn) if self._functions else turn.words or "…")
        return self._prompt(texts, instructions=True)

    def _prompt(self, texts: list[str], *, instructions: bool) -> Prompt:
        system = self._request.system if instructions else ""
        if not self._functions:
            return Prompt(system, texts)
        listing = "" if self._is_retrieved else _listed("Functions", self._listing) + "\n"
        opening = f"Now another app, with other functions.\n\n{listing}{system}\n\n"
        return Prompt(_RULES, [*_EXAMPLES, opening + texts[0], *texts[1:]])


def followed_by(prompt: Prompt, answer: str, request: str) -> Prompt:
    return Prompt(prompt.system, [*prompt.texts, answer, request])


def ending_with(prompt: Prompt, more: str) -> Prompt:
    return Prompt(prompt.system, [*prompt.texts[:-1], prompt.texts[-1] + more])


def arguments_of(function: Function) -> str:
    return f"{function.signature}\n\nWrite that call with its arguments."


def _recent(turns: Sequence[Turn]) -> Sequence[Turn]:
    """Dropping a turn means reading the rest again, so several are dropped at once.

    Those that it declined are left out, because each makes it likelier to decline the next.
    """
    turns = [turn for turn in turns[:-1] if not turn.words.startswith(sentences.NO_COMMAND)] + [turns[-1]]
    spare = max(0, len(turns) - 1 - _TURNS_KEPT)
    return turns[spare - spare % _TURNS_DROPPED_AT_ONCE :]


def _listed(heading: str, functions: Sequence[str]) -> str:
    return "\n".join([f"{heading}:", *functions, ""]) if functions else ""


def _results(step: Step) -> str:
    return "\n".join(f"Result: {shortened(each['text'], _RESULT_CHARS // len(step.results))}" for each in step.results)


def _ending(turn: Turn) -> str:
    """What the model wrote that led to the turn's words."""
    words = turn.words.removeprefix(sentences.outcomes(turn.made)).strip()
    fixed = {sentences.CAN_DO: HELP, sentences.NO_UNDO: UNDO, sentences.RECAP: RECAP, sentences.NO_CALLS: RECAP}
    return (
        next((choice for start, choice in fixed.items() if words.startswith(start)), words and f"{SAY} {words}") or DONE
    )


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))

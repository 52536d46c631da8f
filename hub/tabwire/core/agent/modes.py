"""Modes and options: who may choose which, and the templates of Prompt mode."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import get_args

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.base import Advice, Definition, Fault, Lookup, Tolerated
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.graph import hint
from tabwire.core.definitions.library import Library
from tabwire.core.definitions.options import Chosen
from tabwire.core.definitions.prompt import INJECTED, Prompt
from tabwire.core.definitions.template_reads import members_of, reads_in
from tabwire.errors import Forbidden, Invalid
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.options import Choices, InputInfo, OptionName, Options, PromptInfo
from tabwire.templates import render, variables_in
from tabwire.values import JsonObject, checked

INSTRUCT = (
    "The message is an instruction: one task. Carry it out now, with your tools where they help, and then report the "
    "result in a sentence or two. Do not chat, and ask only for what the task cannot be done without."
)


def uses(prompt: Prompt, variable: str) -> bool:
    return variable in {name.partition(".")[0] for name in variables_in(prompt.template)}


def inputs_of(prompt: Prompt, given: Mapping[str, str]) -> dict[str, str]:
    values = {each.name: given.get(each.name, each.default) for each in prompt.inputs}
    if missing := [name for name, value in values.items() if value is None]:
        raise Invalid(phrase("options.prompt_needs_value", prompt=prompt.name, missing=", ".join(missing)))
    return {name: value or "" for name, value in values.items()}


def fill(prompt: Prompt, given: Mapping[str, str], injected: JsonObject) -> str:
    text = render(prompt.template, injected | inputs_of(prompt, given))
    return text if uses(prompt, "user_input") else f"{text}\n\n{injected['user_input']}".strip()


def prompt_faults(prompt: Definition, lookup: Lookup) -> Iterator[Fault]:
    if not isinstance(prompt, Prompt):
        return
    try:
        variables_in(prompt.template)
    except Invalid as error:
        yield Tolerated(path=["template"], message=str(error))
    for name in prompt.unknown_names():
        message = f'There is no input "{name}", so only a chain that has a step or an input of that name can use this.'
        yield Advice(path=["template"], message=f"{message} {hint(name, [*prompt.names_of('input'), *INJECTED])}")


def _prompts_of(bot: Bot, lookup: Lookup) -> Iterator[tuple[list[str | int], Prompt]]:
    for field, names in ((("options", "prompt"), [bot.options.prompt]), (("allow", "prompts"), bot.allow.prompts)):
        found = (lookup("prompt", name) for name in names if name)
        path: list[str | int] = [*field]
        yield from ((path, each) for each in found if isinstance(each, Prompt))


def mode_faults(bot: Definition, lookup: Lookup) -> Iterator[Fault]:
    if not isinstance(bot, Bot):
        return
    if bot.options.mode == "prompt" and not bot.options.prompt:
        yield Fault(path=["options", "prompt"], message="Prompt mode needs a prompt.")
    for path, prompt in _prompts_of(bot, lookup):
        for name in sorted({each.name for each in members_of("variables", reads_in(prompt.template))}):
            if name not in bot.names_of("variable") and "variables" not in prompt.names_of("input"):
                yield Tolerated(path=path, message=f'The prompt "{prompt.name}" needs a variable "{name}" in this bot.')
        for name in prompt.unknown_names():
            yield Tolerated(
                path=path, message=f'The prompt "{prompt.name}" uses "{name}", which is none of its inputs.'
            )
    if bot.allow.prompts and bot.options.mode != "prompt" and "mode" not in bot.allow.options:
        yield Fault(path=["allow", "prompts"], message="Nobody could choose these. Allow a change of mode too.")
    if bot.options.mode == "chain" and not bot.options.chain:
        yield Fault(path=["options", "chain"], message="Chain mode needs a chain.")
    if bot.allow.chains and bot.options.mode != "chain" and "mode" not in bot.allow.options:
        yield Fault(path=["allow", "chains"], message="Nobody could choose these. Allow a change of mode too.")
    search = bot.web_search
    if search is None and (bot.options.web_search or "web_search" in bot.allow.options):
        yield Fault(path=["web_search"], message="Web search needs a provider.")
    if search and search.provider == "searxng" and not search.url:
        yield Fault(path=["web_search", "url"], message="Give the address of the SearXNG instance.")
    if search and search.provider == "brave" and not search.secret:
        yield Fault(path=["web_search", "secret"], message="Name the secret that holds the key.")


class Modes:
    def __init__(self, library: Library) -> None:
        self._library = library

    def prompt(self, conversation: Conversation, name: str | None) -> Prompt:
        """A draft bot is tried with draft prompts."""
        if not name:
            raise Invalid(phrase("options.prompt_missing"))
        return self._library.draft(Prompt, name) if conversation.is_draft else self._library.published(Prompt, name)[0]

    def admit(self, person: Person, conversation: Conversation, bot: Bot, options: Options) -> None:
        """Refuse a message's options unless this person may choose them and they can be carried out."""
        changes, defaults = checked(options.model_dump(exclude_none=True)), Chosen.of(bot.options)
        for name, value in changes.items() if "author" not in person.scopes else ():
            if not (value == getattr(defaults, name) or _allows(bot, name, value)):
                what = f"the {name} {value}" if name in ("prompt", "chain", "collection") else f'a change of "{name}"'
                raise Forbidden(phrase("options.not_allowed", what=what))
        chosen = Chosen.of(bot.options, changes)
        if chosen.mode == "prompt":
            prompt = self.prompt(conversation, chosen.prompt)
            if unknown := changes.get("inputs", {}).keys() - {each.name for each in prompt.inputs}:
                raise Invalid(phrase("options.unknown_input", prompt=prompt.name, name=min(unknown)[:100]))
            inputs_of(prompt, chosen.inputs)
        if chosen.mode == "chain":
            require_chain(bot, chosen.chain)

    def choices(self, conversation: Conversation, bot: Bot) -> Choices | None:
        """The options that the chat offers. With a draft bot, which only authors can use, it offers all of them."""
        allow, draft = bot.allow, conversation.is_draft
        if not (
            draft or allow.options or allow.prompts or allow.collections or bot.options.mode == "prompt" or bot.chains()
        ):
            return None
        prompts = [
            PromptInfo(
                name=prompt.name,
                title=prompt.title or prompt.name,
                description=prompt.description,
                inputs=[InputInfo(**each.model_dump()) for each in prompt.inputs],
            )
            for entry in self._library.entries("prompt")
            if isinstance(prompt := entry.draft if draft else entry.published, Prompt)
            and (draft or prompt.name in (bot.options.prompt, *allow.prompts))
        ]
        return Choices(
            options=list(get_args(OptionName)) if draft else allow.options,
            defaults=Options(**asdict(Chosen.of(bot.options))),
            prompts=prompts,
            chains=[
                _chain_info(e.published)
                for name in bot.chains()
                if (e := self._library.find("chain", name)) and e.published
            ]
            or None,
            collections=None if draft else allow.collections,
        )


def require_chain(bot: Bot, name: str | None) -> None:
    """An author too is held to the bot's list, since a chain that is not on it may be someone's macro."""
    if name not in bot.chains():
        raise Forbidden(phrase("options.not_allowed", what=f"the chain {name}" if name else "Chain mode"))


def _chain_info(chain: Definition) -> PromptInfo:
    """A chain's kind belongs to a feature, so its inputs are read by name. What is typed is its `user_input`."""
    inputs = [
        InputInfo(
            name=each.name,
            description=each.description,
            default=None
            if each.required
            else render("{{ value }}", {"value": "" if each.default is None else each.default}),
        )
        for each in getattr(chain, "inputs", ())
        if each.name != "user_input"
    ]
    return PromptInfo(name=chain.name, title=chain.title or chain.name, description=chain.description, inputs=inputs)


def _allows(bot: Bot, name: str, value: object) -> bool:
    match name:
        case "inputs":
            return True
        case "prompt":
            return value in bot.allow.prompts
        case "chain":
            return value in bot.allow.chains
        case "collection":
            return value in bot.allow.collections or (value == 0 and bool(bot.allow.collections))
        case _:
            return name in bot.allow.options

"""What stops a channel, or the bot that answers it, from being published."""

from collections.abc import Iterator

from tabwire.core.definitions.base import Definition, Fault, Lookup, Tolerated, noun
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.features.channels.spec import Channel
from tabwire.features.channels.translations import translations_for
from tabwire.person import EVERYONE

_CHECK_THEIR_ROLES = ("action", "object_type")


def faults(library: Library, definition: Definition, lookup: Lookup) -> Iterator[Fault]:
    if isinstance(definition, Channel):
        yield from _channel_faults(library, definition, lookup)
    elif isinstance(definition, Bot) and (closed := list(_closed_to_senders(library, definition, lookup))):
        channels = (lookup("channel", each.name) for each in library.all_published(Channel))
        if any(isinstance(each, Channel) and each.bot == definition.name for each in channels):
            yield from (Tolerated(path=["bindings", at, "tool"], message=message) for at, message in closed)


def _channel_faults(library: Library, channel: Channel, lookup: Lookup) -> Iterator[Fault]:
    if channel.bot is None:
        yield Tolerated(path=["bot"], message="Choose the bot that answers.")
    elif isinstance(bot := lookup("bot", channel.bot), Bot):
        yield from (Tolerated(path=["bot"], message=message) for _, message in _closed_to_senders(library, bot, lookup))
        texts = channel.texts.translated(translations_for(bot.language))
        if texts.approve == texts.reject:
            yield Tolerated(path=["texts", "reject"], message="The two buttons need different words.")


def _closed_to_senders(library: Library, bot: Bot, lookup: Lookup) -> Iterator[tuple[int, str]]:
    """The bindings that are meant for anyone, and whose tool is only for the owner because it names no role."""
    for at, binding in enumerate(bot.bindings):
        if binding.model_may_call and (not binding.roles or EVERYONE in binding.roles):
            for kind, name, *_ in (each.target for each in library.graph.inventory.tool_references(binding.tool, ())):
                if kind in _CHECK_THEIR_ROLES and getattr(lookup(kind, name), "roles", None) == []:
                    closed = f'The {noun(kind)} "{name}" has no roles, so the bot cannot use it on a channel.'
                    yield at, f'{closed} Give it the role "{EVERYONE}", or name who may run it.'

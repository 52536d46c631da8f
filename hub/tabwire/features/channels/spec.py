"""A channel: a way for people with no browser to write to a bot."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from tabwire.core.definitions.base import Definition, Fault, Lookup, Name, Spec

Url = Annotated[str, Field(pattern=r"^https?://[^\s/]+\S*$", max_length=2_000)]
SecretName = Annotated[str, Field(min_length=1, max_length=100)]
Label = Annotated[str, Field(pattern=r"\S", max_length=20)]
Sentence = Annotated[str, Field(pattern=r"\S", max_length=1_000)]


class Webhook(Spec):
    secret: SecretName | None = None
    """The name of the secret that signs messages, both ways."""
    reply_url: Url | None = None


class WhatsApp(Spec):
    phone_number_id: Annotated[str, Field(pattern=r"^\d{1,32}$", coerce_numbers_to_str=True)] | None = None
    access_token: SecretName | None = None
    """The name of a secret, like the next two."""
    app_secret: SecretName | None = None
    verify_token: SecretName | None = None
    api_url: Url = "https://graph.facebook.com/v24.0"


class Texts(Spec):
    """What the hub itself says to a sender."""

    approve: Label = "Approve"
    reject: Label = "Reject"
    with_staff: Sentence = "This is waiting for our staff. You will get an answer here."
    answered: Sentence = "That button is no longer active."
    unsupported: Sentence = "Sorry, I can only read text."
    too_much: Sentence = "That was more than I can take at once. Wait a minute, then send a short message."
    failed: Sentence = "Sorry, I could not answer that. Please try again later."


class Channel(Definition):
    """Until its settings are complete it takes no traffic, but can be tried in the Studio."""

    kind: Literal["channel"] = "channel"
    type: Literal["webhook", "whatsapp"] = "webhook"
    bot: Name | None = None
    webhook: Webhook = Webhook()
    whatsapp: WhatsApp = WhatsApp()
    texts: Texts = Texts()

    def missing(self) -> list[str]:
        """The settings that it needs for real traffic, and lacks."""
        return [name for name, value in getattr(self, self.type) if value is None]


def channel_faults(channel: Definition, lookup: Lookup) -> Iterator[Fault]:
    """What stops a channel from being published."""
    if not isinstance(channel, Channel):
        return
    if channel.bot is None:
        yield Fault(path=["bot"], message="Choose the bot that answers.")
    elif lookup("bot", channel.bot) is None:
        yield Fault(path=["bot"], message=f'There is no published bot named "{channel.bot}".')
    if channel.texts.approve == channel.texts.reject:
        yield Fault(path=["texts", "reject"], message="The two buttons need different words.")

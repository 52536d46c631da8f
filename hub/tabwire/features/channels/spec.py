"""A channel: a way for people with no browser to write to a bot."""

from typing import Annotated, Literal

from pydantic import Field

from tabwire.core.definitions.base import Definition, Name, Spec
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.definitions.references import FieldPath
from tabwire.documented import RefersTo
from tabwire.features.channels.translations import Translations, translations_for

Url = Annotated[str, Field(pattern=r"^https?://[^\s/]+\S*$", max_length=2_000)]
SecretName = Annotated[str, RefersTo("secret"), Field(min_length=1, max_length=100)]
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
    """What the hub itself says to a sender. One that is left as it is here is said in the bot's language."""

    approve: Label = "Approve"
    reject: Label = "Reject"
    with_staff: Sentence = "This is waiting for our staff. You will get an answer here."
    answered: Sentence = "That button is no longer active."
    unsupported: Sentence = "Sorry, I can only read text."
    too_much: Sentence = "That was more than I can take at once. Wait a minute, then send a short message."
    failed: Sentence = "Sorry, I could not answer that. Please try again later."

    def translated(self, translations: Translations) -> "Texts":
        usual = Texts()
        kept = {name: text for name, text in translations.texts.items() if getattr(self, name) == getattr(usual, name)}
        return self.model_copy(update=kept)


class Channel(Definition):
    """Until its settings are complete it takes no traffic, but can be tried in the Studio."""

    kind: Literal["channel"] = "channel"
    type: Literal["webhook", "whatsapp"] = "webhook"
    bot: Annotated[Name | None, RefersTo("bot")] = None
    webhook: Webhook = Webhook.model_construct()
    whatsapp: WhatsApp = WhatsApp.model_construct()
    texts: Texts = Texts.model_construct()

    def needs(self, path: FieldPath) -> bool:
        return path[0] not in ("webhook", "whatsapp") or path[0] == self.type

    def missing(self) -> list[str]:
        """The settings that it needs for real traffic, and lacks."""
        return [name for name, value in getattr(self, self.type) if value is None]


def translations_of(channel: Channel, library: Library) -> Translations:
    """Those for the language of its bot, as that is published now."""
    entry = library.find("bot", channel.bot) if channel.bot else None
    return translations_for(entry.published.language if entry and isinstance(entry.published, Bot) else "en")

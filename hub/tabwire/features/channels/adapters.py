"""The types of channel."""

from tabwire.core.hub import Hub
from tabwire.features.channels.adapter import Wire
from tabwire.features.channels.spec import Channel
from tabwire.features.channels.webhook import WebhookWire
from tabwire.features.channels.whatsapp import WhatsAppWire

_WIRES: dict[str, type[Wire]] = {"webhook": WebhookWire, "whatsapp": WhatsAppWire}


def wire_of(hub: Hub, channel: Channel) -> Wire:
    return _WIRES[channel.type](hub, channel)

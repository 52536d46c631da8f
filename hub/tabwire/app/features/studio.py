"""Wires in what the Studio adds to the core: saved model providers, and the checks on a bot."""

from tabwire.app.features import Host
from tabwire.core.authoring.bots import bot_faults
from tabwire.core.authoring.providers import Providers
from tabwire.core.hub import Hub

_RELOAD_SECONDS = 5


async def attach(hub: Hub, host: Host) -> None:
    providers = hub.add(Providers(hub.secrets, hub.models))
    await providers.load()
    if host.settings.redis_url:
        host.periodic.append((_RELOAD_SECONDS, providers.load))
    hub.library.checks.append(lambda definition, _: bot_faults(hub.models, definition))

"""Definitions: what authors write, in the Studio or in YAML files."""

from tabwire.core.definitions.base import Definition
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.prompt import Prompt
from tabwire.features.channels.spec import Channel
from tabwire.features.evals.spec import Suite
from tabwire.features.flows.chain_spec import Chain
from tabwire.features.flows.function_spec import Function
from tabwire.features.objects.spec import Action, ObjectType
from tabwire.features.plugins.mcp_server_spec import McpServer
from tabwire.features.plugins.plugin_spec import Plugin

KINDS: dict[str, type[Definition]] = {
    model.model_fields["kind"].default: model
    for model in (Bot, Plugin, McpServer, Prompt, ObjectType, Action, Function, Chain, Channel, Suite)
}

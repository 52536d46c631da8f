"""The features that a hub has. Each comes after those that it needs."""

from collections.abc import Sequence

from tabwire.core.definitions.base import Definition, Kinds
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.prompt import Prompt
from tabwire.features import Feature
from tabwire.features.channels.feature import CHANNELS
from tabwire.features.evals.feature import EVALS
from tabwire.features.feedback.feature import FEEDBACK
from tabwire.features.flows.feature import FLOWS
from tabwire.features.mcp.feature import MCP
from tabwire.features.memory.feature import MEMORY
from tabwire.features.objects.feature import OBJECTS
from tabwire.features.plugins.feature import PLUGINS
from tabwire.features.states.feature import STATES
from tabwire.features.traces.feature import TRACES
from tabwire.features.user_data.feature import USER_DATA

FEATURES = (PLUGINS, OBJECTS, MEMORY, STATES, TRACES, FLOWS, MCP, CHANNELS, EVALS, FEEDBACK, USER_DATA)


def kinds_of(features: Sequence[Feature]) -> Kinds:
    models: list[type[Definition]] = [Bot, Prompt, *(model for feature in features for model in feature.kinds)]
    return {model.model_fields["kind"].default: model for model in models}

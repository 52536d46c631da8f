"""The text from outside that a model is shown, other than the results of calls."""

from tabwire.core.agent.attachments import attached_files
from tabwire.core.agent.citations import outside_passages
from tabwire.core.agent.offers import offered_declarations
from tabwire.core.agent.outside.thread import agent_texts
from tabwire.core.agent.surroundings import told_states
from tabwire.core.apps.commands import bound_declarations
from tabwire.core.tools.provenance import OutsideText

OUTSIDE_TEXT: list[OutsideText] = [
    offered_declarations,
    bound_declarations,
    told_states,
    outside_passages,
    agent_texts,
    attached_files,
]

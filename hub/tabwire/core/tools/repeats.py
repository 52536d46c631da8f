"""After an edit or a regeneration, a model may well make the same call again. It must then be approved again."""

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.tools.tool import Tool
from tabwire.protocol.shapes import Call


def _has_written(call: Call) -> bool:
    """Whether the call has changed something outside its conversation, or may have."""
    ran = call.status in ("ok", "running", "unknown")
    return ran and not call.read_only and not call.tool.startswith(("builtin:", "undo:"))


def changes_of(conversation: Conversation) -> list[Call]:
    """The calls that have written, on every branch. A function changes nothing by itself: its steps do."""
    written = filter(_has_written, conversation.state.calls.values())
    return [call for call in written if not call.tool.startswith(("function:", "chain:"))]


def is_repeat(conversation: Conversation, call: Call, tool: Tool) -> bool:
    """Whether the call's turn has other versions, and this tool has already written on another branch."""
    state = conversation.state
    if not state.tree.hidden or tool.read_only or tool.asks or state.tree.kinds.get(call.run) != "turn":
        return False
    asked = state.opening_message(call.run)
    if asked is None or len(state.tree.versions(asked.run or call.run)) == 1:
        return False
    others = (each for each in state.calls.values() if each.run in state.tree.hidden)
    return any(each.tool == call.tool and _has_written(each) for each in others)

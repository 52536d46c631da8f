"""Where a bot keeps its state, when that must outlive the conversation."""

from tabwire.core.definitions.base import Name, Spec, VariableName


class StateOn(Spec):
    """The state is a property of an object. Until the variable has a value, it is the conversation's own."""

    type: Name
    property: VariableName
    variable: VariableName
    """Holds the object's key."""

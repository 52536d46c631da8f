"""The hook by which a feature adds to what the model is told in a turn."""


class TurnContext:
    pass

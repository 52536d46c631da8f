"""For tests that bring a conversation to its model's limit."""

from tabwire.core.agent.summary_text import INSTRUCTIONS


def is_summarizing(request):
    return request.system.startswith(INSTRUCTIONS[:40])


def limit_context(hub, chars):
    """Until the hub restarts."""
    hub.run(lambda inner: setattr(inner.models.get(None), "context_chars", chars))

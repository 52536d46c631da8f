"""Replies to the requests of `tabwire check`."""

from tests.provider.replies import call


def capable(request):
    """As a model would that can do it all."""
    if request.results:
        return f"We have {request.results[0]}."
    if request.tools:
        return [call("get_stock", product=each) for each in ("lamps", "chairs") if each in request.last_text]
    if request.images:
        return "Yellow and green."
    return '{"city": "Lisbon", "shops": 3}' if "JSON" in request.last_text else "Welcome to the shop."

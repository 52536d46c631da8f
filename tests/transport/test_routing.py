"""Every route is mounted, and a request for a feature that is left out is refused by name."""

import importlib
import pkgutil
from urllib.parse import urljoin

import pytest

from tabwire.app.routes import openapi
from tabwire.transport.http import routes
from tests.hubs import KINDS
from tests.pages import Refusal


def test_every_module_of_routes_is_listed_in_create_api():
    mounted = openapi()["paths"]
    for each in pkgutil.iter_modules(routes.__path__):
        module = importlib.import_module(f"{routes.__name__}.{each.name}")
        router = module.router if hasattr(module, "router") else module.create_router(KINDS)
        assert {route.path_format for route in router.routes} <= set(mounted), each.name


def test_a_socket_request_names_the_feature_that_it_needs(start_hub, open_tab):
    chat = open_tab(start_hub(features=[])).chat()
    with pytest.raises(Refusal, match='the feature "memory"'):
        chat.page.request("list_memories", bot="")
    with pytest.raises(Refusal, match='the feature "flows"'):
        chat.request("delete_macro", alias="macro:mine")


@pytest.mark.parametrize(("asked", "meant"), [("api/apps/?a=b", "api/apps?a=b"), ("api/activity/", "api/activity")])
def test_a_redirect_for_a_trailing_slash_keeps_a_proxys_prefix_and_scheme(hub, asked, meant):
    location = hub.api.get(f"{hub.url}/{asked}").headers["location"]
    assert urljoin(f"https://app.example/tabwire/{asked}", location) == f"https://app.example/tabwire/{meant}"

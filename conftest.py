"""Fixtures for both tests/ and e2e/."""

import faulthandler
import gc
import os
import sys
from contextlib import ExitStack

import pytest
from hypothesis import settings

from tabwire.models.profiles import PROFILES
from tests.hubs import HubProcess, HubThread
from tests.pages import Page
from tests.provider import FakeProvider
from tests.servers import Postgres

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Add the markers that follow from a test's folder and fixtures, before `-m` selects by them."""
    for item in items:
        if item.path.is_relative_to(config.rootpath / "e2e"):
            item.add_marker("browser")
        if "postgres" in item.fixturenames:
            item.add_marker("server")


def pytest_collection_finish():
    gc.freeze()  # Otherwise each full collection spends a tenth of a second on the modules that were just imported.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    """pytest-timeout stops watching once a test has failed, which is when its teardown is likeliest to hang."""
    faulthandler.dump_traceback_later(float(item.config.getini("timeout")), exit=True, file=sys.__stderr__)
    try:
        return (yield)
    finally:
        faulthandler.cancel_dump_traceback_later()


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    """No test may use the keys or settings of whoever runs it."""
    prefixes = ("TABWIRE_", "AWS_BEARER_", *(f"{profile.prefix}_" for profile in PROFILES.values()))
    for name in list(os.environ):
        if name.startswith(prefixes) and name != "TABWIRE_CHROMIUM":
            monkeypatch.delenv(name)


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def provider():
    with FakeProvider() as fake:
        yield fake
    assert fake.breaches == []


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.server)])
def any_database(request, monkeypatch):
    """Runs a test twice: the hubs that it starts after this fixture are on SQLite, and then on PostgreSQL."""
    if request.param == "postgres":
        monkeypatch.setenv("TABWIRE_DATABASE_URL", request.getfixturevalue("postgres").new_database())


@pytest.fixture
def start_hub(provider, tmp_path, monkeypatch, cleanup):
    """Start a hub in this process, on the fake provider. See `HubThread` for the options."""

    def start(wire="anthropic", env=None, data=None, **options):
        for name, value in ((provider.env(wire) if wire else {}) | (env or {})).items():
            monkeypatch.setenv(name, value)
        return cleanup.enter_context(HubThread(data or tmp_path / "data", **options))

    return start


@pytest.fixture
def hub(start_hub):
    return start_hub()


@pytest.fixture
def spawn_hub(provider, tmp_path, cleanup):
    """Start the `tabwire` command, on the fake provider. See `HubProcess` for the options."""

    def spawn(*arguments, wire="anthropic", env=None, data=None, **options):
        env = (provider.env(wire) if wire else {}) | (env or {})
        return cleanup.enter_context(HubProcess(data or tmp_path / "data", arguments or ["serve"], env, **options))

    return spawn


@pytest.fixture
def open_tab(cleanup):
    """Connect a scripted stand-in for a page. See `Page` for the options."""
    return lambda hub, **options: cleanup.enter_context(Page(hub, **options))

import os
import socket

import pytest

from tabwire.models.registry import Models
from tests.models.talk import Talk
from tests.provider import WIRES, FakeProvider


@pytest.fixture
def fake():
    with FakeProvider() as provider:
        yield provider


@pytest.fixture
async def models_for(tmp_path):
    made = []

    def make(environ):
        made.append(Models(None, tmp_path, environ))
        return made[-1]

    yield make
    for models in made:
        await models.close()


@pytest.fixture
def loopback_only(monkeypatch, tmp_path):
    """A cloud's library must find no real credentials, and must never ask a metadata service for some."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "GOOGLE_", "GCE_", "CLOUD"))]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS"):
        monkeypatch.setenv(name, str(tmp_path / "missing"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    strays = []

    def guarded(real, host_of):
        def call(*args, **options):
            if (host := host_of(*args)) not in ("127.0.0.1", b"127.0.0.1"):
                strays.append(host)
                raise OSError("This test may reach only its own fake provider.")
            return real(*args, **options)

        return call

    monkeypatch.setattr(socket, "getaddrinfo", guarded(socket.getaddrinfo, lambda host, *_: host))
    monkeypatch.setattr(socket.socket, "connect", guarded(socket.socket.connect, lambda _, address: address[0]))
    yield
    assert strays == []


@pytest.fixture(params=WIRES)
def wire(request):
    return request.param


@pytest.fixture
def talk(fake, models_for, wire):
    return Talk(models_for(fake.env(wire)).get(None))

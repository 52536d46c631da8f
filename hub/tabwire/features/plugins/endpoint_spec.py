"""What plugins and MCP servers share: an address, and how a secret is sent to it."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tabwire.core.definitions.base import Spec
from tabwire.documented import RefersTo


def _without_password(address: str) -> str:
    address = address.strip()
    if "@" in address.partition("//")[2].partition("/")[0].partition("?")[0]:
        raise ValueError("an address is exported, so it cannot hold a user or a password. Add a credential")
    return address


Address = Annotated[str, Field(max_length=2_000), AfterValidator(_without_password)]


class Credential(Spec):
    secret: Annotated[str | None, RefersTo("secret")] = Field(None, pattern=r"^[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,99}$")
    """The name of a secret in the hub's store. For `basic`, it holds `user:password`."""
    send_as: Literal["bearer", "header", "query", "basic"] = "bearer"
    name: str = Field("", max_length=200)
    """The header or the query parameter."""
    scheme: str = Field("", max_length=100)
    """A word that goes before the secret in a header, such as `Token`."""

"""Tabwire lets a chatbot act inside the web apps that a person has open."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tabwire.app.mounting import Tabwire
    from tabwire.core.auth.sign_in import User

__all__ = ["Tabwire", "User"]

_MODULES = {"Tabwire": "tabwire.app.mounting", "User": "tabwire.core.auth.sign_in"}


def __getattr__(name: str) -> object:
    """Import the public names lazily, because importing any module of the package runs this file first."""
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(importlib.import_module(_MODULES[name]), name)

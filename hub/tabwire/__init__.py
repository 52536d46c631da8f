"""Tabwire lets a chatbot act inside the web apps that a person has open."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tabwire.app.mounting import Tabwire
    from tabwire.core.auth.sign_in import User

__all__ = ["Tabwire", "User"]

_MODULES = {"Tabwire": "tabwire.app.mounting", "User": "tabwire.core.auth.sign_in"}


def __getattr__(name: str) -> object:
    """Imported at first use, since every module of the package passes through here."""
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(importlib.import_module(_MODULES[name]), name)

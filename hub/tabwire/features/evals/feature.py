"""Evals: regression tests of which calls a bot makes."""

from typing import TYPE_CHECKING

from tabwire.features import Feature, Parts
from tabwire.features.evals.spec import Suite

if TYPE_CHECKING:
    from fastapi import APIRouter


async def _build() -> Parts:
    return Parts()


def _api() -> "APIRouter":
    from tabwire.features.evals.routes import router

    return router


EVALS = Feature(name="evals", build=_build, api=_api, kinds=[Suite])

"""Earlier requests that were not carried out. Asked about one, the model is apt to say that it was."""

from collections.abc import Sequence

from tabwire.models.local import sentences
from tabwire.models.local.turns import Turn
from tabwire.words import terms

_TURNS_SEARCHED = 12
_TURNS_A_REFUSAL_COUNTS = 3


def turn_meant(turns: Sequence[Turn]) -> Turn | None:
    """The attempt that the last request is most likely about: the latest with a word in common, or else the latest."""
    attempts = [turn for turn in turns[-2 : -2 - _TURNS_SEARCHED : -1] if turn.steps or sentences.is_unmet(turn.words)]
    return next((turn for turn in attempts if _are_related(turn, turns[-1])), attempts[0] if attempts else None)


def is_about_a_setback(turns: Sequence[Turn]) -> bool:
    if (meant := turn_meant(turns)) is None:
        return False
    if not meant.steps:
        return _are_related(meant, turns[-1]) and any(meant is each for each in turns[-1 - _TURNS_A_REFUSAL_COUNTS :])
    return meant.has_failed and (meant is turns[-2] or _are_related(meant, turns[-1]))


def _are_related(one: Turn, other: Turn) -> bool:
    return not set(terms(one.request)).isdisjoint(terms(other.request))

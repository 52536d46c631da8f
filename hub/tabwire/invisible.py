"""Revealing invisible and bidirectional characters, so that a person sees exactly the text that they approve.

client-js/src/ui/invisible.ts is the same rule for the browser. Both are tested against tests/invisible.json.
"""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

_MOST_LINE_BREAKS = 2
_MOST_SPACES = 8
_MOST_NAMED = 6

_JOINING_SCRIPTS = "Arab Syrc Nkoo Mong Deva Beng Guru Gujr Orya Taml Telu Knda Mlym Sinh Mymr Khmr Tibt"
_JOINING = "[" + "".join(rf"\p{{sc={name}}}" for name in _JOINING_SCRIPTS.split()) + r"\u0640\u064b-\u065f\u0670]"
_EMOJI = r"\p{Extended_Pictographic}"
_INVISIBLE = r"[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc\U0001d159]"
_BLANK = r"(?:\r\n|[\n\t \xa0\u202f\u3000])"
_FLAGS = "|".join("".join(chr(0xE0000 + ord(letter)) for letter in name) for name in ("gbeng", "gbsct", "gbwls"))
_ORDINARY = "|".join(
    [
        rf"(?<={_JOINING})(?<!{_INVISIBLE})(?:\u200d|\u200c(?:(?={_JOINING})|(?<=\p{{M}}.)))",  # Persian, Indic
        rf"(?<={_EMOJI}[\ufe0f\U0001f3fb-\U0001f3ff]?)\u200d(?={_EMOJI})",  # A family, a profession
        rf"(?<={_EMOJI})[\ufe0e\ufe0f]|(?<=[0-9#*])\ufe0f(?=\u20e3)",  # Emoji or text style, a keycap
        rf"(?<=\U0001f3f4)(?:{_FLAGS})\U000e007f",  # England, Scotland, Wales. Other tags can spell a hidden message.
        r"(?<=\p{sc=Han})[\ufe00-\ufe02\U000e0100-\U000e011f]|(?<=[\u1820-\u18aa])[\u180b-\u180f]",  # Letter variants
        r"[\u0600-\u0605\u06dd\u070f\u0890\u0891\u08e2]",  # Format characters that are drawn
    ]
)


@cache
def _pattern() -> "regex.Pattern[str]":
    import regex

    stacked = r"(?<=\p{M}{8})\p{M}"  # More than eight stacked accents would cover the neighbouring lines.
    return regex.compile(rf"(?P<blank>{_BLANK}+)|{_ORDINARY}|(?P<hidden>(?:(?!{_BLANK}){_INVISIBLE}|{stacked})+)")


def reveal(text: str) -> str:
    """The text with a note, such as ⟨U+202E⟩ or ⟨300 line breaks⟩, in place of each thing that cannot be seen."""

    def shown(match: "regex.Match[str]") -> str:
        note = None
        if match["hidden"]:
            note = _characters(match[0])
        elif match["blank"]:
            note = _blanks(match[0], at_edge=match.start() == 0 or match.end() == len(text))
        return f"⟨{note}⟩" if note else match[0]

    return _pattern().sub(shown, text)


def _characters(run: str) -> str:
    if len(run) > 1 and len(set(run)) == 1:
        return f"{len(run)} times U+{ord(run[0]):04X}"
    names = " ".join(f"U+{ord(character):04X}" for character in run[:_MOST_NAMED])
    return names if len(run) <= _MOST_NAMED else f"{names} and {len(run) - _MOST_NAMED} more"


def _blanks(run: str, *, at_edge: bool) -> str | None:
    breaks, tabs = run.count("\n"), run.count("\t")
    spaces = len(run) - breaks - tabs - run.count("\r")
    if not at_edge and breaks <= _MOST_LINE_BREAKS and spaces + 2 * tabs <= _MOST_SPACES:
        return None
    counts = {"line break": breaks, "tab": tabs, "space": spaces}
    return ", ".join(f"{count} {name}{'' if count == 1 else 's'}" for name, count in counts.items() if count)

"""Options that resolve ambiguities in a table file, and the error that asks for one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from tabwire.errors import Invalid
from tabwire.messages import phrase


@dataclass(frozen=True)
class TableOptions:
    sheet: str | None = None
    header_line: int | None = None
    separator: str | None = None
    encoding: str | None = None
    """UTF-8 by default, or what a byte order mark says."""
    decimal: Literal["point", "comma"] | None = None
    """Like `date_order`, it applies only to a column whose own values do not show their spelling."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    time_zone: str | None = None
    """Of times that have no offset, such as Europe/Paris. Unset, they are read as UTC, with a note."""
    keep_totals: bool = False
    empty: str | None = None
    """Texts to read as empty in a column that is not text, with | between them: TBD|unknown."""
    verbatim: bool = False
    """The first row is the header, no row is left out, and no text is trimmed or normalised."""


class Ambiguous(Invalid):
    """The file can be read in several ways. Setting the `option` of TableOptions to one of `choices` settles it."""

    def __init__(self, problem: str, option: str, choices: Iterable[str]) -> None:
        self.option = option
        self.choices = list(choices)
        super().__init__(phrase("file.ambiguous", problem=problem, option=option, choices=" or ".join(self.choices)))

"""Results that the chat draws. Any tool may return one of these in place of plain JSON."""

from typing import Annotated, Literal

from pydantic import Field

from tabwire.protocol.shapes import Shape


class Image(Shape):
    type: Literal["image"] = "image"
    media_type: Literal["image/png", "image/jpeg", "image/webp", "image/gif"]
    data: str
    """Base64."""
    more: list["Image"] | None = None
    """Further images of the same result."""


class Table(Shape):
    type: Literal["table"] = "table"
    title: str | None = None
    columns: list[str]
    rows: list[list[str | float | int | bool | None]]


class Series(Shape):
    name: str
    values: list[float | None]


class Chart(Shape):
    type: Literal["chart"] = "chart"
    title: str | None = None
    mark: Literal["line", "bar"] = "line"
    labels: list[str]
    series: list[Series]


RichResult = Annotated[Image | Table | Chart, Field(discriminator="type")]

"""What a user can say about a track beyond its files."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from lapopt.schema import Section


class TrackOptions(Section):
    """The keywords of `load_track`, and the keys of a problem file's [track] table."""

    width: Annotated[float, Field(ge=1e-3, le=1e3)] | None = None
    closed: bool | None = None
    columns: list[str] | None = None
    heights: bool | None = None
    lap: int | None = None
    strays: Literal["avoid", "ignore"] | None = None
    anchor: Literal["minimum-curvature", "centre"] | None = None
    direction: Literal["clockwise", "anticlockwise"] | None = None
    reverse: bool | None = None
    start: Annotated[list[float], Field(min_length=1, max_length=2)] | None = None
    section: tuple[float, float] | None = None
    grip: Any = None

    @field_validator("start", "section", "columns", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        """`120`, `3,-2` and `100:400` are lists too."""
        if isinstance(value, str):
            return value.replace(":", ",").split(",")
        return [value] if isinstance(value, int | float) else value

    @field_validator("direction", "anchor", "strays", mode="before")
    @classmethod
    def _any_spelling(cls, value: Any) -> Any:
        word = str(value).lower().replace("counter", "anti").replace("anti-", "anti")
        return word.replace("center", "centre") if isinstance(value, str) else value

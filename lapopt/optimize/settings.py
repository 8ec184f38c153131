"""What is asked of a lap, apart from the track and the car."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from lapopt.schema import Section

Margin = Annotated[float, Field(ge=-1e3, le=1e3)]


class MarginSection(Section):
    """Another margin between two distances. On a circuit, `end` < `start` crosses the line."""

    start: float = Field(ge=0)
    end: float = Field(ge=0)
    margin: Margin | None = None
    left: Margin | None = None
    right: Margin | None = None

    @model_validator(mode="after")
    def _sets_something(self) -> Self:
        if self.margin is None and self.left is None and self.right is None:
            raise ValueError("a section needs `margin`, `left` or `right`")
        return self


class Settings(Section):
    """docs/problems.md explains every key."""

    limits: Literal["body", "wheels", "centre"] = "body"
    margin: Margin = 0.0
    margin_left: Margin | None = None
    margin_right: Margin | None = None
    sections: tuple[MarginSection, ...] = ()
    start: Literal["flying", "standing", "rolling"] | None = None
    start_speed: float | None = Field(None, ge=0, le=1e3)
    tolerance: float | None = Field(None, gt=0, le=1e4)
    scheme: Literal["radau1", "radau2", "radau3"] = "radau2"
    max_nodes: int = Field(200_000, ge=50, le=2_000_000)
    max_iterations: int = Field(400, ge=1, le=100_000)

    @field_validator("limits", "start", "scheme", mode="before")
    @classmethod
    def _any_spelling(cls, value: Any) -> Any:
        return value.lower().replace("center", "centre") if isinstance(value, str) else value

    @model_validator(mode="after")
    def _start_is_consistent(self) -> Self:
        if 0 < (self.start_speed or 0) < 0.1:
            raise ValueError("`start_speed` is 0 or at least 0.1 m/s")
        if self.start == "rolling" and not self.start_speed:
            raise ValueError("a rolling start needs a positive `start_speed`")
        if self.start in ("flying", "standing") and self.start_speed:
            raise ValueError(f"a {self.start} start cannot have a `start_speed`")
        return self

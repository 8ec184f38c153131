"""The mapping file, which says what an FMU's variables mean. docs/fmus.md explains every key."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from lapopt.schema import Section

FORMAT_VERSION = 1
USUAL_TIMEOUT = 20.0
Name = Annotated[str, Field(min_length=1)]
# A number, or the name of the FMU's parameter that holds it.
Number = Annotated[float | str, Field(union_mode="left_to_right")]


class Named(Section):
    """An entry for the FMU's `variable`, which by default is the entry's own key."""

    variable: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, data: Any) -> Any:
        return {"variable": data} if isinstance(data, str) else data


class Bounded(Named):
    lower: float | None = None
    upper: float | None = None
    nominal: PositiveFloat | None = None


class Signal(Bounded):
    """A state or an input that the optimiser chooses."""

    rolling: tuple[float, ...] | None = Field(None, min_length=1, max_length=4)
    """Its value when the car rolls straight on, as a polynomial in the speed, constant first."""


class Control(Signal):
    max_rate: NonNegativeFloat | None = None


class Limit(Bounded):
    @model_validator(mode="after")
    def _bounds_something(self) -> Self:
        if self.lower is None and self.upper is None:
            raise ValueError("a limit needs `lower` or `upper`")
        return self


class Residual(Named):
    nominal: PositiveFloat = 1.0


class Budget(Named):
    """The variable is a rate, whose integral over the lap is at most `total`."""

    total: PositiveFloat


class Joint(Section):
    """The FMU holds its own track joint."""

    s: Name
    w: Name
    speed: Name
    yaw: str | None = None
    progress: str | None = None
    spline: str | None = None
    position: tuple[str, ...] | None = Field(None, min_length=2, max_length=3)
    track_length: PositiveFloat | None = None

    @model_validator(mode="after")
    def _track_is_known(self) -> Self:
        if not (self.spline or self.position or self.track_length):
            raise ValueError(
                "give `position` (the FMU's x and y) or `track_length`, so that lapopt can check "
                "that the FMU's track is the problem's"
            )
        return self


class Planar(Section):
    """The FMU is a car on a plane. These are its motion at the centre of gravity, in body axes."""

    vx: Name
    vy: str | None = None
    yaw_rate: Name
    speed: str | None = None
    ax: str | None = None
    ay: str | None = None


class RoadInputs(Section):
    """The inputs through which a 3D road acts on a planar car. An empty name leaves one out."""

    force: tuple[str, str, str]
    moment: tuple[str, str, str] = ("", "", "")
    mass: Number
    cg_height: Number
    inertia: tuple[Number, Number, Number] | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not all(self.force):
            raise ValueError("`force` needs all three inputs")
        if any(self.moment) and self.inertia is None:
            raise ValueError("`moment` needs `inertia`, in roll, pitch and yaw")
        return self


class Rectangle(Section):
    width: Number
    length: Number
    front: Number | None = None


class CarMapping(Rectangle):
    format_version: int = FORMAT_VERSION
    name: str | None = None
    joint: Joint | None = None
    planar: Planar | None = None
    road: RoadInputs | None = None
    grip: str | None = None
    wheels: Rectangle | None = None
    min_turn_radius: NonNegativeFloat = 0.0
    ignore: tuple[str, ...] = ()
    states: dict[str, Signal] = Field(default_factory=dict)
    controls: dict[str, Control] = Field(min_length=1)
    algebraics: dict[str, Signal] = Field(default_factory=dict)
    residuals: dict[str, Residual] = Field(default_factory=dict)
    limits: dict[str, Limit] = Field(default_factory=dict)
    budgets: dict[str, Budget] = Field(default_factory=dict)
    outputs: dict[str, Named] = Field(default_factory=dict)
    parameters: dict[str, Any] = Field(default_factory=dict)
    cautious: dict[str, float] = Field(default_factory=dict)
    optimiser_switch: str | None = None
    derivatives: Literal["auto", "differences"] = "auto"
    timeout: float = Field(USUAL_TIMEOUT, gt=0, le=1e5)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.joint is None) == (self.planar is None):
            raise ValueError("a mapping needs either a [planar] or a [joint] table")
        if self.joint and (self.road or self.grip):
            raise ValueError("`road` and `grip` are for a [planar] car; a [joint] holds its road")
        if len(self.algebraics) != len(self.residuals):
            raise ValueError("there must be one entry in [residuals] for each in [algebraics]")
        return self

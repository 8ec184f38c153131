"""Springs, dampers and wheel geometry: the `[suspension]` table. All rates are at the wheel."""

from pydantic import Field, PositiveFloat

from lapopt.arrays import Expr
from lapopt.schema import Section
from lapopt.vehicle.lookup import hinge
from lapopt.vehicle.physics import smooth_step
from lapopt.vehicle.sections import PerAxle

# A damper changes over between its two rates within this speed, m/s.
_DAMPER_BLEND = 0.02
# A bump stop builds up its rate over this share of its gap, before and after touching.
_BUMP_STOP_BLEND = 0.25


class AxleSuspension(Section):
    """One wheel of an axle. Travel is upwards, from the position of the car at rest."""

    spring_rate: PositiveFloat
    damping: float = Field(ge=0)
    rebound_damping: float | None = Field(None, ge=0)
    anti_roll_rate: float = Field(0.0, ge=0)
    bump_stop_gap: PositiveFloat = 0.03
    bump_stop_rate: PositiveFloat | None = None
    tyre_rate: PositiveFloat
    tyre_damping: float = Field(0.0, ge=0)
    unsprung_mass: PositiveFloat
    wheel_inertia: PositiveFloat
    ride_height: float = Field(0.05, gt=0, le=1)
    roll_centre_height: float = Field(0.0, ge=-1, le=1)
    camber: float = Field(0.0, ge=-0.35, le=0.35)
    camber_gain: float = 0.0
    toe: float = Field(0.0, ge=-0.1, le=0.1)
    toe_gain: float = 0.0

    def spring_force(self, travel: Expr) -> Expr:
        """Of the spring and the bump stop, beyond the preload, N."""
        force = self.spring_rate * travel
        if self.bump_stop_rate is None:
            return force
        gap = self.bump_stop_gap
        return force + self.bump_stop_rate * hinge(travel - gap, _BUMP_STOP_BLEND * gap)

    def force(self, travel: Expr, rate: Expr, opposite_travel: Expr) -> Expr:
        """What pushes the wheel down beyond the preload, N."""
        damping = self.damping
        if self.rebound_damping is not None:
            damping += (self.rebound_damping - damping) * smooth_step(-rate, _DAMPER_BLEND)
        bar = self.anti_roll_rate * (travel - opposite_travel)
        return self.spring_force(travel) + damping * rate + bar

    def ride_height_under(self, downforce: Expr) -> Expr:
        """The steady ride height with that load on the axle's body, m."""
        load, gap = downforce / 2, self.bump_stop_gap
        travel = load / self.spring_rate
        if self.bump_stop_rate is not None:
            share = self.bump_stop_rate / (self.spring_rate + self.bump_stop_rate)
            travel -= share * hinge(travel - gap, _BUMP_STOP_BLEND * gap)
        return self.ride_height - travel - load / self.tyre_rate


class Suspension(PerAxle):
    front: AxleSuspension
    rear: AxleSuspension
    anti_dive: float = Field(0.0, ge=-2, le=2)
    anti_squat: float = Field(0.0, ge=-2, le=2)
    ackermann: float = Field(0.0, ge=-2, le=2)

"""Put a planar car on the track: its path states, and the wrench that a 3D road adds."""

from collections.abc import Callable, Mapping

import casadi as ca

from lapopt.arrays import Expr
from lapopt.fmi.binding import MAX_YAW, ROLE_UNITS, USUAL_SPEED, Binding
from lapopt.fmi.description import Scalar
from lapopt.track.coupling import Body, Coupling, PlanarMotion, RoadFrame, couple
from lapopt.track.joint import TrackJoint
from lapopt.track.road import Road
from lapopt.vehicle.model import Output, Variable
from lapopt.vehicle.physics import G, yawed

Read = Callable[[Scalar], Expr]

PATH_STATES = (Variable("w", "m", 1.0), Variable("yaw", "rad", 0.2, -MAX_YAW, MAX_YAW))
_SIZES = {"vx": USUAL_SPEED, "vy": 1.0, "yaw_rate": 1.0}
_ALONG = "path_acceleration"


def loop_variables(binding: Binding) -> tuple[Variable, ...]:
    """The road's wrench depends on the FMU's answers. These algebraic variables cut that loop."""
    if not binding.mapping.road:
        return ()
    answers = [role for role in _SIZES if not binding.is_state(role)]
    return Variable(_ALONG, "m/s2", G), *(Variable(x, ROLE_UNITS[x], _SIZES[x]) for x in answers)


class PlanarPath:
    """The planar car drives in the road's tangent plane, at the yaw `yaw` to its triad."""

    def __init__(
        self,
        binding: Binding,
        symbols: Mapping[str, Expr],
        road: Road,
        level: bool,
        number: Callable[[float | str], Expr],
    ) -> None:
        self._binding, self._symbols, self._road, self._level = binding, symbols, road, level
        if table := binding.mapping.road:
            roll, pitch, yaw = map(number, table.inertia or (0.0, 0.0, 0.0))
            self._body = Body(number(table.mass), (roll, pitch, yaw), number(table.cg_height))

    def inputs(self) -> dict[Scalar, Expr]:
        binding, symbols = self._binding, self._symbols
        inputs = {binding.grip: self._road.grip(0, symbols["w"])} if binding.grip else {}
        wrench = ca.SX(6, 1)
        if binding.wrench and not self._level:
            # Of the acceleration, only the part along the road turns the road's frame faster.
            along = yawed(ca.vertcat(symbols[_ALONG], 0), -symbols["yaw"])
            coupling = self._coupled([symbols.get(role, 0.0) for role in _SIZES], along)
            wrench = ca.vertcat(coupling.force, coupling.moment)
        return inputs | {scalar: wrench[k] for k, scalar in enumerate(binding.wrench) if scalar}

    def equations(self, read: Read) -> tuple[Expr, dict[str, Expr], dict[str, Expr]]:
        """ds/dt, the rates of the path states, and the residuals of `loop_variables`."""
        symbols, (vx, vy, yaw_rate) = self._symbols, self._motion(read)
        joint = TrackJoint(self._road.point, symbols["w"])
        velocity = yawed(ca.vertcat(vx, vy, 0), symbols["yaw"])
        progress, w_rate = joint.coordinate_rates(velocity)
        rates = {"w": w_rate, "yaw": yaw_rate - joint.angular_velocity(velocity)[2]}
        residuals = {}
        for variable in loop_variables(self._binding):
            if variable.name == _ALONG:
                actual = yawed(self._acceleration(read), symbols["yaw"])[0]
            else:
                actual = read(self._binding.roles[variable.name])
            residuals[f"coupling of {variable.name}"] = (
                symbols[variable.name] - actual
            ) / variable.nominal
        return progress, rates, residuals

    def outputs(self, read: Read) -> dict[str, Output]:
        """The channels that the built-in cars have too, as far as the FMU tells them."""
        binding, motion = self._binding, self._motion(read)
        outputs = {"v": Output(ca.hypot(motion[0], motion[1]), "m/s")}
        outputs |= {
            role: Output(x, ROLE_UNITS[role]) for role, x in zip(_SIZES, motion, strict=True)
        }
        if all(binding.is_state(f"v{axis}") or f"a{axis}" in binding.roles for axis in "xy"):
            felt = ca.vertcat(self._acceleration(read), G)
            if not self._level:
                felt = self._coupled(motion, felt).specific_force
            outputs |= {f"a{axis}": Output(felt[k], "m/s2") for k, axis in enumerate("xyz")}
        return outputs

    def _motion(self, read: Read) -> list[Expr]:
        roles = self._binding.roles
        return [read(roles[role]) if role in roles else ca.SX(0) for role in _SIZES]

    def _acceleration(self, read: Read) -> Expr:
        """(v̇x − r vy, v̇y + r vx)."""
        binding, (vx, vy, yaw_rate) = self._binding, self._motion(read)

        def component(axis: str, turning: Expr) -> Expr:
            speed = binding.roles.get(f"v{axis}")
            if not binding.is_state(f"v{axis}"):
                return read(binding.roles[f"a{axis}"])
            return turning + (read(binding.derivative[speed.key]) if speed else 0)

        return ca.vertcat(component("x", -yaw_rate * vy), component("y", yaw_rate * vx))

    def _coupled(self, motion: list[Expr], acceleration: Expr) -> Coupling:
        frame = RoadFrame.along(self._road.point, self._symbols["w"])
        vx, vy, yaw_rate = motion
        planar = PlanarMotion(
            0, self._symbols["yaw"], vx, vy, yaw_rate, acceleration[0], acceleration[1]
        )
        return couple(frame, planar, self._body, G)

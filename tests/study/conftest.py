import pytest

import lapopt
from benchmarks.studies import club
from lapopt.vehicle.point_mass import PointMass


@pytest.fixture(scope="session")
def quick():
    """A problem that solves in a fraction of a second."""
    return club(model="point-mass")


@pytest.fixture(scope="session")
def knob_car():
    """Makes a user's model whose grip is `shape(knob)`, so that the best knob is known."""

    def make(shape, on_track=lambda knob: None):
        class Knob(PointMass):
            def equations(self, variables, parameters, road):
                grip = {"tyres.grip_scale": shape(parameters["knob"])}
                return super().equations(variables, {**parameters, **grip}, road)

            def on_track(self, track):
                on_track(self.parameters["knob"])
                return self

        model = Knob(lapopt.load_vehicle("ideal"))
        model.parameters = {**model.parameters, "knob": 0.0}
        return model

    return make

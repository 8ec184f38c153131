import pickle
import pkgutil
import re
import typing
from importlib import import_module
from pathlib import Path

import pytest

import lapopt
from lapopt.errors import InputError
from lapopt.files import bundled
from lapopt.schema import Section
from lapopt.vehicle import tyres
from tests.vehicle.bench import MODELS, car

DOCS = Path(__file__).parents[2] / "docs" / "vehicles.md"


def keys_of(annotation):
    """Every key of the sections that a type holds."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        own = {*annotation.model_fields, *getattr(annotation, "file_keys", ())}
        return own.union(*(keys_of(field.annotation) for field in annotation.model_fields.values()))
    return set().union(*map(keys_of, typing.get_args(annotation)))


def test_every_key_is_documented():
    names = [x.name for x in pkgutil.iter_modules(tyres.__path__) if not x.name.startswith("_")]
    kinds = [lapopt.Car, *(import_module(f"{tyres.__name__}.{name}").TYRE for name in names)]
    first_cells = re.findall(r"^\|([^|]*)\|", DOCS.read_text(encoding="utf-8"), re.M)
    headings = re.findall(r"^#+ (.*)", DOCS.read_text(encoding="utf-8"), re.M)
    documented = set(
        re.findall(r"\w+", " ".join(re.findall("`([^`]*)`", " ".join(first_cells + headings))))
    )
    assert set().union(*map(keys_of, kinds)) - documented == set()


@pytest.mark.parametrize("name", bundled("vehicles"))
def test_bundled_cars(name):
    vehicle = lapopt.load_vehicle(name)
    assert vehicle.source
    assert vehicle.models == (MODELS[:1] if name == "ideal" else MODELS)
    assert lapopt.load_vehicle(vehicle.to_table()) == pickle.loads(pickle.dumps(vehicle)) == vehicle


@pytest.mark.parametrize("name", sorted(set(bundled("vehicles")) - {"ideal"}))
def test_springs_agree_with_the_roll_balance(name):
    vehicle = lapopt.load_vehicle(name)
    axles = (
        (vehicle.suspension.front, vehicle.chassis.front_track),
        (vehicle.suspension.rear, vehicle.chassis.rear_track),
    )
    front, rear = (
        track**2 / (1 / (x.spring_rate + 2 * x.anti_roll_rate) + 1 / x.tyre_rate)
        for x, track in axles
    )
    assert front / (front + rear) == pytest.approx(vehicle.chassis.roll_balance, abs=0.02)


def test_one_axle_counts_over_both():
    vehicle = car(suspension__rear__damping=1.0, suspension__both__damping=2.0)
    assert (vehicle.suspension.front.damping, vehicle.suspension.rear.damping) == (2, 1)


def test_another_tyre_model_starts_afresh():
    vehicle = car(tyres__front__model="Circle", tyres__front__friction=1.2)
    assert (vehicle.tyres.front.friction, vehicle.tyres.rear.model) == (1.2, "combined")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"suspension.front.sprung_rate": 1.0}, "suspension.front.*Did you mean 'spring_rate'"),
        ({"suspension.front.camber": -3.0}, "suspension.front.camber"),
        ({"tyres.both.file": "missing.tir"}, r"missing\.tir: cannot read"),
        ({"powertrain.engine": {"rpm": [2, 1], "torque": [1, 1]}}, "`rpm` must rise"),
        ({"powertrain.engine": {"rpm": [1, 200], "torque": [1]}}, "one value for each"),
        ({"powertrain.engine": {"rpm": [2.0, 8.0], "torque": [1, 1]}}, "thousands separator"),
        ({"energy": {"budget": 1e6, "fuel_budget": 1.0}}, "not both"),
        ({"aero.wind": 5.0}, "aero.wind"),
    ],
)
def test_a_bad_value_is_refused_with_its_key(changes, message):
    with pytest.raises(InputError, match=message):
        car().changed(changes)


def test_a_model_needs_its_tables():
    table = car().to_table()
    del table["suspension"]
    with pytest.raises(InputError, match=r"no \[suspension\] table"):
        lapopt.load_vehicle(table).build("multibody")
    del table["tyres"]
    with pytest.raises(InputError, match=r"needs \[tyres\.both\]"):
        lapopt.load_vehicle(table)

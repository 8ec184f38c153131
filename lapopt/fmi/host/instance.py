"""One Model Exchange instance, created and initialised through fmpy."""

import ctypes
from contextlib import suppress
from pathlib import Path

import fmpy
from fmpy import fmi2, fmi3

from lapopt.fmi.faults import FmuError
from lapopt.fmi.host.messages import Assignment, Binary, Setup

MOST_EVENT_ITERATIONS = 100


class Instance:
    """The loaded library with at most one instance, which is left in continuous-time mode."""

    def __init__(self, folder: Path, binary: Binary) -> None:
        self.version = binary.version
        self.setup = Setup("", ())
        self._setup_in_force: str | None = None
        self._undoing: dict[tuple[str, int], Assignment] = {}
        kind = fmi2.FMU2Model if self.version == 2 else fmi3.FMU3Model
        try:
            self.fmu = kind(
                guid=binary.token,
                modelIdentifier=binary.identifier,
                unzipDirectory=str(folder),
            )
        except Exception as error:
            reason = str(error).replace(str(folder), ".")
            raise FmuError(f"its binary cannot be loaded ({reason})") from error
        # fmpy routes the FMU's allocations through Python, which would slow down every call.
        callbacks = fmi2.defaultCallbacks
        callbacks.allocateMemory = ctypes.cast(fmpy.calloc, type(callbacks.allocateMemory))
        callbacks.freeMemory = ctypes.cast(fmpy.free, type(callbacks.freeMemory))

    def address(self, function: str) -> int | None:
        """Where the library has an FMI function, named without its prefix."""
        found = getattr(self.fmu.dll, f"fmi{self.version}{function}", None)
        return found and ctypes.cast(found, ctypes.c_void_p).value

    def handle(self) -> int:
        """An instance with the present setup, reset if it was spoilt."""
        if self._setup_in_force != self.setup.key:
            try:
                self._start()
            except FmuError:
                raise
            except Exception as error:
                raise FmuError(f"the FMU cannot be initialised: {error}") from error
            self._setup_in_force = self.setup.key
        return self.fmu.component

    def spoil(self) -> None:
        """Give the instance up: after an error the standard allows no further evaluation."""
        self._setup_in_force = None

    def read(self, references: tuple[int, ...], size: int) -> list[float]:
        self.handle()
        if self.version == 2:
            return self.fmu.getReal(references)
        return self.fmu.getFloat64(references, size)

    def _reset(self) -> bool:
        """An instance is never freed: after that, OpenModelica's FMUs crash making the next."""
        with suppress(Exception):
            if self.fmu.component:
                self.fmu.reset()
                return True
        return False

    def _assignments(self) -> list[Assignment]:
        """Those of the setup. What an earlier one changed is put back, in case a reset keeps it."""
        present = {(x.type, x.reference): x for x in self.setup.assignments}
        assignments = list((self._undoing | present).values())
        undoable = {key: x for key, x in present.items() if x.start is not None}
        self._undoing |= {key: x._replace(values=x.start) for key, x in undoable.items()}
        return assignments

    def _start(self) -> None:
        fmu, assignments = self.fmu, self._assignments()
        self._setup_in_force = None
        if not self._reset():
            fmu.instantiate()
        if structural := [x for x in assignments if x.structural]:
            fmu.enterConfigurationMode()
            self._assign(structural)
            fmu.exitConfigurationMode()
        if self.version == 2:
            fmu.setupExperiment(startTime=0.0)
        self._assign([x for x in assignments if not x.structural])
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()
        self._first_event()
        fmu.enterContinuousTimeMode()

    def _assign(self, assignments: list[Assignment]) -> None:
        for kind, reference, values, *_ in assignments:
            if kind == "Float64":
                # fmpy would copy a whole spline element by element.
                buffer = (ctypes.c_double * len(values)).from_buffer_copy(values)
                references = (ctypes.c_uint32 * 1)(reference)
                self.fmu.fmi3SetFloat64(self.fmu.component, references, 1, buffer, len(values))
            else:
                getattr(self.fmu, f"set{kind}")([reference], values.tolist())

    def _first_event(self) -> None:
        update = self.fmu.newDiscreteStates if self.version == 2 else self.fmu.updateDiscreteStates
        for _ in range(MOST_EVENT_ITERATIONS):
            again, terminate, _, _, timed, when = update()
            if terminate:
                raise FmuError("the FMU asks to terminate as soon as it is initialised")
            if not again:
                break
        if timed and when < 1e9:
            raise FmuError(
                f"the FMU has time events (the first at {when:g} s), as a sampled controller does; "
                "a lap needs a car whose equations do not depend on the clock"
            )

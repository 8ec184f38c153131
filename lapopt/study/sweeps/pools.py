"""Where points are solved: in this process, in local workers, or on a Dask cluster."""

import pickle
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from queue import SimpleQueue
from typing import Any, Protocol

from lapopt import __version__
from lapopt.errors import InputError
from lapopt.problem import Problem
from lapopt.streams import start_worker
from lapopt.study.sweeps.job import Outcome, Start, crashed, solve_point

_ATTEMPTS = 3
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 120


class Pool(Protocol):
    def capacity(self) -> int:
        """How many points to have under way."""

    def submit(self, problem: Problem, start: Start) -> "Future[Outcome]": ...

    def outcome(self, future: "Future[Outcome]") -> Outcome:
        return future.result()

    def close(self) -> None:
        return None


@contextmanager
def open_pool(jobs: int | None, scheduler: str | None, points: int) -> Iterator[Pool]:
    """Raises InputError if the scheduler cannot be used."""
    if scheduler and points:
        pool: Pool = _Cluster(scheduler)
    else:
        from loky import cpu_count

        count = min(jobs or cpu_count(), points)
        pool = _Processes(count) if count > 1 else _ThisProcess()
    with closing(pool):
        yield pool


class _ThisProcess(Pool):
    def capacity(self) -> int:
        return 1

    def submit(self, problem: Problem, start: Start) -> "Future[Outcome]":
        future: Future[Outcome] = Future()
        future.set_result(solve_point(problem, start, __version__))
        return future


class _Processes(Pool):
    """Unlike those of `multiprocessing`, these workers do not run the user's script again, one
    may die without harm to the others, and none outlives its parent.
    """

    def __init__(self, count: int) -> None:
        self._workers = [_Worker() for _ in range(count)]
        self._threads, self._idle = ThreadPoolExecutor(count), SimpleQueue[_Worker]()
        for worker in self._workers:
            self._idle.put(worker)

    def capacity(self) -> int:
        return len(self._workers) + 1

    def submit(self, problem: Problem, start: Start) -> "Future[Outcome]":
        import cloudpickle

        try:
            request = cloudpickle.dumps((problem, start, __version__))
        except (pickle.PicklingError, TypeError) as error:
            cause = f"the problem cannot be sent to a worker ({error}); use one job"
            raise InputError(cause, place="jobs") from error
        return self._threads.submit(self._solve, request)

    def close(self) -> None:
        for worker in self._workers:
            worker.dismiss()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.reap()

    def _solve(self, request: bytes) -> Outcome:
        worker = self._idle.get()
        try:
            return worker.solve(request)
        finally:
            self._idle.put(worker)


class _Worker:
    def __init__(self) -> None:
        self._process, self._dismissed = _start_process(), False

    def solve(self, request: bytes) -> Outcome:
        """A process that dies is replaced, and the point is tried again."""
        for _ in range(_ATTEMPTS):
            if self._dismissed:
                break
            try:
                pickle.dump(request, self._process.stdin)
                self._process.stdin.flush()
                return pickle.load(self._process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                self.reap()
                self._process = self._process if self._dismissed else _start_process()
        return crashed(f"its worker process died {_ATTEMPTS} times")

    def dismiss(self) -> None:
        self._dismissed = True
        self._process.kill()

    def reap(self) -> None:
        self._process.kill()
        self._process.wait()
        for stream in (self._process.stdout, self._process.stdin):
            with suppress(OSError):
                stream.close()


def _start_process() -> Any:
    return start_worker("lapopt.study.sweeps.worker")


class _Cluster(Pool):
    """Dask itself gives the points of a lost worker to another."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            cause = 'a cluster needs Dask: pip install "lapopt[cluster]"'
            raise InputError(cause, place="scheduler") from error
        self._address = address
        with self._in_contact():
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            self._client.close()
            cause = f"no worker joined {address} in {_WORKER_SECONDS} s"
            raise InputError(cause, place="scheduler") from error
        self._executor = self._client.get_executor(pure=False)

    def capacity(self) -> int:
        with self._in_contact():
            return 2 * max(sum(self._client.nthreads().values()), 1)

    def submit(self, problem: Problem, start: Start) -> "Future[Outcome]":
        with self._in_contact():
            return self._executor.submit(solve_point, problem, start, __version__)

    def outcome(self, future: "Future[Outcome]") -> Outcome:
        from distributed import KilledWorker

        with self._in_contact():
            try:
                return future.result()
            except KilledWorker:
                return crashed("it brought down several workers")

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _in_contact(self) -> Iterator[None]:
        """Dask reports a bad address and a lost scheduler with many kinds of exception."""
        try:
            yield
        except Exception as error:
            cause = f"cannot work with {self._address} ({str(error) or type(error).__name__})"
            raise InputError(f"{cause}; finished points are kept", place="scheduler") from error

"""Hand out each point as soon as the neighbours that it starts from are solved."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from lapopt.study.sweeps.job import Outcome
from lapopt.study.sweeps.plan import Plan
from lapopt.study.sweeps.pools import Pool
from lapopt.study.sweeps.store import SOLVED, Store


class Schedule:
    """The points of `plan` that are not among the `finished` records."""

    def __init__(self, plan: Plan, store: Store, finished: Mapping[int, dict[str, Any]]) -> None:
        self._plan, self._store = plan, store
        self._solved = {index for index, record in finished.items() if record["status"] in SOLVED}
        self._failed = set(finished) - self._solved
        self._ready: list[tuple[int, int, dict[int, float]]] = []
        self._waiting: defaultdict[int, list[int]] = defaultdict(list)
        for index in plan.ranks.keys() - finished.keys():
            self._place(index)

    def run(self, pool: Pool) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each point with its record, once that is stored."""
        running: dict[Future[Outcome], int] = {}
        while self._ready or running:
            for _ in range(min(len(self._ready), pool.capacity() - len(running))):
                _, index, sources = heapq.heappop(self._ready)
                start = [(self._store.solution(k), weight) for k, weight in sources.items()]
                running[pool.submit(self._plan.problem(index), start)] = index
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, outcome = running.pop(future), pool.outcome(future)
                self._finish(index, outcome)
                yield index, outcome[0]

    def _finish(self, index: int, outcome: Outcome) -> None:
        self._store.add(index, outcome, self._plan.digest)
        (self._solved if outcome[1] else self._failed).add(index)
        for follower in self._waiting.pop(index, []):
            self._place(follower)

    def _place(self, index: int) -> None:
        sources = self._plan.sources(index, self._failed)
        if unsolved := sources.keys() - self._solved:
            self._waiting[min(unsolved)].append(index)
        else:
            heapq.heappush(self._ready, (self._plan.ranks[index], index, sources))

import threadpoolctl

import lapopt


def threads():
    return {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}


def test_a_solve_runs_on_one_thread_and_gives_the_others_back():
    lapopt.solve("club", "ideal")
    during = set()
    with threadpoolctl.threadpool_limits(2):
        before = threads()
        lapopt.solve("club", "ideal", progress=lambda _: during.update(threads().values()))
        assert threads() == before
    assert during == {1}

"""Keep a solve on one core.

OpenBLAS splits a lap's short vector sums among threads, which then spin. That is slower, fills
every core, and makes the rounding depend on how many there are.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import casadi as ca
import threadpoolctl


class _CasadiBlas(threadpoolctl.OpenBLASController):
    filename_prefixes = ("libcasadi-tp-openblas",)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _pools() -> threadpoolctl.ThreadpoolController:
    # This loads IPOPT, and with it CasADi's own copy of OpenBLAS.
    ca.has_nlpsol("ipopt")
    threadpoolctl.register(_CasadiBlas)
    return threadpoolctl.ThreadpoolController()

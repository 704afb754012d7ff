"""The checks as tests of pytest."""

import atexit
import functools
from collections.abc import Callable, Iterable

from ._levels import select
from ._session import Session
from ._settings import Check, Effort, Settings


def as_pytest(
    device: str,
    *,
    levels: Iterable[str] = (),
    kernels: Iterable[str] = (),
    seed: int = 0,
    effort: Effort = "default",
    timeout: float = Settings.timeout,
) -> Callable[..., None]:
    """A test function with one case for each check. Give it a name that starts with `test`.

    The options are those of `samegrad conformance`, and `effort` is "small", "default" or "thorough".

    >>> from samegrad.conformance import as_pytest
    >>> test_conformance = as_pytest("cpu")
    """
    try:
        import pytest
    except ImportError as error:
        raise ImportError('as_pytest needs pytest; run: pip install "samegrad[conformance]"') from error

    settings = Settings(str(device), seed, effort, _names(levels), _names(kernels), timeout=timeout)

    @functools.cache
    def session() -> Session:
        opened = Session(settings)
        atexit.register(opened.close)
        return opened

    @pytest.mark.parametrize("check", select(settings), ids=lambda check: check.name)
    def test(check: Check) -> None:
        outcome = session().run(check)
        if outcome.failure:
            pytest.fail(str(outcome.failure), pytrace=False)
        if outcome.status != "passed":
            pytest.skip(outcome.reason)

    return test


def _names(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)

import os
import time

import pytest

from upcard_referee.errors import UpcardError
from upcard_referee.host.child import Pool


def test_a_pool_returns_results_and_errors_and_replaces_a_child_that_dies():
    with Pool(1) as pool:
        assert list(pool.map(len, [b"x" * 3_000_000, b""])) == [3_000_000, 0]
        with pytest.raises(ValueError, match="invalid literal"):
            pool.submit(int, "x").result()
        with pytest.raises(UpcardError, match="exit code 3"):
            pool.submit(os._exit, 3).result()
        child = pool.submit(os.getpid).result()
        pool.submit(time.sleep, 1000)
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)

import gc
import os
import signal
import sys
import tempfile

# pytest rewrites the asserts of every test, and of Hypothesis. Let the workers share that work.
sys.dont_write_bytecode = False

from hypothesis import HealthCheck, settings  # noqa: E402

pytest_plugins = ["tests.support.browser"]

# Property tests are seeded and quick, and never fail for being slow.
settings.register_profile(
    "upcard",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("upcard")

# The tests start hundreds of processes, which must not each compile the source again,
# nor pick up the developer's own arena or terminal settings.
for name in "PYTHONDONTWRITEBYTECODE", "UPCARD_SERVER", "UPCARD_TOKEN", "FORCE_COLOR", "NO_COLOR":
    os.environ.pop(name, None)

# The wheels that tests build are pure, since compiling takes longer than they do.
os.environ["UPCARD_PURE"] = "1"

# Luck and the like are cached for the user. Tests get a folder of their own, removed at exit.
_CACHE = tempfile.TemporaryDirectory(prefix="upcard-test-cache-", ignore_cleanup_errors=True)
os.environ["UPCARD_CACHE"] = _CACHE.name

# Collecting the tests makes many objects that last, so the garbage collector should seldom look.
gc.set_threshold(50_000)

# A background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    gc.freeze()

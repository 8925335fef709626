"""Give this process the environment of a launched bot. It imports little, to restart early."""

import os
import signal
import subprocess
import sys

HASH_SEED = "0"
"""With one seed, sets of strings iterate alike in every process, so runs repeat."""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
"""Each bot has a budget of one core, so numerical libraries should start no threads."""
FOR_EVERY_BOT = {
    "PYTHONHASHSEED": HASH_SEED,
    "PYTHONUNBUFFERED": "1",  # What a bot prints just before a crash is not lost.
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "GRPC_VERBOSITY": "NONE",
    "GRPC_ENABLE_FORK_SUPPORT": "0",
}


def restart_with_fixed_hashes() -> None:
    """Run this same command again with the hash seed that launched bots have, unless it has it.

    Otherwise a set of strings would iterate in another order than in the game, and the bot could
    play differently. Python reads the seed only when it starts.
    """
    if os.environ.get("PYTHONHASHSEED") == HASH_SEED:
        return
    if "pydevd" in sys.modules or "pdb" in sys.orig_argv or sys.flags.ignore_environment:
        # A restart would detach the editor's debugger, or have no effect.
        print(f"Set PYTHONHASHSEED={HASH_SEED} to have sets iterate as in a run.", file=sys.stderr)
        return
    environment = {**ONE_THREAD, **os.environ, "PYTHONHASHSEED": HASH_SEED}
    command = [sys.executable, *sys.orig_argv[1:]]
    if sys.platform == "win32":  # There, exec would give the console back to the shell.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command, env=environment))
    os.execve(sys.executable, command, environment)

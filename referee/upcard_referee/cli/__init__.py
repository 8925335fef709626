"""The `upcard` command.

A command parses, calls one function and prints. It imports that function inside its body,
so that `upcard --help` loads neither gRPC nor NumPy.
"""

import os
import sys


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its errors reach users as ours
    if sys.platform == "win32":
        from upcard_referee.cli.app import repair_windows_arguments

        repair_windows_arguments()
    command = "".join(sys.argv[1:2])
    has_reference = command == "analyze" and any(w.startswith("--reference") for w in sys.argv)
    if command in ("connect", "debug") or has_reference:  # These run a bot in this process.
        from upcard_referee.host.preparation import restart_with_fixed_hashes

        restart_with_fixed_hashes()
    from upcard_referee.cli.app import make_app
    from upcard_referee.errors import UpcardError
    from upcard_referee.text import lines

    for stream in sys.stdout, sys.stderr:
        if hasattr(stream, "reconfigure"):
            # Windows would write to a file or a pipe in a code page that lacks suits and signs.
            utf_8 = sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ
            stream.reconfigure(encoding="utf-8" if utf_8 else None, errors="backslashreplace")
    try:
        make_app()(prog_name="upcard")
    except UpcardError as error:
        print(f"upcard: {lines(str(error))}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"upcard: {lines(where)}{error.strerror or error}.", file=sys.stderr)
        sys.exit(1)

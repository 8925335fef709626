# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["grpcio-tools==1.71.0", "mypy-protobuf==3.6.0", "setuptools"]
# ///
"""Write sdk/upcard/v1 from proto/, or with --check say whether it is current.

The generator is pinned because its version is the lowest runtime that users may have.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = Path("upcard/v1")


def generate() -> dict[str, bytes]:
    protos = sorted(str(PACKAGE / path.name) for path in (ROOT / "proto" / PACKAGE).glob("*.proto"))
    with tempfile.TemporaryDirectory() as out:
        outputs = [f"--{kind}_out={out}" for kind in ("python", "grpc_python", "mypy", "mypy_grpc")]
        command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", *outputs, *protos]
        subprocess.run(command, cwd=ROOT / "proto", check=True)
        return {path.name: path.read_bytes() for path in (Path(out) / PACKAGE).iterdir()}


def main() -> None:
    target = ROOT / "sdk" / PACKAGE
    fresh = generate()
    if "--check" not in sys.argv:
        for name, content in fresh.items():
            (target / name).write_bytes(content)
    elif fresh != {path.name: path.read_bytes() for path in target.glob("*_pb2*")}:
        sys.exit("sdk/upcard/v1 is out of date. Run: uv run .ci/generate.py")


if __name__ == "__main__":
    main()

"""Compile an EAAI entry with the bridge: `python -m upcard.adapters.javac CLASSPATH [PLAYER]`.

The referee runs this in the bot's folder, inside the sandbox if there is one. It prints a jar whose
comment is the player's full name, or else the reason why it cannot. With no PLAYER, not even an
empty one, only the bridge is compiled.

Published entries seldom compile as they lie. So each file is copied under the name of its class,
the framework moves to the package in which the player expects it, and files that the player does
not use are left out.
"""

import io
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from upcard.decoding import decode

BRIDGE = Path(__file__).with_name("EaaiBridge.java")

_API = "GinRummyPlayer"
_SAMPLES = {"SimpleGinRummyPlayer", "SimpleFileGinRummyPlayer"}
_FRAMEWORK = {_API, "Card", "GinRummyUtil", "GinRummyGame", *_SAMPLES}
_NOT_CODE = re.compile(r"""(?s)//[^\n]*|/\*.*?\*/|\""".*?\"""|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""")
_PACKAGE = re.compile(r"\bpackage\s+([\w.]+)\s*;")
_TYPE = re.compile(r"\b(?:class|interface|enum|record)\s+([\w$]+)(.*)", re.DOTALL)


class CompileError(Exception):
    """The entry cannot be compiled. The text says why."""


class Source:
    """A .java file, and the types at its top level."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = decode(path.read_bytes())
        self.code = _NOT_CODE.sub(lambda found: " " * len(found[0]), self.text)
        self.words = set(re.findall(r"[\w$]+", self.code))
        self.package = found[1] if (found := _PACKAGE.search(self.code)) else ""
        self.parents: dict[str, set[str]] = {}
        """The names after `extends` and `implements`, for each type."""
        self.concrete: list[str] = []
        self.file_name = path.name
        depth = 0
        for before, mark in re.findall(r"([^{};]*)([{};]|$)", self.code):
            if depth == 0 and mark == "{" and (found := _TYPE.search(before)):
                name, modifiers = found[1], before[: found.start(1)].split()
                self.parents[name] = set(re.findall(r"[\w$]+", found[2]))
                if "class" in modifiers and "abstract" not in modifiers:
                    self.concrete.append(name)
                if "public" in modifiers:
                    self.file_name = f"{name}.java"
            depth += (mark == "{") - (mark == "}")

    def full_name(self, name: str) -> str:
        return f"{self.package}.{name}".lstrip(".")

    def move_to(self, package: str) -> None:
        """Change the package, and keep the line numbers."""
        start, end = found.span() if (found := _PACKAGE.search(self.code)) else (0, 0)
        line = f"package {package};" if package else ""
        self.text, self.package = self.text[:start] + line + self.text[end:], package


def arrange(sources: list[Source], wanted: str) -> tuple[list[Source], str]:
    """Return the sources that the player needs, and its full name."""
    has_classes = any(path.suffix in (".jar", ".class") for path in Path().rglob("*"))
    if not has_classes and not any(_API in each.parents for each in sources):
        raise CompileError(
            "it lacks the EAAI framework, which Upcard does not ship. Add Card.java, "
            "GinRummyPlayer.java and GinRummyUtil.java from github.com/tneller/gin-rummy-eaai."
        )
    players = {_API}
    for _ in sources:  # Each pass reaches one more level of subclasses.
        players |= {name for each in sources for name, of in each.parents.items() if of & players}
    found = [(each, name) for each in sources for name in each.concrete if name in players]
    own = [(each, name) for each, name in found if name not in _SAMPLES] or found
    chosen = [(each, name) for each, name in found if wanted in (name, each.full_name(name))]
    if wanted and not chosen and has_classes:
        return [], wanted
    names = sorted({each.full_name(name) for each, name in (chosen if wanted else own)})
    if len(names) != 1:
        problem = f"it has no player {wanted}" if wanted and not names else "it has several players"
        listed = ", ".join(sorted({each.full_name(name) for each, name in own})[:20])
        advice = f"{problem}. Name one after a colon, or as `class` in bot.toml: {listed}."
        raise CompileError(advice if own else f"none of its classes implements {_API}.")
    main, name = (chosen or own)[0]
    used = [main]
    for user in used:  # The list grows as it is read.
        needs = user.words | {"GinRummyUtil"}
        used += [each for each in sources if each not in used and needs & each.parents.keys()]
    _move_framework(used)
    return _without_copies(used), main.full_name(name)


def _move_framework(used: list[Source]) -> None:
    """Put the framework where the first class that implements its interface looks for it."""
    api = next((each for each in used if _API in each.parents), None)
    user = next((each for each in used if any(_API in of for of in each.parents.values())), None)
    if not api or not user:
        return
    packages = "|".join(map(re.escape, [api.package or "ginrummy", "ginrummy"]))
    found = re.search(rf"([\w.]+)\.{_API}\b|import\s+({packages})\.\*", user.code)
    expected, present = (found[1] or found[2]) if found else user.package, api.package
    for each in used:
        if each.package == present and _FRAMEWORK & each.parents.keys():
            each.move_to(expected)


def _without_copies(used: list[Source]) -> list[Source]:
    kept: dict[str, Source] = {}
    for each in used:
        for name in each.parents:
            first = kept.setdefault(each.full_name(name), each)
            if first.text.split() != each.text.split():
                raise CompileError(f"{first.path} and {each.path} both define {name}. Remove one.")
    return list(dict.fromkeys(kept.values()))


def build(classpath: str, wanted: str | None) -> bytes:
    """Return the jar. Raises CompileError."""
    sources: list[Source] = []
    player = ""
    if wanted is not None:
        # macOS leaves ._ files beside the real ones.
        paths = [path for path in sorted(Path().rglob("[!.]*.java")) if path.is_file()]
        sources, player = arrange([Source(path) for path in paths if path.stat().st_size], wanted)
    with tempfile.TemporaryDirectory() as folder:
        classes, copies = Path(folder, "classes"), {}
        for number, source in enumerate(sources):
            copy = Path(folder, str(number), source.file_name)
            copy.parent.mkdir()
            copy.write_bytes(source.text.encode())
            copies[str(copy)] = str(source.path)
        # This is the compiler of the `java` that will run the bot.
        command = ["java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        command += ["-m", "jdk.compiler/com.sun.tools.javac.Main", "-encoding", "UTF-8"]
        command += ["-nowarn", "-proc:none", "-Xmaxerrs", "1", "-sourcepath", folder]
        command += ["-cp", classpath, "-d", str(classes), str(BRIDGE), *copies]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode:
            said = re.sub(r"Picked up .*\n", "", done.stdout.decode(errors="replace"))
            for place, original in copies.items():
                said = said.replace(place, original)
            raise CompileError(f"javac failed: {said.partition('1 error')[0]}")
        with zipfile.ZipFile(content := io.BytesIO(), "w") as jar:
            jar.comment = player.encode()
            for path in classes.rglob("*.class"):
                jar.write(path, path.relative_to(classes))
    return content.getvalue()


def main(classpath: str, player: str | None = None) -> None:
    try:
        output = build(classpath, player)
    except (CompileError, OSError) as error:
        output = str(error).encode(errors="replace")
    sys.stdout.buffer.write(output)


if __name__ == "__main__":
    main(*sys.argv[1:])

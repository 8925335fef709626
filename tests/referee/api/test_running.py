import subprocess
import sys
import textwrap
import threading

import pytest

from tests.support.commands import skip_for_lack_of
from tests.support.submissions import write_files
from tests.support.tournaments import stored_games
from upcard.bots import Simple
from upcard_referee import UpcardError, run_duel, run_tournament

SCRIPT = """
import asyncio, functools, gc, signal, subprocess, sys, upcard, upcard.bots
import helpers
from upcard_referee import run_duel, run_tournament

QUICK = {"rank_by": "wins", "set": {"target": 1}, "start_time": 120, "move_time": 60}

@functools.cache
def depth(n):
    return n and depth(n - 1) + 1

class Mine(helpers.Base):
    def draw(self, view):
        import lazy
        self.note(f"{depth(3)} {self.label} {lazy.WORD}")
        return super().draw(view)

def state():
    return signal.getsignal(signal.SIGINT), gc.get_threshold(), gc.get_freeze_count()

async def main():
    helpers.Base.label = "changed"
    before = state()
    bots = {"mine": Mine, "twin": upcard.bots.Simple}
    results = await asyncio.to_thread(run_tournament, bots, games=2, deals="paired", **QUICK)
    assert state() == before and other.poll() is None
    print([(row["bot"], row["wins"]) for row in results.standings])
    print(next(results.decisions("mine")).note)

with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
    asyncio.run(main())
    other.communicate(b"\\n")
"""


@pytest.mark.slow
def test_a_scripts_class_plays_with_no_main_guard_and_its_process_is_left_alone(tmp_path):
    base = "import upcard.bots\nclass Base(upcard.bots.Simple):\n    label = 'as saved'"
    write_files(tmp_path, {"study.py": SCRIPT, "helpers.py": base, "lazy.py": "WORD = 'lazy'"})
    done = subprocess.run(
        [sys.executable, "study.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.splitlines() == ["[('mine', 1), ('twin', 1)]", "3 changed lazy"], done.stderr
    assert {path.suffix for path in tmp_path.iterdir()} <= {".py", ""}


@pytest.mark.long
@pytest.mark.slow
def test_a_notebooks_class_plays_in_its_kernel_and_shows_its_own_traceback(tmp_path):
    try:
        import nbclient
        import nbformat
    except ImportError:
        skip_for_lack_of("nbclient and ipykernel")
    cells = [
        """
        import upcard.bots
        from upcard_referee import run_duel, run_tournament
        class Clumsy(upcard.bots.Simple):
            def discard(self, view):
                return view.no_such_thing
        """,
        "results = run_tournament([Clumsy, 'simple'], games=2, out='t.db', start_time=120)",
        "results",
        "run_duel('simple', Clumsy, games=80, start_time=120).verdict",
    ]
    book = nbformat.v4.new_notebook()
    book.cells = [nbformat.v4.new_code_cell(textwrap.dedent(cell)) for cell in cells]
    nbclient.execute(book, cwd=str(tmp_path), timeout=200, startup_timeout=200)
    _, played, shown, duel = (cell.outputs for cell in book.cells)
    assert "2 bots, 1 pairing" in played[0].text
    assert not any("\x1b" in output.text for output in played)
    assert "<table" in shown[0].data["text/html"] and "Clumsy" in shown[0].data["text/html"]
    assert duel[-1].data["text/plain"] == "'better'"
    assert "return view.no_such_thing" in stored_games(tmp_path / "t.db")[0]["faults"][0]["detail"]


def test_what_cannot_play_is_refused_before_a_process_starts():
    class Locked(Simple):
        lock = threading.Lock()

    for bots, options, words in [
        ([Simple()], {}, "not an instance"),
        ([3], {}, "3 is not a bot"),
        ([Locked], {}, "Locked cannot be sent"),
        (["simple"], {"game": 3}, "Did you mean games"),
        (["simple"], {"games": "many"}, "must be a whole number"),
    ]:
        with pytest.raises(UpcardError, match=words):
            run_tournament(bots, **options)


def test_a_duel_refuses_the_options_that_only_a_tournament_has():
    with pytest.raises(UpcardError, match="`duel` has no option 'format'"):
        run_duel("simple", "random", format="swiss")


@pytest.mark.slow
def test_errors_name_keywords_in_place_of_flags_in_the_caller_and_in_the_referee(tmp_path):
    with pytest.raises(UpcardError, match=r'^`rounds` is for `format="swiss"`'):
        run_tournament(["random", "simple"], rounds=3)
    (tmp_path / "--force").touch()
    with pytest.raises(UpcardError) as refused:
        run_tournament(["random", "simple"], out=tmp_path / "--force")
    assert refused.value.message == f"{tmp_path / '--force'} exists already."
    assert refused.value.hint == "Choose another name, or add `force=True`."


@pytest.mark.slow
def test_an_interrupt_stops_the_referee_and_says_how_to_go_on(tmp_path, monkeypatch):
    class Interrupting:
        """Stands in for stderr, and interrupts once the run has begun."""

        pressed = False

        def write(self, text):
            if "1 pairing" in text and not self.pressed:
                self.pressed = True
                raise KeyboardInterrupt

        def flush(self):
            pass

    monkeypatch.setattr(sys, "stderr", Interrupting())
    with pytest.raises(KeyboardInterrupt) as stopped:
        run_tournament(["simple", "random"], games=20_000, out=tmp_path / "t.db")
    assert "upcard resume" in stopped.value.__notes__[0]
    assert [path.name for path in tmp_path.iterdir()] == ["t.db"]


@pytest.mark.slow
def test_importing_the_package_does_not_import_the_api():
    code = "import sys, upcard_referee; print({'rich', 'grpc', 'upcard'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

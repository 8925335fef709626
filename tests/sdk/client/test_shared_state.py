"""Which variables count as shared. Each bot is watched in a process that holds nothing else."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

START = "import collections, dataclasses, functools, logging, random, numpy, upcard\n"
# What stands in the module, what a decision does, and the variable that must be named.
CASES = [
    ("took = None", "globals()['took'] = 7", "took"),
    ("seen = set()", "seen.add(7)", "seen"),
    ("seen = {'thrown': [1]}", "seen['thrown'][0] = 2", "seen"),
    ("seen = collections.Counter(a=1)", "seen['a'] += 1", "seen"),
    ("seen = numpy.zeros(52)", "seen[3] = 1", "seen"),
    ("", "type(self).turn = 1", "Mine.turn"),
    ("class Memory:\n    cards = []", "Memory.cards.append(1)", "Memory.cards"),
    ("@dataclasses.dataclass(slots=True)\nclass M:\n    n: int = 0\nm = M()", "m.n = 1", "m"),
    ("class M: pass\nm = M(); m.big = [0] * 10**6; m.seen = []", "m.seen.append(1)", "m"),
    ("def note(card, seen=[]): seen.append(card)", "note(1)", "note"),
    ("def f(n):\n    def up(): nonlocal n; n += 1\n    return up\nup = f(0)", "up()", "up"),
    ("import helper", "helper.cards.append(1)", "cards"),
    ("rare = False\ndef mark():\n    global rare; rare = True", "view and mark()", "rare"),
    ("model = None\ndef load():\n    global model; model = 1", "pass", None),
    ("@functools.cache\ndef value(n): return n", "value(1)", None),
    ("log = logging.getLogger('bot')", "log.debug(random.random())", None),
    ("table = numpy.full(9, numpy.nan); WEIGHTS = {'a': [1.0]}", "table.sum(); self.n = 1", None),
    ("ALL = upcard.Cards('As Kd')", "list(ALL); import json.tool", None),
    ("known = {}\nclass Base:\n    shared_caches = ['known']", "known[1] = 2", None),
    ("class Base:\n    shared_caches = ['Base.f']\n    def f(s, c=[]): c += [1]", "self.f()", None),
]  # fmt: skip
WATCH = """
import json, os, sys, numpy
from upcard.client.loading import load_from_arguments
from upcard.client.shared_state import StateWatch
from upcard.rules.moves import ASK_NOTHING
for path in sys.argv[1:]:
    if os.fork() == 0:
        bot = load_from_arguments("file", path)
        watch = StateWatch(bot)
        bot().draw(None)
        watch.after_batch([ASK_NOTHING] * 100)
        print(json.dumps(watch.verdict), flush=True)
        os._exit(0)
    os.wait()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_state_is_found_wherever_it_is_kept_and_constants_and_caches_are_not(tmp_path):
    (tmp_path / "helper.py").write_text("cards = []")
    paths = [tmp_path / f"bot{number}.py" for number in range(len(CASES))]
    for path, (module, decision, _) in zip(paths, CASES, strict=True):
        path.write_text(
            f"{START}class Base: pass\n{module}\nclass Mine(Base, upcard.bots.Simple):\n"
            f"    def draw(self, view): {decision}\n"
        )
    said = subprocess.check_output([sys.executable, "-P", "-c", WATCH, *paths], text=True)
    assert list(map(json.loads, said.splitlines())) == [[n] if n else [] for *_, n in CASES]

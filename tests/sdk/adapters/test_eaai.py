"""EAAI players, with a stand-in for the framework's classes."""

import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

import upcard as sdk
from tests.support.adapted import eaai_folder
from tests.support.commands import upcard_json
from tests.support.runs import PATIENT, faults_of, require_sandbox
from tests.support.tournaments import stored_games
from upcard import Action, Card, Cards, Move
from upcard.adapters.child import Child
from upcard.adapters.eaai import EaaiBot
from upcard.adapters.javac import CompileError, Source, arrange
from upcard_referee.bots.program import program_in_place
from upcard_referee.bots.spec import parse_bot
from upcard_referee.host.java import with_java_compiled
from upcard_referee.host.launcher import Launcher

HAND = "As 2s 3s 5c 5d 5h 9c 9d 9h 8d"


class Scripted(EaaiBot):
    """Records the calls that the adapter makes, and gives fixed replies in place of a JVM."""

    def __init__(self, **replies):
        self.calls, self.replies = [], replies
        self.on_game_start(sdk.GameStart(0, sdk.Rules(), None, None))
        self.on_hand_start(sdk.HandStart(1, 1, Cards(HAND), Card("Kh"), 10, (0, 0)))

    def _call(self, method, *arguments):
        self.calls.append(" ".join(map(str, (method, *arguments))))
        return self.replies.get(method, "null")


def test_a_discard_is_reported_once_and_before_the_player_is_asked_to_knock():
    bot = Scripted(getDiscard="QH")
    bot.on_move(Move(0, Action.DRAW, Card("Qh")))
    assert bot.discard(sdk.View.example(HAND, "Kh", drawn="Qh")) == Card("Qh")
    bot.on_move(Move(0, Action.DISCARD, Card("Qh")))
    bot.on_move(Move(1, Action.DRAW, None))
    bot.on_move(Move(1, Action.DISCARD, Card("2c")))
    assert bot.calls == [
        f"startGame 0 0 {Cards(HAND)}",
        "reportDraw 0 Qh",
        "getDiscard",
        "reportDiscard 0 Qh",
        "getFinalMelds",
        "reportDraw 1 None",
        "reportDiscard 1 2c",
    ]


@pytest.mark.parametrize("limit", [10, 7])
def test_a_knock_keeps_its_melds_unless_the_rules_have_a_lower_limit(limit):
    melds = ["AS 2S 3S", "5C 5D 5H", "9C 9D 9H"]
    bot = Scripted(getDiscard="QH", getFinalMelds=",".join(melds))
    view = sdk.View.example(HAND, "Kh", drawn="Qh", rules=sdk.Rules(knock_limit=limit))
    knock = sdk.Knock(Card("Qh"), list(map(Cards, melds)))
    assert bot.discard(view) == (knock if limit == 10 else Card("Qh"))


def test_a_replayed_move_that_the_player_did_not_choose_deals_it_its_cards_again():
    bot = Scripted(getDiscard="QH")
    bot.discard(sdk.View.example(HAND, "Kh", drawn="Qh"))
    del bot.calls[:]
    bot.on_move(Move(0, Action.DISCARD, Card("8d")))
    bot.on_move(Move(1, Action.DRAW, None))
    now = Cards(HAND) - "8d" | "Qh"
    bot.draw(sdk.View.example(now, "2c"))
    assert bot.calls == [f"startGame 0 0 {now}", "willDrawFaceUpCard 2c"]


def test_a_showdown_is_reported_in_the_frameworks_order_with_layoffs_that_fit():
    melds = Cards("8c 8d 8h"), Cards("5s 6s 7s")
    knocker = sdk.Shown(melds[0] | melds[1], melds, Cards(), 0)
    defender = sdk.Shown(Cards("8s 9s Kh"), (), Cards("8s 9s"), 10)
    bot = Scripted()
    bot.on_hand_end(sdk.HandEnd(sdk.Result.KNOCK, 1, (0, 6), (0, 6), (defender, knocker)))
    assert bot.calls[1:] == [
        f"reportFinalMelds 1 {melds[0]},{melds[1]}",
        "getFinalMelds",
        "reportFinalMelds 0 ",
        "reportLayoff 0 8s 5s 6s 7s",
        "reportLayoff 0 9s 5s 6s 7s 8s",
        f"reportFinalHand 0 {defender.cards}",
        f"reportFinalHand 1 {knocker.cards}",
        "reportScores 0 6",
    ]


@pytest.fixture
def arranged(tmp_path, monkeypatch):
    """Give a function that writes sources, and returns the player and the first lines it needs."""
    monkeypatch.chdir(tmp_path)

    def run(*texts, wanted=""):
        for number, text in enumerate(texts):
            Path(f"{number}.java").write_text(text)
        used, player = arrange([Source(Path(f"{n}.java")) for n in range(len(texts))], wanted)
        return player, {each.file_name: each.package for each in used}

    return run


API = "public interface GinRummyPlayer {}"
PLAYER = "public class Mine implements GinRummyPlayer {}"


@pytest.mark.parametrize(
    ("framework", "head", "expected"),
    [
        ("package ginrummy;", "", ""),
        ("package ginrummy;", "package team;", "team"),
        ("package eaai.game;", "package team; import eaai.game.*;", "eaai.game"),
        ("", "import java.util.*; import ginrummy.*;", "ginrummy"),
        ("package ginrummy;", "import core.GinRummyPlayer;", "core"),
        ("", "// import ginrummy.*;\n", ""),
    ],
)
def test_the_framework_moves_to_where_the_player_expects_it(arranged, framework, head, expected):
    assert arranged(framework + API, head + PLAYER)[1]["GinRummyPlayer.java"] == expected


def test_the_player_is_the_one_concrete_class_and_unused_files_are_left_out(arranged):
    player, files = arranged(
        API,
        API,
        "public class SimpleGinRummyPlayer implements GinRummyPlayer {}",
        "public abstract class Base implements GinRummyPlayer { class Inner extends Base {} }",
        'package a; /* class Old { */ public class Mine extends Base { String s = "}Broken"; }',
        "public class Broken { oops",
    )
    assert (player, sorted(files)) == ("a.Mine", ["Base.java", "GinRummyPlayer.java", "Mine.java"])


@pytest.mark.parametrize(
    ("texts", "wanted", "words"),
    [
        ([PLAYER], "", "lacks the EAAI framework"),
        ([API], "", "none of its classes"),
        ([API, PLAYER, "class Other extends Mine {}"], "", "several players.*Mine, Other"),
        ([API, PLAYER], "Mien", "no player Mien.*Mine"),
        ([API, PLAYER, PLAYER + "// version 2"], "", "1.java and 2.java both define Mine"),
    ],
)
def test_an_unclear_entry_is_explained(arranged, texts, wanted, words):
    with pytest.raises(CompileError, match=words):
        arranged(*texts, wanted=wanted)


def compiled(bot, news=None):
    program = program_in_place(parse_bot(str(bot)))
    return with_java_compiled(program, Launcher(), ([] if news is None else news).append)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An entry as they are published: misnamed, outside the framework's package, and in cp1252."""
    folder = eaai_folder(tmp_path_factory.mktemp("eaai") / "entry")
    text = (folder / "Strict.java").read_text().replace("class Strict", "public class Strict")
    text = re.sub(r"import ginrummy.*", "// Écrit par René, à Genève.", text)
    (folder / "Strict.java").rename(folder / "Strict-v2 (1).java").write_text(text, "cp1252")
    return folder


def java(folder, player):
    return [*compiled(f"{folder}:Strict").command, "EaaiBridge", player]


@pytest.mark.slow
def test_sources_are_compiled_once_and_an_error_names_the_authors_file(folder, tmp_path):
    compiled(f"{folder}:Strict")
    assert compiled(f"{folder}:Strict", news := []).adapter.argument == "Strict"
    assert news == []
    broken = shutil.copytree(folder, tmp_path / "broken")
    (broken / "bot.toml").write_text('class = "Late"')
    (broken / "v3.java").write_text("\npublic class Late extends Strict { int x = y; }")
    assert "v3.java:2: error: cannot find symbol" in compiled(broken).problem


@pytest.mark.slow
def test_a_java_player_gets_every_call_in_order_through_whole_games(folder, capfd):
    child = Child(java(folder, "Strict"), "hello")
    bot = type("Strict", (EaaiBot,), {"child": child})
    try:
        for seed in range(2):
            sdk.play(bot, "simple", rules="eaai", seed=seed)
            sdk.play("random", bot, rules="oklahoma", seed=seed)
    finally:
        child.kill()
    log = capfd.readouterr().err
    assert "Ignored" not in log
    assert re.search(r"startGame 1 [01] \[(\w[CHSD], ){9}\w[CHSD]\]", log)
    assert re.search(r"reportFinalMelds 0 \[\[\w\w, \w\w, \w\w.*\], \[", log)
    assert re.search(r"reportLayoff [01] \w\w \[\w\w, \w\w, \w\w", log)
    assert re.search(r"reportScores \[\d+, 1\d\d\]", log)


@pytest.mark.slow
def test_a_class_that_is_missing_is_explained(folder):
    done = subprocess.run(java(folder, "ginrummy.Strict"), input="", capture_output=True, text=True)
    assert done.returncode == 1
    assert "ginrummy.Strict is not on the classpath" in done.stderr


@pytest.mark.slow
def test_a_java_exception_in_the_sandbox_forfeits_with_its_stack_trace(folder, tmp_path):
    require_sandbox()
    throws = shutil.copytree(folder, tmp_path / "throws")
    with zipfile.ZipFile(compiled(f"{folder}:Strict").jar) as jar:
        jar.extractall(throws / "out", [name for name in jar.namelist() if "Bridge" not in name])
    player = 'Throws(11, true, 0.5, "ann")'
    (throws / "bot.toml").write_text(f"protocol = 'eaai'\nclasspath = 'out'\nclass = '{player}'")
    run = "run", throws, "simple", "--games", 2, "--sandbox", "--out", "t.db", *PATIENT
    upcard_json(*run, "--rules", "eaai", cwd=tmp_path)
    faults = faults_of(stored_games(tmp_path / "t.db"))
    assert [fault["kind"] for fault in faults] == ["error"] * 2
    assert faults[0]["message"].startswith("raised IndexOutOfBoundsException: Index 11")
    assert "at Throws.getDiscard(Strict.java:" in faults[0]["detail"]

import copy
import json
import random
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.commands import SHARED_DATA, UPCARD, upcard
from tests.support.positions import deck_with
from tests.support.sample_files import output_of, write_series
from tests.support.tournaments import stored_games, write_tournament
from upcard import Rules
from upcard.rules.masks import NAMES
from upcard_referee.errors import InputError
from upcard_referee.reports.judge import LINE_LENGTH, judge_line

HANDS = ["As 2s 3s 7c 7d 7h Tc Jc Qc Kh", "2h 3h 4h 9s 9d 9h Jd Qd Kd Kc"]
HAND = {
    "hands": HANDS,
    "upcard": "6d",
    "stock": " ".join(NAMES[card] for card in deck_with(*HANDS, upcard="6d")[21:]),
    "moves": [[0, "take", "6d"], [0, "knock", "Kh"]],
}
VERDICT = {
    "dealer": 1,
    **HAND,
    "result": "knock",
    "knocker": 0,
    "knocker_melds": ["7c 7d 7h", "As 2s 3s", "Tc Jc Qc"],
    "deadwood": [6, 10],
    "points": [4, 0],
}


def judged(hand, **settings):
    (verdict,) = judge_line(json.dumps(hand), Rules(**settings))
    return verdict


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_hand_gets_the_engines_verdict_whatever_it_claims():
    assert judged(HAND | {"result": "gin", "points": [99, 0]}) == VERDICT
    assert judged(HAND, layoffs=True)["points"] == [0, 31]


def test_a_hand_may_be_written_loosely():
    loose = {
        "Hands": [HANDS[0].upper().replace("T", "10"), HANDS[1].replace("h", "♥").split()],
        "upcard": " 6D",
        "stock": HAND["stock"].replace(" ", ", "),
        "moves": [["0", "Take"], [0.0, "KNOCK ", "kh"]],
        "dealer": None,
    }
    assert judged(loose) == VERDICT


def test_big_gin_is_a_knock_with_no_card():
    hands = ["As 2s 3s 7c 7d 7h Tc Jc Qc 7s", HANDS[1]]
    stock = [NAMES[card] for card in deck_with(*hands, upcard="4s")[21:]]
    moves = [[0, "take", "4s"], [0, "knock", None]]
    verdict = judged(
        {"hands": hands, "upcard": "4s", "stock": stock, "moves": moves}, big_gin_bonus=31
    )
    assert (verdict["result"], verdict["points"], verdict["moves"]) == ("big_gin", [41, 0], moves)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"moves": [[0, "take", "6d"], [0, "discard", "6d"]]}, 'move 2, [0, "discard", "6d"]'),
        ({"moves": [[1, "take", "6d"]]}, "seat 1 moved on seat 0's turn"),
        ({"dealer": 0}, "seat 0 moved on seat 1's turn"),
        ({"moves": [[0, "take", "5d"]]}, "took 5d, but the pile's top was 6d"),
        ({"moves": [[0, "pass"], [1, "pass"], [0, "draw", "Ks"]]}, "the stock's top was 4s"),
        ({"moves": [*HAND["moves"], [1, "draw", None]]}, "after the hand had ended"),
        ({"moves": [[0, "take", "6d"]]}, "the moves stop before the hand ends"),
        ({"moves": [[0, "take", "6d"], [0, "discard", None]]}, "needs a card"),
        ({"moves": [[0, "pass", "6d"]]}, "a pass has no card"),
        ({"moves": [[0, "fold", None]]}, "the verb must be"),
        ({"moves": [[False, "pass", None]]}, "the seat must be a number from 0 to 1"),
        ({"knocker_melds": ["As 2s 3s"]}, "knocked with 57 deadwood"),
        ({"knocker_melds": ["As As 2s 3s"]}, "As more than once"),
        ({"dealer": 2}, "the dealer must be a number from 0 to 1"),
        ({"upcard": "As"}, "the deal has As more than once"),
        ({"upcard": "1x"}, "upcard: '1x' is not a card"),
        ({"stock": HAND["stock"][3:]}, "the deal lacks 4s"),
        ({"hands": [HANDS[0], "Kd"]}, "seat 1 must be dealt 10 cards"),
        ({"hands": HANDS[:1]}, "2 to 4 seats"),
    ],
)  # fmt: skip
def test_an_error_names_what_is_wrong(change, words):
    assert words in judged(HAND | change)["error"]


def test_a_line_must_have_the_players_that_were_asked_for():
    assert "for 3 players" in judged(HAND, players=3)["error"]


@pytest.mark.slow
def test_each_line_gets_its_answer_and_any_error_exits_1():
    rubbish = ["{", "[" * 100_000, "9" * 5000, "x" * (2 * LINE_LENGTH + 5), "{}", "null"]
    text = "\n".join([json.dumps(HAND), "", *rubbish, json.dumps(HAND)])
    first, *errors, last = lines_of(upcard("judge", "-", stdin=text, expect=1).stdout)
    assert first == last == VERDICT
    assert [error["line"] for error in errors] == [3, 4, 5, 6, 7, 8]
    assert "longer than" in errors[3]["error"]


@pytest.mark.slow
def test_a_verdict_comes_before_the_next_line_is_sent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*UPCARD, "judge", "-"], **pipes) as process:
        print(json.dumps(HAND), file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline()) == VERDICT
    assert process.returncode == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(tmp_path, encoding):
    (tmp_path / "h.jsonl").write_bytes(f"{json.dumps(HAND)}\r\n\r\n".encode(encoding))
    assert lines_of(output_of("judge", tmp_path / "h.jsonl")) == [VERDICT]


def test_it_agrees_with_all_that_log_prints(tmp_path):
    four = dict.fromkeys("abcd", "simple")
    files = {
        write_series(tmp_path / "three.db"): ["--rules", "oklahoma"],
        write_tournament(tmp_path / "four.db", four, rules=Rules(players=4)): [],
    }
    results = set()
    for path, rules in files.items():
        hands = [hand for game in stored_games(path) for hand in game["hands"]]
        results |= {hand["result"] for hand in hands}
        for text in output_of("log", path, "--json"), "\n".join(map(json.dumps, hands)):
            (tmp_path / "h.jsonl").write_text(text)
            assert lines_of(output_of("judge", tmp_path / "h.jsonl", *rules)) == hands
        with pytest.raises(InputError, match="upcard verify"):
            output_of("judge", path)
    assert results >= {"forfeit", "knock", "gin", "wall"}


@pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="no reference data here")
def test_it_reads_the_reference_hands_as_they_are():
    path = SHARED_DATA / "hands.jsonl"
    verdicts = lines_of(output_of("judge", path, "--set", "layoffs=true"))
    assert verdicts == [hand | {"dealer": 1} for hand in lines_of(path.read_text())]


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        output_of("judge", tmp_path / "nothing.jsonl")


_json = st.recursive(
    st.sampled_from([None, True, -1, 0, 1, 2**70, 0.5, float("inf"), float("nan"), "", "\ud800"])
    | st.sampled_from(["As", "Kh", "As 2s 3s", "knock", "discard", "pass", "draw", "forfeit", "1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("hands"), inner),
    max_leaves=6,
)


@settings(max_examples=300)
@given(st.sampled_from([*VERDICT, "bots"]), st.lists(st.integers(0, 5), max_size=2), _json)
def test_any_json_in_any_place_gets_a_verdict_or_an_error(field, steps, value):
    hand = holder = copy.deepcopy(VERDICT)
    key = field
    for step in steps:
        if field != "bots" and isinstance(holder[key], list):
            holder, key = holder[key], step % len(holder[key])
    holder[key] = value
    verdict = judged(hand)
    assert list(verdict) in (["error"], list(VERDICT))
    assert "not JSON" not in verdict.get("error", "")
    json.dumps(verdict, allow_nan=False)


def test_any_slip_of_the_keyboard_gets_a_verdict_or_an_error():
    rng, line, kinds = random.Random(1), json.dumps(VERDICT), set()
    for _ in range(2000):
        at = rng.randrange(len(line))
        typed = line[:at] + rng.choice(['"', "[", "}", ",", "0", "s", "\0", ""]) + line[at + 1 :]
        kinds |= {tuple(verdict) for verdict in judge_line(typed, Rules())}
    assert kinds == {("error",), tuple(VERDICT)}

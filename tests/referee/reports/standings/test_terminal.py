import io
import random
from dataclasses import replace

import pytest
from rich.cells import cell_len
from rich.console import Console

from tests.support.results import FORFEIT, in_order, read_standings, write_results
from upcard_referee.reports.standings.printing import print_standings
from upcard_referee.reports.standings.terminal import crosstable, footnotes, standings_table


def drawn(renderable, width):
    console = Console(file=io.StringIO(), width=width)
    console.print(renderable)
    return console.file.getvalue().splitlines()


def squeezed(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_standings_show_the_table_the_crosstable_and_the_faults(tmp_path, capsys):
    def play(names, place):
        return [FORFEIT if name == "[red]c" else 100 + 50 * seat for seat, name in enumerate(names)]

    path = write_results(tmp_path / "my cup.db", ["a", "b", "[red]c"], play)
    print_standings(path)
    lines = squeezed(capsys.readouterr().out)
    assert lines[0] == "# Bot Games Wins Losses Draws Forfeits Score Margin Elo ± 95% Think"
    assert lines[1].startswith("1≈ a 8 6 2 0 0 75.0% +62.5 ")
    assert lines[3].startswith("3 [red]c 8 0 8 0 8 0.0% -125.0 -")
    assert {
        "a and b: they are level",
        "1 a · 2-2 4-0",
        "[red]c: crash in 8 games",
        "[red]c exited with status [b]3",
        f"See: upcard log '{path}' 5",
        "12 games, 36 hands, 240 decisions. The sandbox was off.",
    } <= set(lines)


def test_close_neighbours_come_with_the_command_to_play_on(tmp_path, capsys):
    path = write_results(tmp_path / "t.db", "ab", in_order("a", "b"), games=2)
    more = print_standings(path).rows[0].games_to_separate
    text = capsys.readouterr().out
    assert f"a and b: about {more} more games a pairing may settle it" in text
    assert f"upcard resume {path} --games {more}" in text


def test_an_unfinished_tournament_says_what_is_left(tmp_path, capsys):
    path = write_results(
        tmp_path / "t.db", "abc", lambda names, _: None if "c" in names else [1, 0]
    )
    print_standings(path)
    lines = squeezed(capsys.readouterr().out)
    assert lines[3] == "3 c 0 0 0 0 0 - - - 8 -"
    assert "Provisional, with 8 games left to play." in lines


@pytest.mark.parametrize(("bots", "caption"), [(3, "Wins"), (14, "%"), (30, "90%"), (45, "best")])
@pytest.mark.slow
def test_any_field_fits_eighty_columns_with_names_that_differ(tmp_path, bots, caption):
    names = [f"{'学生' if n % 2 else 'student'}_with_a_long_name_{n:02}" for n in range(bots)]
    rng = random.Random(bots)
    path = write_results(tmp_path / "t.db", names, lambda *_: rng.sample(range(300), 2), games=2)
    result = read_standings(path)
    cross = drawn(crosstable(result, 80), 200)
    assert caption in cross[0]
    for width, lines in (
        (80, cross),
        (80, drawn(standings_table(result, 80), 200)),
        (50, drawn(standings_table(result, 50), 200)),
    ):
        assert max(map(cell_len, lines)) <= width
        for row, line in zip(result.rows, lines[-bots:], strict=True):
            assert f"{row.bot[-3:]} " in line


def test_a_piped_crosstable_numbers_its_columns_when_names_would_sprawl(tmp_path, capsys):
    names = [f"{letter * 30}_final" for letter in "abcdef"]
    print_standings(write_results(tmp_path / "t.db", names, in_order(*names), games=2))
    lines = squeezed(capsys.readouterr().out)
    assert {"1 2 3 4 5 6", f"1 {names[0]} · 2-0 2-0 2-0 2-0 2-0"} <= set(lines)


def test_the_crosstable_numbers_house_bots_apart(tmp_path):
    names = [letter * 30 for letter in "abc"]
    path = write_results(tmp_path / "t.db", names, in_order(*names), games=2)
    lines = drawn(crosstable(replace(read_standings(path), house=names[:1]), 60), 60)
    assert lines[1].split() == [line.split()[0] for line in lines[2:]] == ["H1", "1", "2"]


def test_after_rounds_the_advice_is_a_new_tournament(tmp_path):
    result = read_standings(write_results(tmp_path / "t.db", "ab", in_order("a", "b"), games=2))
    notes = footnotes(replace(result, format="swiss", rounds=[{"round": 1}])).plain
    assert "a and b: a new tournament with about" in notes

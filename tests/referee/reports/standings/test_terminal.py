import io
import random
from dataclasses import replace

import pytest
from rich.cells import cell_len
from rich.console import Console

from tests.support.results import FORFEIT, in_order, read_standings, write_results
from upcard_referee.records.game import Entry
from upcard_referee.reports.standings.terminal import (
    crosstable,
    footnotes,
    print_standings,
    standings_table,
)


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
    assert lines[:4] == [
        "Faults",
        "[red]c: crash in 8 games",
        "[red]c exited with status [b]3",
        f"See: upcard log '{path}' 5",
    ]
    assert lines[5] == "# Bot Games Wins Losses Forfeits Margin Score Elo Think"
    assert lines[6].startswith("1≈ a 8 6 2 +62.5 75.0% ")
    assert lines[8].startswith("3 [red]c 8 0 8 8 -125.0 0.0% -")
    assert {
        "a and b: they are about level",
        "1 a · 2-2 4-0",
        "12 games, 36 hands. Rules: basic. The sandbox was off.",
    } <= set(lines)


def test_two_bots_get_who_is_ahead_how_sure_and_what_next_in_about_ten_lines(tmp_path, capsys):
    bots = [Entry(1, "a", "file"), "b"]
    path = write_results(tmp_path / "t.db", bots, in_order("a", "b"), games=2, rank_by="wins")
    more = print_standings(path).rows[0].games_to_separate
    lines = squeezed(capsys.readouterr().out)
    assert lines[4:9] == [
        f"a is ahead of b, but that may be chance: about {more} more games may settle it.",
        "Ranked by score.",
        f"To play more: upcard resume {path} --games {more}",
        f"To take out the luck, and need fewer: upcard standings {path} --rank-by skill",
        f"To see why a wins and loses: upcard analyze {path}",
    ]
    print_standings(write_results(tmp_path / "u.db", bots, in_order("a", "b"), games=40))
    lines = [line for line in squeezed(capsys.readouterr().out) if line]
    assert "a is ahead of b, by more than chance can explain." in lines
    assert len(lines) <= 10


def test_a_gauntlet_has_no_crosstable_of_dots(tmp_path, capsys):
    names, seatings = [f"bot{n}" for n in range(22)], [(1, other) for other in range(2, 23)]
    print_standings(write_results(tmp_path / "t.db", names, in_order(*names), seatings=seatings))
    assert "·" not in capsys.readouterr().out


def test_an_unfinished_tournament_says_what_is_left(tmp_path, capsys):
    path = write_results(
        tmp_path / "t.db", "abc", lambda names, _: None if "c" in names else [1, 0]
    )
    print_standings(path)
    lines = squeezed(capsys.readouterr().out)
    assert lines[3] == "3 c 0 0 0 - - - 8"
    assert "Provisional, with 8 games left to play." in lines
    assert f"To play the rest: upcard resume {path}" in lines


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


def test_the_column_that_is_marked_is_the_one_that_orders_the_rows(tmp_path):
    def marked(**changes):
        return [each.title for each in replace(result, **changes).columns() if each.decides]

    result = read_standings(write_results(tmp_path / "t.db", "ab", in_order("a", "b"), games=2))
    assert marked() == ["Score"]
    assert marked(even_schedule=False) == ["Elo"]
    assert marked(even_schedule=False, rank_by="points") == ["Margin"]
    assert marked(format="knockout") == []


def test_a_knock_out_explains_the_rank_of_a_bot_that_only_forfeited(tmp_path):
    def play(names, _):
        return [FORFEIT if name == "b" else 100 for name in names]

    result = replace(
        read_standings(write_results(tmp_path / "t.db", "ab", play)), format="knockout"
    )
    assert "forfeited all its games ranks last" in footnotes(result).plain
    assert "ranks last" not in footnotes(replace(result, rows=result.rows[:1])).plain

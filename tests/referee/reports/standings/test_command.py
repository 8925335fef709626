import csv
import io
import json
import subprocess

import pytest

from tests.support.commands import UPCARD
from tests.support.results import in_order, read_standings, write_results
from tests.support.sample_files import output_of
from upcard_referee.errors import InputError

CELLS = {
    "Zoë": "Zoë",
    'a, "b"': 'a, "b"',
    "2fast": "2fast",
    "=1+1": "'=1+1",
    "+1": "'+1",
    "-x": "'-x",
    "@SUM(A1)": "'@SUM(A1)",
    "x;=1+1": "x;'=1+1",
    "007": "'007",
    "true": "'true",
}


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    return write_results(tmp_path_factory.mktemp("cup") / "cup.db", CELLS, in_order(*CELLS))


def test_json_is_the_standings_with_names_unchanged(cup):
    data = json.loads(output_of("standings", cup, "--json"))
    assert data == read_standings(cup).to_json()
    assert [row["bot"] for row in data["standings"]] == list(CELLS)


@pytest.mark.slow
def test_csv_keeps_names_as_text_and_numbers_as_numbers_in_any_locale(cup, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    content = subprocess.check_output([*UPCARD, "standings", cup, "--csv"])
    assert content.startswith(b"\xef\xbb\xbfrank,bot,games,wins,losses,draws,forfeits,score,")
    assert content.count(b"\r\n") == content.count(b"\n") == len(CELLS) + 1
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    assert [row["bot"] for row in rows] == list(CELLS.values())
    for cells, row in zip(rows, read_standings(cup).rows, strict=True):
        for name in "rank", "wins", "score", "elo", "elo_error", "margin":
            assert float(cells[name]) == pytest.approx(getattr(row, name), abs=1e-6)


def test_a_pipe_gets_plain_text(cup):
    text = output_of("standings", cup)
    assert "Zoë" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("args", "complaint"), [("x --json --csv", "Choose one"), ("none.db", "no file"), ("", "FILE")]
)
def test_bad_input_is_refused_with_the_way_out(args, complaint):
    with pytest.raises(InputError, match=complaint):
        output_of("standings", *args.split())

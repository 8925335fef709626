import csv
import io
import subprocess

import pytest

from tests.support.commands import UPCARD, upcard, upcard_json
from tests.support.results import in_order, read_standings, write_results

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


pytestmark = pytest.mark.slow


def test_json_is_the_standings_with_names_unchanged(cup):
    data = upcard_json("standings", cup)
    assert data == read_standings(cup).to_json()
    assert [row["bot"] for row in data["standings"]] == list(CELLS)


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
    text = upcard("standings", cup).stdout
    assert "Zoë" in text
    assert "\x1b" not in text


def test_bad_input_is_refused_with_the_way_out(cup, tmp_path):
    assert "Choose one" in upcard("standings", cup, "--json", "--csv", expect=2).stderr
    assert "no file" in upcard("standings", tmp_path / "none.db", expect=2).stderr
    assert "FILE" in upcard("standings", expect=2).stderr

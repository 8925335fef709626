import re

import pytest

from tests.support.commands import ROOT
from upcard_referee.reports.log.records import Decision


@pytest.mark.slow
@pytest.mark.long
def test_the_python_page_runs_and_lists_every_key(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "python.md").read_text("utf-8")
    code = "".join(re.findall(r"(?s)```python\n(.*?)```", page))
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    quick = "start_time=120, move_time=60, set={'target': 20}"
    code = re.sub(r"(run_duel\(.*)\)", rf"\1, games=80, seed='1', {quick})", code)
    exec(code.replace("games=100", f"games=2, {quick}"), names)
    assert names["best"].startswith("limit") and names["duel"].verdict == "better"
    assert names["examples"] and len(names["hands"]) >= 6
    keys = [*next(names["cup"].games()), *next(names["cup"].hands()), *Decision._fields]
    assert [key for key in keys if f"`{key.replace('_1', '_0')}`" not in page] == []

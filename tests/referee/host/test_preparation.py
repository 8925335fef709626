from dataclasses import replace

import pytest

from tests.support.bot_files import write
from upcard_referee.bots.program import program_in_place
from upcard_referee.bots.spec import parse_bot
from upcard_referee.errors import InputError
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.preparation import class_notice, prepare_programs
from upcard_referee.settings.conditions import Conditions

SIMPLE = "from upcard.bots import Simple\n"


def notices_for(folder, source, suffix="", start_time=120):
    program = program_in_place(parse_bot(f"me.py{suffix}", write(folder, {"me.py": source})))
    notices = []
    prepare_programs([program], Launcher(), Conditions(start_time=start_time), notices.append)
    return notices


def test_a_plain_bot_is_not_run_an_extra_time(tmp_path):
    source = (
        f"open({str(tmp_path / 'ran')!r}, 'w')\nclass A(Simple): pass\nclass E(Exception): pass"
    )
    assert notices_for(tmp_path, SIMPLE + source) == []
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_an_unknown_parameter_is_refused_whatever_the_bot_prints(tmp_path):
    with pytest.raises(InputError, match=r"no parameter 'hoep'\. Did you mean hope\?"):
        notices_for(tmp_path, SIMPLE + "print('{')\nclass A(Simple): hope = 1", ":hoep=1")


@pytest.mark.slow
def test_a_bot_that_hangs_while_it_loads_is_left_to_forfeit(tmp_path):
    assert notices_for(tmp_path, "import time; time.sleep(999)", ":hope=1", start_time=0.1) == []


def test_a_class_is_chosen_in_bot_toml_where_nobody_types_the_bots_name(tmp_path):
    typed = program_in_place(parse_bot("me.py", write(tmp_path, {"me.py": ""})))
    assert class_notice(typed, "B", ["A"]).endswith("as in me.py:A")
    for entry in replace(typed.entry, entered_at=1.0), replace(typed.entry, source=""):
        notice = class_notice(replace(typed, entry=entry), "B", ["A"])
        assert notice.endswith('bot.toml with script = "me.py" and parameters = "A"')

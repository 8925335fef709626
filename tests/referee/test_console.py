from tests.support.commands import wait_until
from upcard_referee import console


def test_a_pipe_gets_a_line_now_and_then_even_while_nothing_moves(capsys, monkeypatch):
    monkeypatch.setattr(console, "SECONDS_BETWEEN_LINES", 0.01)
    lines = []
    with console.progress_bar("Playing") as report:
        report(3, 2000)
        wait_until(lambda: lines.extend(capsys.readouterr().err.split()) or len(lines) >= 4)
    assert lines[:4] == ["Playing:", "3/2,000"] * 2


def test_what_is_said_cannot_control_the_terminal(capsys):
    console.say("[bold]a\x1b[2J\nb")
    assert capsys.readouterr().err == "[bold]a\\x1b[2J\nb\n"

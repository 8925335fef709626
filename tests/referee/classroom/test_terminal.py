from upcard_referee.classroom.grades import Grade, Result
from upcard_referee.classroom.terminal import print_grades
from upcard_referee.submissions.roster import Candidate


def test_a_skill_outside_0_to_1_is_shown_as_0_or_100_percent(capsys):
    results = {"a": Result(2, 2, 0, 1.0, 0.3, 1.13, 0.5), "b": Result(2, 0, 0, 0.0, 0.3, -0.1, 0.4)}
    print_grades([Grade(Candidate("Ann", "", None, None), "ok", results=results)])
    shown = " ".join(capsys.readouterr().out.split())
    assert "Ann 100.0% 100.0% ± 50.0 0.0% 0.0% ± 40.0" in shown

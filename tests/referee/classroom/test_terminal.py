from upcard_referee.classroom.grades import Grade, Result
from upcard_referee.classroom.terminal import print_grades, print_trial
from upcard_referee.store.grading import Member

RESULTS = {"a": Result(2, 2, 0, 1.0, 0.3, 1.13, 0.5), "b": Result(2, 0, 0, 0.0, 0.3, -0.1, 0.4)}


def test_a_skill_outside_0_to_1_is_shown_as_0_or_100_percent(capsys):
    print_grades([Grade(Member("Ann"), "ok", results=RESULTS, mark=60, mark_error=3)])
    assert "Ann 60.0 ± 3.0 100.0% ± 50.0 0.0% ± 40.0" in " ".join(capsys.readouterr().out.split())


def test_a_trial_ends_with_the_mark(capsys):
    print_trial(Grade(Member("Ann"), "ok", results=RESULTS, mark=81.7, mark_error=4.2), 100, [])
    assert capsys.readouterr().out.endswith("about 82 ± 4 of 100.\n")

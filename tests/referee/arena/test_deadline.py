from datetime import UTC, datetime

import pytest

from upcard_referee.arena.deadline import Deadline
from upcard_referee.errors import InputError


@pytest.mark.parametrize(
    ("text", "utc", "shown"),
    [
        ("2027-01-15 23:59 Europe/Berlin", "2027-01-15 22:59", "2027-01-15 23:59 Europe/Berlin"),
        (" 2027-07-15  9:00 new york", "2027-07-15 13:00", "2027-07-15 09:00 America/New_York"),
        ("2027-01-15T23:59:00-05:00", "2027-01-16 04:59", "2027-01-15 23:59 -05:00"),
        ("2027-01-15 12:00 UTC+5:30", "2027-01-15 06:30", "2027-01-15 12:00 +05:30"),
        ("2027-01-15T12:00Z", "2027-01-15 12:00", "2027-01-15 12:00 UTC"),
    ],
)
def test_a_deadline_is_read_in_its_zone_and_includes_its_last_minute(text, utc, shown):
    deadline, at = Deadline.parse(text), datetime.fromisoformat(utc).replace(tzinfo=UTC).timestamp()
    assert str(deadline) == shown
    assert deadline.allows(at + 59.9) and not deadline.allows(at + 60)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("2027-01-15 23:59", "Add the time zone"),
        ("15/01/2027 23:59 UTC", "is not a time"),
        ("2027-01-15 11:59 pm", "is not a time zone"),
        ("2027-02-30 12:00 UTC", "no such time"),
        ("0001-01-01 00:00 +14:00", "no such time"),
        ("2027-01-15 23:59 EST", "Give a region and a city"),
        ("2027-01-15 23:59 Europe/Berlim", "Did you mean Europe/Berlin"),
        ("2027-01-15 23:59 ../../etc/passwd", "is not a time zone"),
        ("2027-03-28 02:30 Europe/Berlin", "twice or never"),
        ("2027-10-31 02:30 Europe/Berlin", "twice or never"),
    ],
)
def test_a_time_that_could_be_misread_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        Deadline.parse(text)

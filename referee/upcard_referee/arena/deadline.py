"""A moment with its time zone, as an organizer types it and as entrants read it."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from upcard_referee.errors import InputError, closest

EXAMPLE = '"2027-01-15 23:59 Europe/Berlin"'
_FORM = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d)[ T]+(?P<time>\d\d?:\d\d)(?::00)? *(?P<zone>.{0,60})", re.ASCII
)
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?):?([0-5]\d)?", re.ASCII | re.IGNORECASE)


class Deadline(NamedTuple):
    at: float
    """The start of its last minute, in Unix time. That whole minute is still in time."""
    zone: str
    """A name such as Europe/Berlin, or an offset such as +02:00."""

    @staticmethod
    def parse(text: str, default_zone: str | None = None) -> Deadline:
        match = _FORM.fullmatch(" ".join(text.split()))
        if not match:
            raise InputError(
                f"{text[:80]!r} is not a time. Give the year, month, day, 24-hour time and "
                f"time zone, as in {EXAMPLE}."
            )
        if not (given_zone := match["zone"] or default_zone):
            raise InputError(f"Add the time zone, as in {EXAMPLE}, UTC or +02:00.")
        zone, when = _zone_name(given_zone), f"{match['date']} {match['time']}"
        try:
            local = datetime.strptime(when, "%Y-%m-%d %H:%M").replace(tzinfo=_tzinfo(zone))
        except ValueError:
            local = None
        if local is None or not 2000 <= local.year < 3000:
            raise InputError(f"There is no such time as {when}. Write it as in {EXAMPLE}.")
        if local.utcoffset() != local.replace(fold=1).utcoffset():
            raise InputError(
                f"The clocks change at {when} in {zone}, so that time comes twice or never. "
                "Choose another, or give an offset such as +02:00 in place of the zone."
            )
        return Deadline(local.timestamp(), zone)

    def allows(self, moment: float) -> bool:
        return moment < self.at + 60

    def __str__(self) -> str:
        return f"{plain_time(iso_time(*self) or '')} {self.zone}"


def plain_time(iso: str) -> str:
    """Shorten the result of `iso_time` to the date and the minute."""
    return iso[:16].replace("T", " ")


def iso_time(moment: float | None, zone: str | None = None) -> str | None:
    """Format a Unix time for JSON, with its offset. The default zone is UTC."""
    if moment is None:
        return None
    return datetime.fromtimestamp(moment, _tzinfo(zone or "UTC")).isoformat(timespec="seconds")


def _zone_name(given: str) -> str:
    """Abbreviations are refused: IST has three meanings, and EST ignores summer time."""
    if given.upper() in ("Z", "UTC", "GMT"):
        return "UTC"
    if (offset := _OFFSET.fullmatch(given)) and int(offset[2]) <= 14:
        return f"{offset[1]}{int(offset[2]):02}:{offset[3] or '00'}"
    names = {name.lower(): name for name in sorted(available_timezones()) if "/" in name}
    wanted = given.lower().replace(" ", "_")
    cities = [name for key, name in names.items() if key.endswith(f"/{wanted}")]
    if wanted in names or len(cities) == 1:
        return names.get(wanted) or cities[0]
    near = closest(given, names.values())
    hint = f"Did you mean {near}?" if near else "Give a region and a city, as in America/New_York."
    raise InputError(
        f"{given!r} is not a time zone.", hint=f"{hint} An offset such as -05:00 works too."
    )


def _tzinfo(zone: str) -> tzinfo:
    if offset := _OFFSET.fullmatch(zone):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3]))
        return timezone(-size if offset[1] == "-" else size)
    return UTC if zone == "UTC" else ZoneInfo(zone)

"""How far a tournament has got. The terminal, `watch` and the web page all show this one value."""

from typing import NamedTuple


class Progress(NamedTuple):
    done: int
    """The contests that are in the file, including legs that wait for the rest of their pair."""
    planned: int
    per_second: float | None = None
    """The recent speed, or None if it is not known."""

    @property
    def seconds_left(self) -> float | None:
        return (self.planned - self.done) / self.per_second if self.per_second else None


def speed_and_time_left(progress: Progress) -> list[str]:
    """Return such phrases as "120 a second" and "4:05 left", if the speed is known."""
    speed, left = progress.per_second, progress.seconds_left
    if not speed or left is None:
        return []
    pace = f"{speed:,.0f} a second" if speed >= 2 else f"{speed * 60:.3g} a minute"
    minutes, seconds = divmod(round(left), 60)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return [pace, f"{hours}:{seconds:02} left"]

from tests.support.commands import ROOT
from upcard_referee.bots.archives import ArchiveLimits
from upcard_referee.limits import MIB
from upcard_referee.submissions.download import DOWNLOAD_LIMITS, MOST_SUBMISSIONS


def test_the_manual_gives_the_limits_on_archives():
    one, whole = ArchiveLimits(), DOWNLOAD_LIMITS
    figures = [f"{one.bytes // MIB} MiB", f"{one.files:,} files", f"{one.depth} deep"]
    figures += [f"{whole.bytes // MIB // 1024} GiB", f"{whole.files:,} files"]
    text = (ROOT / "docs" / "fairness.md").read_text("utf-8")
    assert all(each in text for each in [*figures, f"{MOST_SUBMISSIONS:,} submissions"])

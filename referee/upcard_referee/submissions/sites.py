"""Group the files of a class's download by their authors, going by how course sites name them.

A name such as team_1_12345_67890_bot.py or HW3_ann_lee_attempt_... can be cut in several places.
So every reading is tried against the roster, and where two fit equally, both are passed on.
"""

import os
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from upcard_referee.bots.archives import archive_stem, is_archive
from upcard_referee.bots.files import is_clutter, list_files
from upcard_referee.bots.source import is_code
from upcard_referee.errors import InputError
from upcard_referee.limits import MIB
from upcard_referee.submissions.class_list import heading_key
from upcard_referee.submissions.roster import Index, Submission
from upcard_referee.submissions.unpack import needs_unpacking
from upcard_referee.text import read_text

UNPACKED_FOLDER = "unpacked-bots"
"""Where `run --entries` keeps the bots that it had to copy. It is never read as a submission."""


class Site(NamedTuple):
    pattern: re.Pattern[str]
    """It matches the end of a file's or a folder's name. What comes before is the author."""
    has_folders: bool = True
    id_suffices: bool = False
    """Whether its id always stands for one person, so that it matches without the name."""
    roster_headings: tuple[str, ...] = ()
    """A roster with all of these is the site's own export, and has the download's ids."""


_PART = r"(?:(?! - ).)+"
# Ann Lee_71_assignsubmission_file is a folder, or the start of each file's name.
MOODLE = Site(
    re.compile(r"(?:_(?P<id>\d+))?_+assignsubmission_(?:file_?(?P<file>.*)|.*)"),
    roster_headings=("identifier", "status"),
)
# HW3_alee_attempt_2026-09-01-12-00-00_bot.py, and a receipt that ends in .txt.
BLACKBOARD = Site(
    re.compile(r"_attempt_(?P<attempt>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)"),
    has_folders=False,
    id_suffices=True,
)
# 397063-2557369 - Ann Lee - Sep 24, 2026 926 PM, perhaps with a group before the name.
BRIGHTSPACE = Site(
    re.compile(
        rf"^(?P<id>\d+)-\d+ - (?:(?P<group>.+?) - )??(?P<name>{_PART}) ?- "
        rf"(?=(?:{_PART})?\d{{4}})(?P<attempt>{_PART}\d(?: ?[AP]M)?)(?: - )?(?P<file>.*)"
    )
)
# submission_1001, whose authors are in submission_metadata.yml.
GRADESCOPE = Site(re.compile(r"^(?P<name>submission_(?P<id>\d+))(?P<file>)"))
# leeann_LATE_12345_67890_bot.py. The second number is the upload's, and grows with time.
CANVAS = Site(
    re.compile(
        r"(?:^|_)(?P<late>(?i:late)_)?(?P<id>anon_[A-Za-z0-9]+|\d+)_"
        r"(?:(?P<upload>\d+)_(?P<file>.+)|(?:text|link)\.html)"
    ),
    has_folders=False,
    id_suffices=True,
    roster_headings=("id", "sisloginid"),
)
SITES = MOODLE, BLACKBOARD, BRIGHTSPACE, GRADESCOPE, CANVAS

_METADATA = "submission_metadata.yml"
_DATES = "%Y-%m-%d", "%b %d %Y", "%d %b %Y"
_CLOCKS = "-%H-%M-%S", " %I:%M%p", " %H:%M"
_BROWSER_SUFFIX = re.compile(r"(?<=[^.])(?: ?\(\d+\))+(?=\.\w+$)")
# Canvas adds -1 to the name of a file that is handed in again, and after several times a UUID.
_CANVAS_SUFFIX = re.compile(r"(?<=[^.])(?: ?\(\d+\)|-\d{1,2})+(?=\.\w+$)")
_UUID = re.compile(r"(?<=[^.])-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class _Reading(NamedTuple):
    site: Site
    path: Path
    name: str
    id: str = ""
    group: str = ""
    late: str = ""
    attempt: str = ""
    upload: str = ""
    file: str | None = None
    """The name that its author gave the file. None if it is typed text, a link or a receipt."""
    others: tuple[tuple[str, str], ...] = ()
    """The names and ids of the readings that fit the roster as well as this one."""


def contents(folder: Path) -> list[Path]:
    paths = (path for path in folder.iterdir() if not is_clutter(path))
    return sorted(path for path in paths if not path.name.startswith((".", UNPACKED_FOLDER)))


def is_from_a_course_site(path: Path) -> bool:
    return bool(_readings(path))


def is_repository(path: Path) -> bool:
    return any(os.path.lexists(path / mark) for mark in (".git", ".github"))


def author_of(path: Path) -> str:
    """Return the name of a file or folder that no course site named, without its ending."""
    name = unicodedata.normalize("NFC", path.name)
    return name if path.is_dir() else archive_stem(name) if is_archive(name) else Path(name).stem


def group_by_author(paths: list[Path], index: Index) -> tuple[list[Submission], list[Path]]:
    """Return what each author handed in, and the files that belong to nobody."""
    chosen = [_best(each, index) for each in map(_readings, paths) if each]
    readings = _with_usernames(_without_lookalikes(chosen, index), index)
    by_author: dict[tuple[Site, str], list[_Reading]] = {}
    for each in readings:
        by_author.setdefault((each.site, each.id or each.name), []).append(each)
    headings = set(map(heading_key, index.roster.sheet.headings if index.roster else ()))
    agreeing = Counter(each.site for each in readings if index.agreeing(each.name, each.id))
    listed = {
        s for s in SITES if headings >= {*s.roster_headings} or 2 * agreeing[s] > len(readings)
    }
    submitters = _submitters([path for path in paths if path.name == _METADATA])
    found = [_gathered(each, index, listed, submitters) for each in by_author.values()]
    taken = {each.path for each in readings}
    rest = [p for p in paths if p not in taken and p.name not in (_METADATA, "index.html")]
    bots = [path for path in rest if path.is_dir() or is_code(path) or needs_unpacking(path.name)]
    found += _named_by_hand(bots, index)
    # A report under a student's name is their submission, if they have no other.
    claimed, strays = {at for each in found for at in index.match(each).places}, []
    for path in sorted(set(rest) - set(bots)):
        submission = Submission(author_of(path), files={Path(path.name): path})
        if (places := index.match(submission).places) and claimed.isdisjoint(places):
            found.append(submission)
            claimed |= places
        else:
            strays.append(path)
    return sorted(found, key=lambda each: (each.name, each.id)), strays


def _readings(path: Path) -> list[_Reading]:
    """Return each way to cut the name, by the first site whose pattern fits it."""
    name, is_folder = unicodedata.normalize("NFC", path.name), path.is_dir()
    for site in (each for each in SITES if each.has_folders or not is_folder):
        readings, at = [], 0
        while match := site.pattern.search(name, at):
            if match.end() == len(name):
                fields = {key: text for key, text in match.groupdict().items() if text is not None}
                readings.append(_Reading(site, path, name[: match.start()])._replace(**fields))  # type: ignore[arg-type]
            at = match.start() + 1
        if readings:
            return readings
    return []


def _best(readings: list[_Reading], index: Index) -> _Reading:
    """Choose by the roster, and then take the first long numbers, as a group's own are short."""

    def rank(each: _Reading) -> tuple[int, ...]:
        known, digits = index.with_id(each.id), min(len(each.id), len(each.upload or each.id))
        agrees = index.agreeing(each.name, each.id) or known & index.in_group(each.name)
        is_first = not re.search(r"_\d+_\d+_.*[^\d_]", each.name)
        return bool(agrees), bool(known) and digits > 2, is_first, digits, bool(known)

    best = max(readings, key=rank)
    equal = [each for each in readings if each.id != best.id and rank(each) == rank(best)]
    return best._replace(others=tuple((e.name, e.id) for e in equal if index.with_id(e.id)))


def _without_lookalikes(readings: list[_Reading], index: Index) -> list[_Reading]:
    """Leave out names such as net_3_128_relu.py, which fit Canvas's pattern only by chance.

    Canvas's upload numbers are long on all but a new site. Short ones are believed if the roster
    agrees, or if they are unique, come from several people, and give each id one name.
    """
    short = {each for each in readings if 0 < len(each.upload) < 5 and not each.others}
    people = {(each.name, each.id) for each in short}
    names, ids = {name for name, _ in people}, {id_ for _, id_ in people}
    is_unique = len(people) == len(ids) and len({each.upload for each in short}) == len(short)
    if (len(names) > 1 and is_unique) or any(index.agreeing(*each) for each in people):
        return readings
    return [each for each in readings if each not in short]


def _with_usernames(readings: list[_Reading], index: Index) -> list[_Reading]:
    """Take the assignment's name off Blackboard's files. A receipt says where it ends."""
    own = [each for each in readings if each.site is BLACKBOARD]
    if not own:
        return readings
    names = sorted({each.name for each in own})
    shared = _prefixes(os.path.commonprefix(names), "_")  # noqa: RUF071 - these are not paths
    prefixes = _best_prefixes(names, shared, index) or shared[-1:] or [""]
    for receipt in [each for each in own if each.file is None][:1]:
        with suppress(InputError):
            if stated := re.match(r".*\((\S+)\) *$", read_text(receipt.path, MIB).split("\n")[0]):
                prefixes = [p for p in shared if p + stated[1] == receipt.name] or prefixes
    others = [each for each in readings if each.site is not BLACKBOARD]
    for each in own:
        name, *equal = _without_prefix(each.name, prefixes, index)
        others.append(each._replace(name=name, id=name, others=tuple((n, n) for n in equal)))
    return others


def _named_by_hand(paths: list[Path], index: Index) -> list[Submission]:
    """Most names may begin with the assignment's, as GitHub Classroom's hw3-annlee does."""
    names = list(map(author_of, paths))
    uses = Counter(prefix for name in names for prefix in _prefixes(name, "-_"))
    shared = [p for p, n in uses.items() if 2 * n > len(names) and (n > 1 or re.search(r"\d", p))]
    prefixes = _best_prefixes(names, ["", *shared], index)
    if not prefixes and (repositories := [path for path in paths if is_repository(path)]):
        stated, found, _ = paths[0].resolve().parent.name.rpartition("-submissions")
        common = os.path.commonprefix([path.name for path in repositories])  # noqa: RUF071
        prefixes = _prefixes(common, "-")[-1:] * (len(repositories) > 1)
        prefixes = [f"{stated}-"] if found and common.startswith(f"{stated}-") else prefixes
    handed_in = []
    for path, whole in zip(paths, names, strict=True):
        name, *equal = [whole] if index.knows(whole) else _without_prefix(whole, prefixes, index)
        folder, files = (path, {}) if path.is_dir() else (None, {Path(path.name): path})
        id_, others = name * (name != whole), tuple((n, n) for n in equal)
        handed_in.append(Submission(name, id_, folder=folder, files=files, other_readings=others))
    return handed_in


def _prefixes(name: str, separators: str) -> list[str]:
    return [name[: at + 1] for at, letter in enumerate(name) if letter in separators]


def _best_prefixes(names: list[str], prefixes: list[str], index: Index) -> list[str]:
    """Return the prefixes without which the roster knows the most names, if it knows any."""
    known = {p: sum(index.knows(name.removeprefix(p)) for name in names) for p in prefixes}
    return [prefix for prefix in prefixes if known[prefix] == max(known.values()) > 0]


def _without_prefix(name: str, prefixes: list[str], index: Index) -> list[str]:
    ends = list(dict.fromkeys(name.removeprefix(prefix) for prefix in prefixes or [""]))
    return list(filter(index.knows, ends)) or ends[:1]


def _submitters(metadata: list[Path]) -> dict[str, tuple[tuple[str, str], ...]]:
    """Return the names and addresses in Gradescope's file, by each submission's folder."""
    if not metadata:
        return {}
    import yaml  # Only this site needs it.

    try:
        # The base loader builds only texts, lists and tables, whatever tags the file has.
        loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
        table = yaml.load(read_text(metadata[0], 256 * MIB), loader)
        return {
            folder: tuple((p.get(":name", ""), p.get(":email", "")) for p in each[":submitters"])
            for folder, each in table.items()
        }
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        raise InputError(f"{_METADATA} is damaged. Export the submissions again.") from None


def _gathered(
    readings: list[_Reading],
    index: Index,
    listed: set[Site],
    submitters: dict[str, tuple[tuple[str, str], ...]],
) -> Submission:
    """Put the files of one author's newest attempt back together, under their own names."""
    attempts = sorted({each.attempt for each in readings})
    times = {each: _time_of(each) if attempts[1:] else None for each in attempts}
    readings.sort(key=lambda each: (times[each.attempt] or datetime.min, int(each.upload or 0)))
    last, site = readings[-1], readings[-1].site
    authors = submitters.get(last.name, ())
    name = last.group if index.in_group(last.group) else last.name or last.id
    found = Submission(
        ", ".join(author for author, _ in authors) or name,
        last.id,
        late=bool(last.late),
        id_suffices=site.id_suffices,
        id_is_listed=site in listed and bool(site.roster_headings),
        submitters=authors,
        other_readings=last.others,
    )
    if len(times) > 1 and None in times.values():
        choices = " or ".join(times)
        found.problem = f"Cannot tell which attempt is the newest: {choices}. Keep only that."
        return found
    files = []
    found.left_out += [f"the earlier attempt of {each}" for each in times if each != last.attempt]
    for each in (each for each in readings if each.attempt == last.attempt):
        if each.path.is_symlink():
            found.left_out.append(f"{each.path.name} (a link)")
        elif each.file is not None and each.path.is_dir():
            files += [(name, each.path / name) for name in list_files(each.path)]
        elif each.file and each.file.strip(". "):
            files.append((Path(_UUID.sub("", each.file)), each.path))
        elif site is not BLACKBOARD:
            found.left_out.append(f"{each.path.name} (not an uploaded file)")
    _restore_names(files, site, found)
    return found


def _restore_names(files: list[tuple[Path, Path]], site: Site, found: Submission) -> None:
    """Take off the numbers that mark a file as a further copy. `files` are in order of upload.

    Code plays under its plain name. Data is there under both, since run-1.csv may be its real one.
    """
    suffix = _CANVAS_SUFFIX if site is CANVAS else _BROWSER_SUFFIX
    copies: dict[Path, list[tuple[Path, Path]]] = {}
    for name, path in files:
        copies.setdefault(name.with_name(suffix.sub("", name.name)), []).append((name, path))
    for plain, versions in copies.items():
        name, path = versions[-1]
        is_program = is_code(plain) or plain.suffix.lower() == ".toml"
        if is_program and (site is CANVAS or len(versions) == 1):
            found.files[plain] = path
            found.passed_over += [f"the earlier {old.name}" for old, _ in versions[:-1]]
        else:
            found.files |= versions
            if len(versions) == 1 and not is_archive(name.name):
                found.files[plain] = path


def _time_of(attempt: str) -> datetime | None:
    """Brightspace writes 9:26 as 926, and a month's name in full or in short."""
    text = re.sub(r"([A-Za-z]{3})[a-z]*\.?|,", r"\1", attempt)
    text = re.sub(r" (\d{1,2})(\d\d)(?=( ?[AP]M)?$) ?", r" \1:\2", text)
    for form in (date + clock for date in _DATES for clock in _CLOCKS):
        with suppress(ValueError):
            return datetime.strptime(text, form)
    return None

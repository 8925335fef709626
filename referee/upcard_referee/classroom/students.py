"""Who is in the class and which code is theirs, from a download or an arena and from earlier runs.

A grading keeps a copy of every bot under its fingerprint. So a student who is absent from a later
download can still be played again, and the copy that plays carries nobody's name.
"""

import hashlib
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from upcard_referee import console
from upcard_referee.arena.folder import current_bots, is_arena
from upcard_referee.bots.files import BotFiles, copy_code, list_files, walk
from upcard_referee.bots.program import folder_program
from upcard_referee.bots.source import code_cells, is_code, is_notebook, read_source
from upcard_referee.bots.spec import settings_of
from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry, unique_names
from upcard_referee.store.files import cannot_write
from upcard_referee.store.grading import BOTS_KEY, Benchmark, Grading, Member
from upcard_referee.store.reader import Store
from upcard_referee.submissions.class_list import ClassList, read_class_list
from upcard_referee.submissions.download import open_download
from upcard_referee.submissions.roster import Candidate, Submission, candidates
from upcard_referee.submissions.unpack import is_document, unpack_bot
from upcard_referee.temporary import temporary_folder
from upcard_referee.text import one_line, some_of


class KeptCode:
    """A folder with a copy of each bot, named after its fingerprint.

    Two bots have one fingerprint if they differ only in their text's encoding and line ends, their
    reports, and the name of a lone file. The copy has none of those reports, nor that name.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._entries: dict[str, Entry] = {}

    def path(self, fingerprint: str) -> Path:
        return self._folder / fingerprint[:20]

    def has(self, fingerprint: str) -> bool:
        return fingerprint in self._entries

    def entry(self, fingerprint: str, name: str) -> Entry:
        """The entry has no source if the code is gone."""
        return replace(self._entries.get(fingerprint, Entry(0, "", "folder")), name=name)

    def sources(self, fingerprint: str) -> dict[str, str]:
        """Return a bot's files of code and its notebook's cells, by their names in tracebacks."""
        folder = self.path(fingerprint)
        texts = {}
        for name in filter(is_code, list_files(folder)) if self.has(fingerprint) else ():
            texts[name.as_posix()] = read_source(folder / name)
            if texts[name.as_posix()] and is_notebook(folder / name):
                cells = code_cells(folder / name)
                texts |= {f"{name.name}, {cell}": text for cell, text in cells.items()}
        return texts

    def add(self, entry: Entry) -> str:
        """Keep a bot, and return its fingerprint. Raises InputError if it cannot be launched."""
        if entry.kind == "house":
            self._entries[fingerprint := _fingerprint(entry, None, "")] = entry
            return fingerprint
        draft = self._folder / "draft"
        try:
            shutil.rmtree(draft, ignore_errors=True)
            program = copy_code(replace(entry, digest=""), draft)
            if program.problem:
                raise InputError(program.problem)
            script, files = program.script, list_files(draft)
            for name in filter(is_document, files):
                (draft / name).unlink()
            if [each.as_posix() for each in files if not is_document(each)] == [script]:
                script = (draft / script).replace(draft / f"bot{Path(script).suffix.lower()}").name
                entry = replace(entry, kind="file")
            fingerprint = _fingerprint(entry, draft, script)
            if not self.has(fingerprint):
                shutil.rmtree(self.path(fingerprint), ignore_errors=True)
                self._register(fingerprint, entry, draft.rename(self.path(fingerprint)), script)
        except OSError as error:
            raise cannot_write(self._folder, error) from None
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return fingerprint

    def reopen(self, store: Store, *, recover: bool = False) -> None:
        """Find the stored bots' copies, except those that were altered or are gone.

        With `recover`, make the missing ones from where a file of format 2 says that they are.
        """
        bots = store.bots()
        for key, id_ in store.meta(BOTS_KEY).items():
            bot, fingerprint = bots[id_], key.split()[-1]
            folder, source = self.path(fingerprint), PureWindowsPath(bot.source)  # Either system's.
            with suppress(InputError, OSError):
                if bot.kind == "house" or self.has(fingerprint):
                    self._entries.setdefault(fingerprint, bot)
                elif folder.is_dir():
                    script = (
                        source.name if bot.kind == "file" else folder_program(bot, folder).script
                    )
                    if _fingerprint(bot, folder, script) == fingerprint:
                        self._register(fingerprint, bot, folder, script)
                elif recover and bot.current:
                    parts = source.parts
                    tail = parts[parts.index(_UNPACKED) :] if _UNPACKED in parts else [bot.source]
                    self.add(replace(bot, source=str(self._folder.parent.joinpath(*tail))))

    def _register(self, fingerprint: str, entry: Entry, folder: Path, script: str) -> None:
        source = folder / script if entry.kind == "file" else folder
        digest = BotFiles.of(source).digest
        self._entries[fingerprint] = replace(entry, source=str(source), digest=digest, current=True)


_UNPACKED = "unpacked-bots"


def _fingerprint(entry: Entry, folder: Path | None, script: str) -> str:
    """Gradings store it, so a change to it would make every student play again."""
    parts: list[object] = [settings_of(entry)]
    if folder is None:
        parts.append(entry.source)
    else:
        files = list_files(folder)
        parts += [_content_hash(folder / path) for path in files]
        if len(files) > 1:
            parts += [script, *(path.as_posix() for path in files)]
        links = (path for path in walk(folder) if path.is_symlink())
        parts += sorted(f"{path.relative_to(folder)} {path.readlink()}" for path in links)
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _content_hash(path: Path) -> str:
    if path.suffix.lower() == ".py" and (source := read_source(path)):
        return hashlib.sha256(source.rstrip().encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_class(
    download: Path | None,
    roster: ClassList | None,
    out: Path | None,
    earlier: Sequence[Member],
    code: KeptCode,
) -> list[Member]:
    """Return the roster's students, and then everyone else who has ever handed something in."""
    if download and not is_arena(download):
        found = _from_download(download, roster, out, code)
    else:
        entrants = _as_submissions(_from_arena(download, code) if download else [])
        found = _rows(candidates(list(entrants), roster), entrants, code)
    return _with_earlier(found, [each for each in earlier if each.origin], roster)


def read_own_bot(path: Path, code: KeptCode) -> Member:
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on an overlong name
        raise InputError(f"There is no {path}.", hint="Give what you would hand in.")
    submission = Submission(path.resolve().stem)
    with temporary_folder() as scratch:
        try:
            submission.bot = unpack_bot(path, scratch / "bot")
        except InputError as error:
            submission.problem = str(error)
        return _handed_in(submission, code)


def _handed_in(submission: Submission, code: KeptCode) -> Member:
    origin = f"{submission.name} {submission.id}"
    member = Member(submission.name, submission.id, origin=origin, problem=submission.problem)
    if bot := submission.bot:
        member.file, member.left_out, member.notice = bot.main, list(bot.left_out), bot.remark
        try:
            member.bot = code.add(submission.entry(submission.name))
            if len(list_files(code.path(member.bot))) == 1 and is_code(main := Path(bot.main)):
                member.renamed = main.name
        except InputError as error:
            member.problem = str(error).replace(f"{bot.path.parent}{os.sep}", "")
    return member


def _from_download(
    path: Path, roster: ClassList | None, out: Path | None, code: KeptCode
) -> list[Member]:
    with open_download(path, roster, out) as download:
        if download.strays:
            console.say(
                one_line(f"Left out, as they are nobody's bot: {some_of(download.strays)}.")
            )
        if not any(each.bot or each.id for each in download.submissions):
            raise InputError(f"{path} has no bots.", hint="Give the course site's download.")
        return _rows(candidates(download.submissions, roster), {}, code)


def _from_arena(path: Path, code: KeptCode) -> list[Member]:
    """Each member of a team gets a row. Names are the real ones, and never the aliases."""
    members = []
    for entrant, bot, late in current_bots(path):
        own = Member("", origin=f"entrant {entrant.id}" if bot else "", late=late)
        if bot and bot.kind == "remote":
            own.problem = "This is a remote bot, so the arena does not have its code."
        elif bot:
            own.file = Path(bot.source).name if bot.kind == "file" else ""
            try:
                own.bot = code.add(bot)
            except InputError as error:
                own.problem = str(error)
        people = entrant.members or [(entrant.name, entrant.email)]
        members += [replace(own, name=name, id=email) for name, email in people]
    return members


def _as_submissions(members: Sequence[Member]) -> dict[Submission, Member]:
    """People who are known by name and id are put on the roster by the rules for submissions."""
    return {Submission(each.name, each.id, each.late): each for each in members}


def _rows(
    people: Sequence[Candidate], read: dict[Submission, Member], code: KeptCode
) -> list[Member]:
    """Keep the submissions that are not `read` yet. A team's members share one."""
    rows = []
    with console.progress_bar("Copying the bots") as progress:
        for person in people:
            submission = person.submission
            if submission and submission not in read:
                read[submission] = _handed_in(submission, code)
            row = replace(read[submission]) if submission else Member("")
            row.name, row.id, row.remark = person.name, person.id, person.remark
            row.on_roster, row.late = person.student is not None, person.late
            rows.append(row)
            progress(len(rows), len(people))
    return rows


def _with_earlier(
    found: Sequence[Member], earlier: Sequence[Member], roster: ClassList | None
) -> list[Member]:
    """A student keeps their last submission until a new one comes."""
    before = _earlier_selves(found, earlier, roster)
    members = [_newer(each, before.get(each.name)) for each in found]
    claimed = set(map(id, before.values()))
    # A submission that matched nobody stays until its code comes again, perhaps renamed. One
    # that had no bot, whose fingerprint is "", stays until anything is handed in.
    come_again = {each.bot for each in found if each.origin}
    replaced = {"", *come_again} if roster and come_again else set()
    for each in earlier:
        if id(each) not in claimed and each.bot not in replaced:
            remark = "No longer on the roster." if each.on_roster else each.remark
            members.append(replace(each, on_roster=False, remark=remark))
    members.sort(key=lambda each: () if each.on_roster else (each.name, each.id))
    names = unique_names([(each.name, each.id) for each in members])
    return [
        each if each.on_roster else replace(each, name=name)
        for each, name in zip(members, names, strict=True)
    ]


def _earlier_selves(
    found: Sequence[Member], earlier: Sequence[Member], roster: ClassList | None
) -> dict[str, Member]:
    """Return who each person was in the last run, by their name today."""
    without_id = {each.name for each in roster.students if not each.id} if roster else set()
    by_origin = {each.origin: each for each in earlier if not each.on_roster}
    by_id = {each.id: each for each in earlier if each.on_roster}
    by_name = {(each.on_roster, each.name): each for each in earlier}
    selves = {}
    for each in found:
        named = by_name.get((each.on_roster, each.name))
        if each.on_roster:
            same = named if each.name in without_id else by_id.get(each.id)
        else:  # Namesakes have different ids, and a file that is named by hand has none.
            same = by_origin.get(each.origin) or (None if named and named.id and each.id else named)
        if same:
            selves[each.name] = same
    # The roster may be new, or from an export with other ids. But where it kept its ids, someone
    # who is not found by theirs has left the course, and a namesake must not get their mark.
    claimed = set(map(id, selves.values()))
    kept_its_ids = any(each.on_roster for each in selves.values())
    rest = [e for e in earlier if id(e) not in claimed and not (e.on_roster and kept_its_ids)]
    with_bots = _as_submissions([each for each in rest if each.bot])
    for person in candidates(list(with_bots), roster):
        if person.student and person.submission:
            selves.setdefault(person.name, with_bots[person.submission])
    return selves


def _newer(new: Member, old: Member | None) -> Member:
    """Return the row that counts, given what came now and what the student had."""
    if old is None:
        return replace(new, seen={new.origin: new.bot} if new.origin else {})
    kept = replace(old, name=new.name, id=new.id or old.id, on_roster=new.on_roster)
    if not new.origin:
        return replace(kept, remark=new.remark or old.remark * (old.on_roster == new.on_roster))
    # A correction that came by mail must survive the next download from the course site.
    if new.origin != old.origin and old.seen.get(new.origin) == new.bot != old.bot:
        remark = "The download still has the submission that a correction replaced. It is ignored."
        return replace(kept, remark=remark)
    seen = old.seen | {new.origin: new.bot}
    return replace(new, id=kept.id, seen=seen, reported=old.reported)


def grading_of_format_2(store: Store, grades_csv: Path) -> Grading:
    """Such a file names only the first author of each bot. The others are in its grades.csv."""
    bots, grading = store.bots(), Grading()
    current = {key: bots[id_] for key, id_ in store.meta(BOTS_KEY).items() if bots[id_].current}
    by_name = {bot.name: key for key, bot in current.items() if " " not in key}
    grading.benchmarks = [
        Benchmark(bot.name, key.split()[-1]) for key, bot in current.items() if " " in key
    ]
    rows = []
    with suppress(InputError):
        listed = read_class_list(grades_csv)
        for student in listed.students:
            row = dict(zip(listed.sheet.headings, listed.sheet.rows[student.rows[0]], strict=False))
            scores = tuple(cell for heading, cell in row.items() if "_skill" in heading)
            rows += [(student, row, scores)] * (row.get("status") in ("ok", "no_start"))
    # Only their equal scores show that a team's members share a submission.
    teams = {scores: each for each, _, scores in rows if each.name in by_name and any(scores)}
    for student, row, scores in rows:
        author = row.get("duplicate_of") or student.name
        owner = student if author in by_name else teams.get(scores, student)
        member = Member(student.name, student.id, origin=f"{owner.name} {owner.id}")
        member.bot = by_name.get(author) or by_name.get(owner.name, "")
        member.late, member.problem = row.get("late") == "TRUE", row.get("reason", "")
        grading.members.append(member)
    found = {each.bot for each in grading.members}
    grading.members += [
        Member(n, origin=f"{n} ", bot=key) for n, key in by_name.items() if key not in found
    ]
    return grading

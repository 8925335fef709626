"""A class of 25 as Canvas and Moodle export it, and ways to read what `grade` writes."""

import base64
import csv
import gzip
import io
import json
import re

from tests.support.submissions import BOT, write_files, zipped

ASSIGNMENT = """\
set = ["target=20"]
move_time = 60
start_time = 120
games = 4

[[benchmarks]]
bot = "simple"
marks = [[0.0, 0], [1.0, 10]]
"""
FRAGILE = BOT.replace("pass", "def discard(self, view):\n        raise KeyError('</script>mine')")
EXPERT = BOT.replace("Simple", "Expert")


def own_bot(number, name="view"):
    """Each number plays differently. Another `name` changes the code and not its play."""
    return f"""\
import upcard.bots


class Mine(upcard.bots.Simple):
    def discard(self, {name}):
        if {name}.legal_knocks or {name}.stock_size % 3:
            return super().discard({name})
        return sorted({name}.legal_discards, key=lambda card: hash(f"{number}{{card}}"))[0]
"""


FIRST = (
    "Ann Bo Cy Di Ed Fay Gus Hal Ida Jo Kai Liv Mo Ned Oz Pia Quin Rae Sam Tia Uma Vic Wen Xi Zoë"
)
LAST = "Lee Díaz Park Wu Ames Rossi Holm Berg Ito Kim Roy Gray Ali Fox Katz Lund Moss Nye Orr Pine"
PEOPLE = list(zip(FIRST.split(), [*LAST.split(), *LAST.split()], strict=False))
LATE, COPIED, RENAMED, NO_START, FORFEITS, RESUBMITS, HOUSE, MISSING = range(1, 9)
TEAMS = {9: "Knockers", 13: "Runners", 17: "Melders", 21: "Dealers"}
"""The others are in teams of four, listed by their first members, so that few bots have to play."""


def team_of(number):
    return TEAMS.get(number - (number - 1) % 4, "")


def _uploads():
    """Return each student's files, oldest first. A team's are under its first member."""
    uploads = {number: [("bot.py", own_bot(number))] for number in [*range(MISSING), *TEAMS]}
    uploads[COPIED] = [("my_gin.py", own_bot(0).replace("\n", "\r\n")), ("essay.pdf", "Mine")]
    uploads[RENAMED] = [("bot.py", own_bot(0, "table"))]
    uploads[NO_START] = [("bot.py", "import a_missing_package\n" + BOT)]
    uploads[FORFEITS] = [("bot.py", FRAGILE)]
    uploads[RESUBMITS] = [("bot.py", FRAGILE), ("bot-1.py", own_bot(RESUBMITS))]
    uploads[HOUSE] = [("hw3.zip", zipped({"hw3/bot.py": EXPERT, "hw3/README.md": "Hi"}))]
    return uploads


def csv_text(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def canvas_class(folder):
    """Write the files, and return the arguments that name the rosters."""
    files, upload = {}, 70000
    for number, uploads in _uploads().items():
        first, last = PEOPLE[number]
        name = (team_of(number) or f"{last}{first}").lower()
        for file, content in uploads:
            upload += 1
            files[f"{name}_{'LATE_' * (number == LATE)}{500 + number}_{upload}_{file}"] = content
    roster = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "HW3 (101)", "Current Score"],
        ["    Points Possible", "", "", "", "", "10.00", "(read only)"],
        *(
            [f"{last}, {first}", 500 + n, f"2024-{n:03}", f"u{n}", "480-01", "", "91.50"]
            for n, (first, last) in enumerate(PEOPLE)
        ),
        ["Student, Test", 999, "", "abc", "480-01", "", ""],
    ]
    groups = [["name", "canvas_user_id", "login_id", "group_name"]]
    groups += [[" ".join(PEOPLE[n]), 500 + n, f"u{n}", team_of(n)] for n in range(9, 25)]
    lists = {"class.csv": csv_text(roster), "groups.csv": csv_text(groups)}
    write_files(folder, {"submissions.zip": zipped(files), "hw.toml": ASSIGNMENT, **lists})
    return "--roster", "class.csv", "--roster", "groups.csv"


def moodle_class(folder):
    files = {}
    for number, uploads in _uploads().items():
        name = f"{team_of(number) or ' '.join(PEOPLE[number])}_{70 + number}"
        for file, content in uploads:  # Moodle keeps only the last upload of a name.
            files[f"{name}_assignsubmission_file/{file.replace('-1', '')}"] = content
    roster = [
        [
            *("Identifier", "Full name", "Email address", "Status", "Group", "Grade"),
            *("Maximum Grade", "Grade can be changed", "Last modified (grade)"),
        ]
    ]
    for number, person in enumerate(PEOPLE):
        status = "Submitted for grading" + " - 2 hours 5 mins late" * (number == LATE)
        status = "No submission" if number == MISSING else status
        identity = f"Participant {70 + number}", " ".join(person), f"u{number}@example.edu"
        roster.append([*identity, status, team_of(number), "", "10.00", "Yes", "-"])
    lists = {"class.csv": "\ufeff" + csv_text(roster)}
    write_files(folder, {"submissions.zip": zipped(files), "hw.toml": ASSIGNMENT, **lists})
    return "--roster", "class.csv"


def cells_of(path):
    return list(csv.reader(io.StringIO(path.read_text("utf-8-sig"), newline="")))


def everything_on(page):
    """Return the data of an offline page and of its replays, as JSON."""
    embedded = json.loads(re.search(r'id="embedded">(.*?)</script>', page.read_text("utf-8"))[1])
    parts = [embedded["data"], *embedded["replays"].values()]
    return "".join(gzip.decompress(base64.b64decode(part)).decode() for part in parts)

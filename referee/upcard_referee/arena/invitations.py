"""Invite entrants by name or from a class list, with their tokens and aliases."""

import random
from collections.abc import Callable, Container, Iterable, Sequence
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

from upcard_referee.arena.folder import Folder, changing
from upcard_referee.errors import InputError
from upcard_referee.net.identity import new_token
from upcard_referee.records.game import checked_name
from upcard_referee.store.arenas import Entrant, token_hash
from upcard_referee.submissions import class_list
from upcard_referee.submissions.class_list import Student

Say = Callable[[str], object]

_COLOURS = (
    "Amber Azure Bronze Cobalt Copper Coral Crimson Emerald Golden Hazel Indigo Jade Lilac Maroon "
    "Ochre Olive Russet Saffron Scarlet Silver Slate Teal Umber Violet"
)
_ANIMALS = (
    "Badger Bison Crane Dolphin Falcon Finch Fox Gecko Hare Heron Ibex Jay Kestrel Lynx Marten "
    "Moose Orca Otter Owl Panda Puffin Raven Tapir Wren"
)


def new_alias(taken: Container[str]) -> str:
    """Return a random name such as "Amber Otter". `taken` holds names in `casefold` form."""
    pairs = [" ".join(words) for words in product(_COLOURS.split(), _ANIMALS.split())]
    random.SystemRandom().shuffle(pairs)
    names = (f"{pair} {number}" if number > 1 else pair for number in count(1) for pair in pairs)
    return next(name for name in names if name.casefold() not in taken)


class Invitation(NamedTuple):
    entrant: Entrant
    token: str


def invite(
    path: Path, given: Sequence[str], column: str | None, say: Say, *, aliases: bool | None = None
) -> list[Invitation]:
    """If a class list is given again, only its new names get tokens. The rest are updated.

    Unless `aliases` says otherwise, those on a list get aliases, and typed names are public.
    """
    typed, listed = _read_names(given, column, say)
    with changing(path, create=True) as folder:
        identity, before = folder.identity(), folder.active_entrants()
        known = {name.casefold(): e for e in before for name in (e.invited_as, e.name)}
        known |= {entrant.name.casefold(): entrant for entrant in before}
        taken = folder.names_in_use()
        wanted = {student.name.casefold() for student in (*typed, *listed)}
        invitations = []
        for student, is_typed in [(s, True) for s in typed] + [(s, False) for s in listed]:
            key = student.name.casefold()
            entrant = _same_student(student, before) or known.get(key)
            if is_typed and entrant and key != entrant.name.casefold():
                entrant = None  # The name became free when its owner was renamed.
            if is_typed and entrant in before:
                again = folder.command("reissue", student.name)
                raise InputError(f"{student.name} is invited already. For a new token: {again}")
            if entrant:
                _update(folder, entrant, student, say)
                continue
            if key in taken:
                raise InputError(f"The name {student.name} is {taken[key]}. Choose another.")
            hidden = not is_typed if aliases is None else aliases
            alias = new_alias(taken.keys() | wanted) if hidden else None
            token = new_token(identity)
            details = {"alias": alias, **_details(student)}
            known[key] = folder.entrants.add(student.name, token_hash(token), **details)
            taken |= dict.fromkeys([key, (alias or key).casefold()], "in use")
            invitations.append(Invitation(known[key], token))
    new = [each.entrant.name for each in invitations]
    _warn_of_lookalikes(folder, [each.name for each in before], new, listed, say)
    public = [each for each in invitations if not each.entrant.alias]
    if aliases is None and len(public) < len(new):
        say("The public pages show these entrants under aliases. --real-names would show names.")
    if public and before and all(each.alias for each in before):
        alias = folder.command("alias", "NAME", "ALIAS")
        say(f"Everyone else has an alias, but these names will be public. To hide one: {alias}")
    return invitations


def reissue(path: Path, names: Iterable[str]) -> list[Invitation]:
    with changing(path) as folder:
        identity = folder.identity()
        invitations = [Invitation(each, new_token(identity)) for each in folder.named(names)]
        for entrant, token in invitations:
            folder.entrants.change(entrant.id, token_hash=token_hash(token))
    return invitations


def _details(student: Student) -> dict[str, object]:
    """Return the fields of an entrant for which the list has a value."""
    details = {"email": student.email, "members": [(m.name, m.email) for m in student.members]}
    return {field: value for field, value in details.items() if value}


def _update(folder: Folder, entrant: Entrant, student: Student, say: Say) -> None:
    folder.entrants.change(entrant.id, **_details(student))
    same_name = student.name.casefold() == entrant.name.casefold()
    renamed = "" if same_name else f", as {entrant.name}"
    say(f"Skipped {student.name}, who is invited already{renamed}.")
    old, new = entrant.email.casefold(), student.email.casefold()
    if old and new and old != new and not student.members:
        say(
            f"Their address changes from {entrant.email} to {student.email}. "
            "If these are two students, give a list that has both."
        )


def _same_student(student: Student, entrants: Sequence[Entrant]) -> Entrant | None:
    """Find a student whose name has gained or lost its brackets, as a namesake came or went."""
    for entrant in entrants:
        same_address = student.email and entrant.email.casefold() == student.email.casefold()
        name, listed = entrant.invited_as.casefold(), student.listed_name.casefold()
        if same_address and (name == listed or name.startswith(f"{listed} (")):
            return entrant
    return None


def _warn_of_lookalikes(
    folder: Folder, before: list[str], new: list[str], listed: Sequence[Student], say: Say
) -> None:
    pairs = class_list.lookalikes([*before, *new])
    # With no address to go by, an earlier "Wei Chen" may be either of two namesakes.
    pairs += [(s.listed_name, s.name) for s in listed if not s.email and s.listed_name in before]
    for first, second in pairs:
        if second in new:
            remove = folder.command("remove", second)
            say(f'"{first}" and "{second}" may be one person. If so: {remove}')


def _read_names(
    given: Sequence[str], column: str | None, say: Say
) -> tuple[list[Student], list[Student]]:
    """Return the names that were typed, and those in the class lists."""
    lists = [each for each in given if each.lower().endswith(class_list.SUFFIXES)]
    if column and not lists:
        raise InputError("--column is for a class list. Give its .csv file, or leave that out.")
    typed = [Student(checked_name(each), "") for each in given if each not in lists]
    read = [class_list.read_class_list(Path(each), column) for each in lists]
    for warning in (warning for each in read for warning in each.warnings):
        say(warning)
    return typed, [student for each in read for student in each.students]

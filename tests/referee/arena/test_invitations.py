"""Inviting from a class list that changes during the term."""

import pytest

from tests.support.sample_files import output_of
from upcard_referee.arena import admin, invitations

FIRST, SECOND = "Wei Chen,wc1@example.edu", "Wei Chen,wc2@example.edu"


@pytest.fixture
def invite(tmp_path):
    def invite(*rows, heading="Name,Email", aliases=None):
        """Return the names that got tokens, and what the organizer was told."""
        path, said = tmp_path / "class.csv", []
        path.write_text("\n".join([heading, *rows]))
        folder = tmp_path / "arena"
        invited = invitations.invite(folder, [str(path)], None, said.append, aliases=aliases)
        return [each.entrant.name for each in invited], " ".join(said)

    return invite


def test_namesakes_public_names_hold_no_address(invite):
    assert invite(FIRST, SECOND)[0] == ["Wei Chen (wc1)", "Wei Chen (wc2)"]


def test_a_student_gets_no_second_token_when_a_namesake_joins_or_leaves(invite):
    assert invite(FIRST)[0] == ["Wei Chen"]
    assert invite(FIRST, SECOND)[0] == ["Wei Chen (wc2)"]
    names, said = invite(SECOND)
    assert not names and "already, as Wei Chen (wc2)" in said and "changes" not in said


def test_a_namesake_with_no_address_is_pointed_out(invite):
    invite("Wei Chen,1", heading="Name,ID")
    _, said = invite("Wei Chen,1", "Wei Chen,2", heading="Name,ID")
    assert '"Wei Chen" and "Wei Chen (1)" may be one person' in said


def test_a_changed_address_is_pointed_out(invite):
    invite(FIRST)
    assert "from wc1@example.edu to wc2@example.edu" in invite(SECOND)[1]


def test_a_class_list_gets_aliases_unless_real_names_are_asked_for(tmp_path):
    (listed := tmp_path / "class.csv").write_text(f"Name,Email\n{FIRST}\n")

    def aliases(folder, *flags):
        output_of("invite", tmp_path / folder, "bob", listed, *flags)
        return [bool(each["alias"]) for each in admin.overview(tmp_path / folder)["entrants"]]

    assert aliases("default") == [False, True]
    assert aliases("real", "--real-names") == [False, False]
    assert aliases("hidden", "--aliases") == [True, True]


def test_a_late_student_with_no_alias_among_aliases_is_pointed_out(invite):
    assert "under aliases" in invite(FIRST)[1]
    assert "will be public" not in invite("Al Roy,")[1]
    assert "will be public" in invite("Bo Li,", aliases=False)[1]

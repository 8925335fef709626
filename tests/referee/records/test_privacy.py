from upcard import FaultKind
from upcard_referee.records.game import FaultRecord
from upcard_referee.records.privacy import PUBLIC, Reader, fault_visible_to, visible_to
from upcard_referee.store.reader import open_store

REFUSED = FaultRecord(
    0,
    FaultKind.ILLEGAL_MOVE,
    "discarded Ks, which is not in its hand",
    "output",
    "As",
    "pass",
    True,
)


def test_everyone_gets_the_referees_reason_but_not_one_that_the_bot_gave():
    assert fault_visible_to(PUBLIC, 1, REFUSED)[2:6] == (REFUSED.message, "", "", "")
    assert not fault_visible_to(PUBLIC, 1, REFUSED._replace(judged=False)).message
    assert fault_visible_to(Reader(owns=[1]), 1, REFUSED) == REFUSED


def test_a_graded_game_gives_away_no_card_and_no_text(cup):
    reader = Reader(owns=[1, 2], graded_code={"bot.py": "import upcard\nraise ValueError(hand)"})
    assert not any(fault_visible_to(reader, 1, REFUSED)[2:])
    traceback = 'File "/x/bot.py", line 2, in As Ks\nFile "As Ks.py", line 1\nValueError: As Ks'
    raised = FaultRecord(0, FaultKind.ERROR, "raised ValueError: As Ks", traceback)
    assert fault_visible_to(reader, 1, raised)[2:4] == (
        "raised ValueError",
        'File "bot.py", line 2\n    raise ValueError(hand)',
    )
    with open_store(cup) as store:
        game = store.game(1)
    assert game.notes
    assert (visible_to(reader, game).hands, visible_to(reader, game).notes) == ([], ())

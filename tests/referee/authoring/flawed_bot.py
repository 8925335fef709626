"""A bot that speaks the protocol itself, and has the one flaw that its argument names."""

import os
import queue
import sys
import time

import grpc

from upcard.rules.masks import cards_in
from upcard.v1 import referee_pb2 as pb
from upcard.v1.referee_pb2_grpc import RefereeServiceStub

FLAW = sys.argv[1]
has_drawn, held = set(), {}


def has(flaw, when=True):
    return flaw == FLAW and when


def read(notice):
    news = notice.WhichOneof("news")
    assert not has("knows every notice", news is None)
    if news == "hand_start":
        held[notice.table] = notice.hand_start.hand
        assert not has("counts on two seats", len(notice.hand_start.scores) > 2)
    elif news == "hand_end":
        end = notice.hand_end
        assert not has("knows no forfeit", end.result == pb.RESULT_FORFEIT)
        assert not has("wants a knocker", not end.HasField("knocker"))
    elif news == "game_end":
        assert not has("wants outcomes", not notice.game_end.outcomes)


def choose(batch, row):
    ask, table = batch.asks[row], batch.tables[row]
    if ask == pb.ASK_OFFER and (has("sends late") or has("sends early")):
        time.sleep(0.02)
    if ask == pb.ASK_NOTHING:
        return pb.ACTION_PASS, 0
    if ask == pb.ASK_OFFER:
        return pb.ACTION_DRAW if has("draws at the offer") else pb.ACTION_PASS, 0
    if ask == pb.ASK_DRAW:
        has_drawn.add(table)
        return pb.ACTION_DRAW, 0
    assert not has("wants a draw first", table not in has_drawn)
    if has("trusts its own answers"):
        cards = held[table] | 1 << batch.drawn[row]
        held[table] = cards ^ 1 << cards_in(cards)[-1]
        return pb.ACTION_DISCARD, cards_in(cards)[-1] if cards == batch.hands[row] else 52
    if has("discards card 52", batch.legal_knocks[row] >> 52):
        return pb.ACTION_DISCARD, 52
    assert not has("counts on ten cards", batch.hands[row].bit_count() != 11)
    return pb.ACTION_DISCARD, batch.drawn[row]


def answer(batch, send):
    for notice in batch.notices:
        read(notice)
    assert not has("knows no game clock", batch.seconds_left)
    answers = pb.Answers()
    for row, request_id in enumerate(batch.ids):
        if has("skips the farewell", batch.asks[row] == pb.ASK_NOTHING):
            continue
        assert not has("has room for 255", row == 255)
        action, card = choose(batch, row)
        answers.MergeFrom(pb.Answers(ids=[request_id], actions=[action], cards=[card]))
        if has("sends early") or row == len(batch.ids) - 1:
            send(pb.PlayRequest(answers=answers))
            answers = pb.Answers()


def play(session):
    """Returns the session if the link drops."""
    outbox = queue.SimpleQueue()
    hello = pb.Hello(
        version=2 if has("speaks version 2") else 1,
        token=os.environ["UPCARD_TOKEN"],
        tables=1 if has("takes one table") else 0,
        session="" if has("forgets its session") else session,
    )
    outbox.put(pb.PlayRequest(hello=hello))
    channel = grpc.insecure_channel(os.environ["UPCARD_ADDRESS"], [("grpc.enable_http_proxy", 0)])
    try:
        for message in RefereeServiceStub(channel).Play(iter(outbox.get, None)):
            body = message.WhichOneof("body")
            assert not has("knows every message", body is None)
            assert not has("knows every field", body and _has_unknown_fields(message))
            if body == "welcome":
                session = message.welcome.session
                assert not has("knows one limit", message.welcome.rules.knock_limit_from_upcard)
            elif body == "batch":
                answer(message.batch, outbox.put)
    except grpc.RpcError as error:
        if error.code() is not grpc.StatusCode.UNAVAILABLE or has("never dials again"):
            sys.exit(error.details())
        return session
    finally:
        outbox.put(None)
    if has("stays after goodbye"):
        time.sleep(600)
    sys.exit(3 if has("exits with 3") else 0)


def _has_unknown_fields(message):
    size = message.ByteSize()
    message.DiscardUnknownFields()
    return message.ByteSize() < size


session = ""
while True:
    session = play(session)

// The steps of a replay, and what the table and the caption show at each one.
//
// `viewer` is the seat whose knowledge is shown, or null to show all hands.

import { cardName } from "./cards.js";
import { banner, moveWords, showdownWords } from "./commentary.js";
import { html } from "./dom.js";
import { nameOf } from "./links.js";

/** List a game's steps. Each hand has one for its deal, one for each move and one for its end. */
export function stepsOf(game) {
  return game.hands.flatMap((hand, at) => [
    ...hand.frames.map((_, move) => ({ hand: at, move, ending: false })),
    { hand: at, move: hand.frames.length, ending: true },
  ]);
}

/** Return a frame with everything removed that the viewer could not see. */
export function visibleFrame(frame, viewer) {
  const open = (seat) => viewer === null || seat === viewer;
  const isPublic = frame.verb === "take" || frame.verb === "discard";
  return {
    ...frame,
    holdings: frame.holdings.map((own, seat) => (open(seat) ? own : frame.covered[seat])),
    card: open(frame.seat) || isPublic ? frame.card : null,
    note: open(frame.seat) ? frame.note : "",
  };
}

/** Return the faults as the viewer knew them. Of another seat's fault it knows only the kind. */
export function visibleFaults(game, viewer) {
  return game.faults.map((fault) =>
    viewer === null || fault.seat === viewer ? fault : { seat: fault.seat, kind: fault.kind },
  );
}

/** Describe the table at one step, for `drawTable`. */
export function sceneOf(game, step, viewer) {
  const hand = game.hands[step.hand];
  const frame = visibleFrame(step.ending ? hand.ending : hand.frames[step.move], viewer);
  const last = step.hand === game.hands.length - 1;
  const shown = { ...game, faults: visibleFaults(game, viewer) };
  return {
    bots: game.bots,
    nearest: viewer ?? 0,
    dealer: hand.dealer,
    scores: step.ending
      ? hand.scores
      : (game.hands[step.hand - 1]?.scores ?? game.bots.map(() => 0)),
    holdings: frame.holdings,
    acting: step.ending ? frame.scorer : frame.seat,
    moved: frame.card,
    source: { draw: "stock", take: "pile" }[frame.verb],
    knock: frame.verb === "knock" && !frame.bigGin && (frame.card ?? "knock"),
    position: { ...frame, knock_limit: hand.knock_limit },
    banner: step.ending ? banner(shown, hand.ending, last) : null,
  };
}

/** Put a deal or a move in words. `frame` comes from `visibleFrame`. */
export function frameWords(game, hand, frame) {
  if (frame.verb) return [nameOf(game.bots[frame.seat]), " ", moveWords(frame)];
  const doubled = hand.multiplier > 1 && `: points count ${hand.multiplier}×`;
  return [nameOf(game.bots[hand.dealer]), " deals, and turns up ", cardName(frame.top), doubled];
}

export function captionOf(game, step, viewer) {
  const hand = game.hands[step.hand];
  if (step.ending) {
    const { holdings } = visibleFrame(hand.ending, viewer);
    return showdownWords(hand.ending, holdings, game.bots);
  }
  const frame = visibleFrame(hand.frames[step.move], viewer);
  return [frameWords(game, hand, frame), frame.note && [" ", html("q.note", frame.note)]];
}

// A replay in words. Every number comes from the engine.

import { cardName } from "./cards.js";
import { html, joined } from "./dom.js";
import { capital, words } from "./format.js";
import { nameOf } from "./links.js";

const TITLES = { wall: "The wall", stalled: "Stalled" };
// These stand in for a fault's message where only its kind may be shown.
const REASONS = {
  timeout: "ran out of time",
  illegal_move: "made an illegal move",
  error: "raised an error",
  crash: "crashed",
  disconnect: "lost its connection",
  protocol: "broke the protocol",
  no_start: "could not start",
};

/** Put a move in words. `card` is null where the reader may not see it. */
export function moveWords({ verb, card, bigGin }) {
  if (verb === "pass") return "passes";
  if (verb === "take") return ["takes ", cardName(card)];
  if (verb === "discard") return ["discards ", cardName(card)];
  if (verb === "draw") return card ? ["draws ", cardName(card)] : "draws from the stock";
  if (card) return ["knocks with ", cardName(card)];
  return bigGin ? "declares big gin" : "knocks";
}

export const endingTitle = (ending) => TITLES[ending.result] ?? capital(words(ending.result));

function endingWords(ending, bots) {
  const { scorer, difference, bonus, multiplier } = ending;
  if (scorer === null) return "Nobody scores.";
  const sum = bonus ? `${difference} + ${bonus} bonus` : `${difference}`;
  const working = multiplier > 1 ? `${bonus ? `(${sum})` : sum} × ${multiplier}` : bonus && sum;
  return [
    nameOf(bots[scorer]),
    ` scores ${ending.points[scorer]}`,
    working ? `: ${working}.` : ".",
  ];
}

export function showdownWords(ending, holdings, bots) {
  if (!ending.shown) return "The cards are thrown in.";
  const seats = holdings.map(({ deadwood, laid_off }, seat) => [
    nameOf(bots[seat]),
    seat === ending.knocker ? " knocked and" : "",
    laid_off.length ? [" lays off ", joined(laid_off.map(cardName), " "), " and"] : "",
    ` has ${deadwood} deadwood`,
  ]);
  return [joined(seats, "; "), "."];
}

export function faultWords({ seat, kind, message }, bots) {
  const name = nameOf(bots[seat]);
  if (!message && kind in REASONS) return [name, ` ${REASONS[kind]}.`];
  return [name, ` ${message || "forfeited"} `, html("span.tag.bad", words(kind))];
}

export function resultWords(game) {
  if (game.winner !== null) return [nameOf(game.bots[game.winner]), " wins"];
  return game.outcomes.includes("draw") ? "A draw" : "Nobody wins";
}

/** Build the notice in the middle of the table when a hand is over. `last` ends the game too. */
export function banner(game, ending, last) {
  const outcome =
    last && html("p", html("b", resultWords(game), game.winner !== null && " the game", "."));
  if (last && game.faults.length) {
    const reasons = game.faults.map((fault) => html("p", faultWords(fault, game.bots)));
    return html("div.banner.fault", html("h2", "Forfeit"), reasons, outcome);
  }
  return html(
    "div.banner",
    html("h2", endingTitle(ending)),
    html("p", endingWords(ending, game.bots)),
    outcome,
  );
}

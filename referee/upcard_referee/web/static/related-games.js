// Links from a replay to the rest of its series, and to the other legs on the same cards.

import { seatColour } from "./card-table.js";
import { html } from "./dom.js";
import { gameUrl, moveUrl, nameOf, query } from "./links.js";
import { has, loadGame } from "./source.js";

/** Load the game's other legs. A leg that cannot be loaded is left out. */
export async function loadOtherLegs(game) {
  const ids = game.legs.filter((id) => id !== game.id && has(id));
  const legs = await Promise.all(ids.map((id) => loadGame(id).catch(() => null)));
  return legs.filter(Boolean);
}

/** Return the first hand and move at which another leg differs from the game, or null. */
function firstDifference(game, legs) {
  const same = (a, b) => a?.seat === b?.seat && a?.verb === b?.verb && a?.card === b?.card;
  for (const [hand, { frames }] of game.hands.entries()) {
    const others = legs.map((leg) => leg.hands[hand]?.frames);
    if (others.includes(undefined)) return { hand, move: 0 };
    // The step after the last frame is the ending, which differs if another leg played on.
    for (let move = 1; move <= frames.length; move++) {
      if (others.some((other) => !same(frames[move], other[move]))) return { hand, move };
    }
  }
  return null;
}

/** Return the address of the same step in another leg, or of its nearest step if it is shorter. */
function sameStepUrl(leg, step, seat) {
  if (!step || !leg.hands.length) return gameUrl(leg.id) + query({ seat });
  const hand = Math.min(step.hand, leg.hands.length - 1);
  const { length } = leg.hands[hand].frames;
  const move = step.ending || hand < step.hand ? length : Math.min(step.move, length);
  return moveUrl(leg.id, hand + 1, move, seat);
}

function seriesResult({ bots, series_result: { wins, winner } }) {
  const score = wins.toSorted((a, b) => b - a).join("–");
  return winner === null ? `drawn ${score}` : [nameOf(bots[winner]), ` wins ${score}`];
}

/** One seat knows the games before this one and, at its end, whether another follows. */
function seriesLinks(game, seat, showResult) {
  const games = game.series_games;
  const over = seat ? games.indexOf(game.id) + showResult : games.length;
  const link = (id, at) => {
    const winner = at < over ? game.series_result.winners[at] : null;
    const attributes = {
      href: gameUrl(id) + query({ seat }),
      "aria-current": id === game.id && "page",
      title: winner !== null && `${game.bots[winner]} won`,
    };
    const dot = winner !== null && html("span.dot", seatColour(winner));
    return has(id) && html("a.button", attributes, at + 1, dot);
  };
  const decided = over === games.length;
  return html(
    "div.series",
    html("span.soft", `Series ${game.series}`, decided && ":"),
    decided && html("b", seriesResult(game)),
    games.slice(0, over + 1).map(link),
  );
}

function legLinks(game, legs, step, seat) {
  const many = game.bots.length > 2;
  const link = (leg) =>
    html(
      "a.button",
      { href: sameStepUrl(leg, step, seat) },
      many ? `Game ${leg.id}` : "Other leg ⇄",
    );
  const first = firstDifference(game, legs);
  const difference = first
    ? html(
        "a.button",
        {
          href: moveUrl(game.id, first.hand + 1, first.move, seat),
          title: `The legs first differ at move ${first.move} of hand ${first.hand + 1}`,
        },
        "First difference",
      )
    : step && html("span.soft", "No move differs");
  return html(
    "div",
    html("span.soft", many ? "Other legs" : "Same cards"),
    legs.map(link),
    difference,
  );
}

/** Build the links for one step. `seat` is the view, as it stands in the address. */
export function relatedLinks(game, legs, { step, seat, showResult }) {
  return [
    game.series_games.length > 0 && seriesLinks(game, seat, showResult),
    legs.length > 0 && legLinks(game, legs, step, seat),
  ];
}

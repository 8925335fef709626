// A short list of games, as the standings and the bots' pages show it.

import { html, joined } from "./dom.js";
import { words } from "./format.js";
import { endUrl, gameUrl, nameOf } from "./links.js";
import { has } from "./source.js";

/** Show each seat's name and score, with the winner in bold and a forfeit named. */
function seatsOf(game, measure) {
  return game.bots.map((name, seat) => {
    const fault = game.faults.find((each) => each.seat === seat);
    return html(
      `span.side${seat === game.winner ? ".won" : ""}`,
      html(
        "span",
        nameOf(name),
        game.versions[seat] > 1 && html("span.soft.small", ` v${game.versions[seat]}`),
      ),
      fault && html("span.tag.bad", { title: fault.message || null }, words(fault.kind)),
      html("span.points", game[measure][seat]),
    );
  });
}

/** List games. `measure` is the field that gives each seat's points: "scores" or "totals". */
export function gameRows(games, ifNone, { classes = "", measure = "scores" } = {}) {
  if (!games.length) return html("p.soft", ifNone);
  const url = (game) => (game.faults.length ? endUrl(game.id) : gameUrl(game.id));
  const row = (game) =>
    html(
      "a",
      { href: has(game.id) && url(game) },
      html("span.id", `#${game.id}`),
      " ",
      html("span.sides", joined(seatsOf(game, measure), " ")),
    );
  return html(
    `ol.games${classes}`,
    games.map((game) => html("li", row(game))),
  );
}

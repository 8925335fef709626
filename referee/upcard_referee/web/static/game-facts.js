// The panels beside a replay: how the totals add up, the faults and the seed.

import { seatColour } from "./card-table.js";
import { faultWords, resultWords } from "./commentary.js";
import { html, panel } from "./dom.js";
import { capital, signed, words } from "./format.js";
import { nameOf } from "./links.js";
import { seedLines } from "./standings.js";

const WITHHELD =
  "The position, and all that the bot wrote, such as its traceback and output, are private. " +
  "Its author and the organizer can see them.";

/** List the rows that add up to the totals, as `upcard log` prints them. */
function tallyRows({ tallies, scores }) {
  const bonuses = Object.keys(tallies[0])
    .filter((part) => part !== "score")
    .map((part) => [capital(words(part)), tallies.map((tally) => tally[part])]);
  const forfeited = ["Forfeited", tallies.map((tally, seat) => tally.score - scores[seat])];
  const changes = [...bonuses, forfeited]
    .filter(([, points]) => points.some(Boolean))
    .map(([label, points]) => [label, points.map((each) => (each ? signed(each) : ""))]);
  return [["Score", scores], ...changes];
}

export function resultPanel(game, chart) {
  const { totals, bots } = game;
  const row = ([label, values]) =>
    html(
      "tr",
      html("th", { scope: "row" }, label),
      values.map((value) => html("td", value)),
    );
  // Three or four names do not fit side by side, so they are listed above the table instead.
  const listed = bots.length > 2;
  const dot = (seat) => html("span.dot", seatColour(seat));
  const names = bots.map((name, seat) => html("li", dot(seat), nameOf(name)));
  const head = (name, seat) =>
    html(
      "th",
      { scope: "col", title: name, "aria-label": name, ...seatColour(seat) },
      listed ? dot(seat) : nameOf(name),
    );
  const sums = html(
    "table.tally",
    html("thead", html("tr", html("td"), bots.map(head))),
    html("tbody", tallyRows(game).map(row)),
    html("tfoot", row(["Total", totals])),
  );
  const title = html("span.result", resultWords(game), game.faults.length > 0 && " by forfeit");
  return panel(title, chart, listed && html("ul.seat-names", names), sums);
}

export function faultPanel(game) {
  const fault = (each) => [
    html("p.bad", faultWords(each, game.bots)),
    each.withheld && html("p.soft.small", WITHHELD),
    each.position && html("p.small", html("b", "Position: "), each.position),
    each.legal_moves && html("p.small", html("b", "Legal moves: "), each.legal_moves),
    // It starts closed, because it quotes the author's code and the page may be projected.
    each.detail &&
      html(
        "details",
        html("summary.small", "Traceback or last output"),
        html("pre", { tabindex: 0 }, each.detail),
      ),
  ];
  return (
    game.faults.length > 0 &&
    html("section.panel.faults", html("h2", "Forfeit"), game.faults.map(fault))
  );
}

export const seedPanel = (game) =>
  html("details.small", html("summary", "The seed of these deals"), seedLines(game.seed));

// The bracket of a knock-out, and the list of rounds that a Swiss tournament has too.

import { html, panel, refill } from "./dom.js";
import { plural } from "./format.js";
import { botLink } from "./links.js";
import { bracket, matchList } from "./matches.js";
import { load } from "./source.js";
import { notes, ranking } from "./standings.js";

function heading(title, summary) {
  const champion = summary.complete && summary.format === "knockout" && summary.rounds.at(-1).matches[0].winner;
  const state =
    champion
      ? [botLink(champion), " wins the final"]
      : `${summary.rounds.filter((round) => round.finished).length} of ${plural(summary.planned_rounds, "round")} played`;
  return html(
    "div.heading",
    html("div", html("h1", title), html("p.soft", state)),
    summary.complete && html("a.button", { href: "#/present" }, "Present"),
  );
}

const notBegun = () => panel(null, html("p.empty", "No round has begun yet."));

/** Build a live page whose content is `content(summary)`. */
function livePage(title, summary, content) {
  const element = html("div.stack");
  const refresh = (latest) =>
    refill(element, heading(title, latest), latest.rounds.length ? content(latest) : notBegun());
  refresh(summary);
  return { title, element, refresh };
}

export async function bracketPage({ summary }) {
  if (summary.format !== "knockout") throw new Error("Only a knock-out has a bracket.");
  const { names } = await load("rounds");
  return livePage("Bracket", summary, ({ rounds, rank_by: rankBy }) => {
    const matches = rounds.map((round) => round.matches);
    return html("section.panel.scroller.tall", { tabindex: 0 }, bracket(names, matches, rankBy));
  });
}

/** The table is the standings' own, so that the two pages never disagree on the order. */
function swissTable(summary) {
  const wanted = ({ title }) => title === "Match points" || title.endsWith("Elo");
  const columns = summary.columns.map((column) => ({ ...column, spare: 0 }));
  const ranked = ranking({ ...summary, columns }, wanted);
  return panel("Standings", ranked, html("div.footnotes", notes(summary)));
}

export function roundsPage({ summary }) {
  if (!summary.planned_rounds) throw new Error("This tournament is not played in rounds.");
  return livePage("Rounds", summary, (latest) => {
    const round = ({ name, finished, matches }) =>
      panel([name, !finished && " · in play"], matchList(matches, latest.rank_by));
    // While the tournament runs, the round in play comes first.
    const rounds = latest.complete ? latest.rounds : latest.rounds.toReversed();
    const list = html("div.stack", rounds.map(round));
    return latest.format === "swiss" ? html("div.columns.swiss", list, swissTable(latest)) : list;
  });
}

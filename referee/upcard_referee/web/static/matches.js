// Draw the matches of a tournament in rounds: one match, a round's list, or the whole bracket.

import { html } from "./dom.js";
import { count } from "./format.js";
import { gamesUrl, nameOf } from "./links.js";

const TIE_BREAKS = {
  "play-off": "after a play-off",
  points: "on points",
  seed: "as the higher seed",
};

/** Write 11.5 as "11½". */
const halves = (score) =>
  score % 1 ? `${score > 1 ? count(score - 0.5) : ""}½` : count(score);

/** Say how a level match was settled, or return nothing if it needed no tie-break. */
export function tieBreak(match, rankBy) {
  if (match.decided_by === "forfeit") return "both forfeited";
  if (match.finished && match.winner === null && match.bots.length) return "drawn";
  return rankBy === "points" && match.decided_by === "points" ? null : TIE_BREAKS[match.decided_by];
}

export const matchScores = (match, rankBy) =>
  rankBy === "points" ? match.points.map(count) : match.scores.map(halves);

/** Remove a match's result, for a presentation that has not revealed it yet. */
export function withoutResult({ bots, seeds, ...match }) {
  if (match.decided_by === "bye") return { bots, seeds, ...match };
  return { bots, seeds, scores: [], points: [], finished: false, winner: null };
}

/** Draw a match. A null among its bots is a place that an earlier match has yet to fill. */
function matchCard(match, rankBy) {
  const scores = matchScores(match, rankBy);
  const note = tieBreak(match, rankBy);
  const side = (bot, at) => {
    if (bot === null) return html("span.entrant.open", html("span.seeding"), "To be decided");
    const state = match.winner === null ? "" : match.winner === bot ? ".won" : ".lost";
    return html(
      `span.entrant${state}`,
      html("span.seeding", { title: "Seed" }, match.seeds[at]),
      html("span.entrant-name", nameOf(bot)),
      html("span.points", scores[at]),
    );
  };
  const [bot, opponent] = match.bots;
  return html(
    "a.match",
    { href: match.pairings?.length > 0 && gamesUrl({ bot, opponent }) },
    match.bots.map(side),
    match.bots.length < 2 &&
      html("span.entrant.open", html("span.seeding"), match.bots.length ? "Bye" : "Nobody"),
    note && html("small", note),
  );
}

export function matchList(matches, rankBy) {
  return html(
    "ol.matches",
    matches.map((match) => html("li", matchCard(match, rankBy))),
  );
}

/** Return the matches that follow a knock-out round, with the winners that are known so far. */
function nextRound(matches) {
  return Array.from({ length: matches.length / 2 }, (_, at) => {
    // A finished match with no winner sends nobody on.
    const feeders = matches.slice(2 * at, 2 * at + 2).filter((each) => each.winner || !each.finished);
    return withoutResult({
      bots: feeders.map(({ winner }) => winner),
      seeds: feeders.map(({ bots, seeds, winner }) => seeds[bots.indexOf(winner)]),
    });
  });
}

/** Draw a bracket. `rounds` has the matches of the rounds that have begun, and `names` has all. */
export function bracket(names, rounds, rankBy) {
  const all = [...rounds];
  while (all.length < names.length) all.push(nextRound(all.at(-1)));
  const column = (matches, round) => [
    html("h2", { "--column": round + 1 }, names[round]),
    matches.map((match, at) =>
      html(
        `div.bracket-slot${round > 0 ? ".fed" : ""}`,
        { "--column": round + 1, "--row": 2 + at * 2 ** round, "--span": 2 ** round },
        matchCard(match, rankBy),
      ),
    ),
  ];
  const sizes = { "--rounds": names.length, "--matches": all[0].length };
  return html("div.bracket", sizes, all.map(column));
}

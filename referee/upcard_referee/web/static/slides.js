// The slides of a presentation, in order. No slide shows a result that a later one reveals.
//
// A slide is `{title, content()}`, or `{title, game}` if it replays a game.

import { html } from "./dom.js";
import { count, percent, plural, signed } from "./format.js";
import { nameOf } from "./links.js";
import { bracket, matchList, matchScores, tieBreak, withoutResult } from "./matches.js";
import { has } from "./source.js";
import { ratingOf } from "./standings.js";

/** A bracket is drawn from its first round with at most this many matches, so that it fits. */
const MAX_BRACKET_MATCHES = 8;
const MAX_LISTED_MATCHES = 16;
const PLACES_COUNTED_DOWN = 8;

function openingSlide(summary) {
  const facts = [
    plural(summary.standings.length, "bot"),
    summary.planned_rounds > 0 && plural(summary.planned_rounds, "round"),
  ];
  const content = () =>
    html("div.headline", html("h1", summary.title), html("p", facts.filter(Boolean).join(" · ")));
  return { title: "", content };
}

/** Draw a round in which only the matches at the indexes in `revealed` show their results. */
function roundOverview(summary, names, round, revealed) {
  const played = summary.rounds.slice(0, round + 1).map(({ matches }) => matches);
  const matches = played[round].map((match, at) =>
    revealed.has(at) ? match : withoutResult(match),
  );
  if (summary.format === "knockout" && matches.length <= MAX_BRACKET_MATCHES) {
    const fitting = played.findIndex((each) => each.length <= MAX_BRACKET_MATCHES);
    const first = Math.max(fitting, Math.min(round, names.length - 3));
    return bracket(names.slice(first), played.with(round, matches).slice(first), summary.rank_by);
  }
  const contested = matches.filter((match) => match.bots.length > 1);
  const more = contested.length - MAX_LISTED_MATCHES;
  return html(
    "div.round",
    matchList(contested.slice(0, MAX_LISTED_MATCHES), summary.rank_by),
    more > 0 && html("p.soft", `And ${more} more.`),
  );
}

const wasTied = ({ decided_by: how }, summary) =>
  how === "seed" || (how === "points" && summary.rank_by !== "points");

/** No game decided such a match, so this takes the place of a replay. */
function tieSlide(title, match) {
  const { bots, seeds, points, winner } = match;
  const won = bots.indexOf(winner);
  const totals = `${count(points[won])}–${count(points[1 - won])}`;
  const how =
    match.decided_by === "points"
      ? ` goes through on points, ${totals}.`
      : ` goes through as the higher seed (${seeds[won]}), since the points are level too, ${totals}.`;
  const content = () =>
    html(
      "div.headline",
      html("p", nameOf(bots[0]), " against ", nameOf(bots[1])),
      html("h1", matchScores(match, "wins").join("–")),
      html("p", "The match is level after its play-offs."),
      html("p", html("b", nameOf(winner)), how),
    );
  return { title, content };
}

function roundSlides(summary, { names, deciding_games: decidingGames }, round) {
  const { name, matches } = summary.rounds[round];
  const overview = (indexes) => ({
    title: name,
    content: () => roundOverview(summary, names, round, new Set(indexes)),
  });
  const slides = [overview([])];
  const revealed = [];
  decidingGames[round].forEach((game, at) => {
    if (game !== null && has(game)) slides.push({ title: `${name} · the deciding game`, game });
    else if (wasTied(matches[at], summary)) slides.push(tieSlide(name, matches[at]));
    else return;
    revealed.push(at);
    slides.push(overview([...revealed]));
  });
  if (matches.some((match, at) => match.bots.length > 1 && !revealed.includes(at)))
    slides.push(overview([...matches.keys()]));
  return slides;
}

function championSlide({ rounds, rank_by: rankBy }) {
  const [final] = rounds.at(-1).matches;
  const won = final.bots.indexOf(final.winner);
  const scores = matchScores(final, rankBy);
  const how = ` ${scores[won]}–${scores[1 - won]} ${tieBreak(final, rankBy) ?? ""}`;
  const content = () =>
    html(
      "div.headline",
      html("p.crown", "Champion"),
      html("h1", final.winner === null ? "Nobody" : nameOf(final.winner)),
      final.winner === null || final.bots.length < 2
        ? html("p", "Forfeits left no final to decide.")
        : html("p", "beat ", nameOf(final.bots[1 - won]), how),
    );
  return { title: "", content };
}

/** Reveal the top places from the last to the first. Bots that share a rank appear together. */
function countdownSlides({ standings, house, rank_by: rankBy }) {
  const ranked = standings.filter((row) => row.games && !house.includes(row.bot));
  const rows = ranked.slice(0, PLACES_COUNTED_DOWN);
  const measure = (row) =>
    rankBy === "points"
      ? signed(row.margin, 1)
      : `${signed(ratingOf(row).elo)} ${rankBy === "skill" ? "skill Elo" : "Elo"}`;
  const line = (row, at, from) =>
    row.rank < from
      ? html("li.unrevealed", html("b", at + 1), html("span", "?"))
      : html(
          row.rank === from ? "li.latest" : "li",
          html("b", row.rank),
          html("span", nameOf(row.bot)),
          html("span.soft", `${percent(row.score)} won · ${measure(row)}`),
        );
  const ranks = [Infinity, ...new Set(rows.map((row) => row.rank).reverse())];
  return ranks.map((from) => ({
    title: "Final standings",
    content: () =>
      html(
        "ol.countdown",
        rows.map((row, at) => line(row, at, from)),
      ),
  }));
}

/** `rounds` is the answer of /api/rounds. */
export function slidesOf(summary, rounds) {
  return [
    openingSlide(summary),
    summary.rounds.map((_, round) => roundSlides(summary, rounds, round)),
    summary.format === "knockout" ? championSlide(summary) : countdownSlides(summary),
  ].flat(2);
}

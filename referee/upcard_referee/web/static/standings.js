// The front page: progress, the ranking with its error bars, and the latest games.

import { figures, html, joined, panel, refill, table } from "./dom.js";
import { capital, count, duration, plural, unitOf, words } from "./format.js";
import { gameRows } from "./game-rows.js";
import { botLink, gamesUrl, nameOf } from "./links.js";

const MAX_CLOSE_CALLS = 5;
const MAX_SEEDS = 3;
/** Neighbours this far apart in Elo are not drawn on one scale. The better wins 85% of games. */
const OUTLIER_GAP = 300;

/** Return the rating that a ranking goes by, with its error. */
export const ratingOf = (row) => ({
  elo: row.skill_elo ?? row.elo,
  error: row.skill_elo_error ?? row.elo_error,
});

/** Return a cell of `summary.columns`, with proper dashes and any error set small. */
export function cellText(column, at) {
  const [value, error] = column.cells[at].replace(/^-$/, "–").replace(/^-/, "−").split(" ± ");
  return [value, error && html("span.soft.small", ` ±${error}`)];
}

/** Explain a count of finished games that is ahead of the lists and tables. */
export const waitingNote = (summary) => summary.waiting && html("p.soft.small", summary.waiting);

/** Say why a list of games is empty. */
export const noGames = (summary) => summary.waiting || "No game is over yet.";

function heading(summary) {
  const { progress, rules, standings } = summary;
  const speed = progress.games_per_second;
  const unit = rules.best_of > 1 ? "Series" : "Games";
  const rate = (number) => (number < 10 ? number.toFixed(1) : count(number));
  const present = summary.complete &&
    summary.games > 0 && [" · ", html("a", { href: "#/present" }, "Present")];
  const form = [
    plural(standings.length, "bot"),
    { swiss: "Swiss", knockout: "knock-out" }[summary.format],
    `rules: ${summary.rules_name}`,
  ];
  return html(
    "div.heading",
    html("div", html("h1", summary.title), html("p.soft", form.filter(Boolean).join(" · "), present)),
    figures([
      [
        unit,
        [
          count(progress.done),
          !summary.complete && html("span.soft", ` / ${count(progress.planned)}`),
        ],
        summary.waiting_games > 0 && `${count(summary.waiting_games)} not yet shown`,
      ],
      ["Hands", count(summary.hands)],
      speed &&
        (speed < 1 ? [`${unit} a minute`, rate(60 * speed)] : [`${unit} a second`, rate(speed)]),
      speed && ["Time left", duration(Math.max(1, progress.seconds_left))],
    ]),
  );
}

/**
 * Choose the rows that set the scale of the interval bars. A few bots that win or lose nearly
 * everything would squeeze all the other bars into dots, so they run off the scale instead.
 */
function rowsInScale(ratings) {
  const groups = [];
  for (const rating of ratings.toSorted((a, b) => b.elo - a.elo)) {
    const above = groups.at(-1)?.at(-1);
    if (above && above.elo - rating.elo < OUTLIER_GAP) groups.at(-1).push(rating);
    else groups.push([rating]);
  }
  const largest = groups.reduce((best, group) => (group.length > best.length ? group : best), []);
  const main = largest.length > 1 ? largest : ratings;
  const errors = main.map(({ error }) => error).sort((a, b) => a - b);
  return main.filter(({ error }) => error <= 4 * errors[errors.length >> 1]);
}

/** Return a function that draws a rating and its interval, on a scale that all rows share. */
function intervals(ratings) {
  const inScale = rowsInScale(ratings);
  const low = Math.min(...inScale.map(({ elo, error }) => elo - error)) - 1;
  const high = Math.max(...inScale.map(({ elo, error }) => elo + error)) + 1;
  const share = (elo) => (elo - low) / (high - low);
  const at = (elo) => `${100 * Math.max(0, Math.min(1, share(elo)))}%`;
  return ({ elo, error }) =>
    html(
      `div.interval${elo < low ? ".below" : elo > high ? ".above" : ""}`,
      {
        "--zero": `${100 * share(0)}%`,
        "--low": at(elo - error),
        "--elo": at(elo),
        "--high": at(elo + error),
        "aria-hidden": "true",
      },
      html("i"),
    );
}

function rankCell(row, house) {
  return [
    row.games && !house ? row.rank : "–",
    row.too_close_to_next &&
      html("span.close", { title: "Not yet told apart from the next bot" }, "≈"),
  ];
}

function nameCell(row, house) {
  return html(
    "div.who",
    botLink(row.bot),
    house && [" ", html("span.tag", { title: "A benchmark, which takes no rank" }, "house")],
    row.version > 1 && [" ", html("span.soft.small", `v${row.version}`)],
  );
}

/** Build the ranking, with those of `summary.columns` that `wanted` accepts. */
export function ranking(summary, wanted = () => true) {
  const rows = summary.standings;
  const bar = intervals(rows.filter((row) => row.games).map(ratingOf));
  const interval = (row) => row.games > 0 && bar(ratingOf(row));
  function columnsOf(column) {
    const { title, spare, decides } = column;
    const kind = `.number${decides ? ".key" : ""}${spare ? `.optional-${spare}` : ""}`;
    const text = (_, at) => cellText(column, at);
    if (title === "Forfeits") {
      const href = (row) => gamesUrl({ bot: row.bot, result: "forfeit" });
      const link = (row, at) => row.forfeits > 0 && html("a.bad", { href: href(row) }, text(row, at));
      return [[title, kind, link]];
    }
    if (!title.endsWith("Elo")) return [[title, kind, text]];
    return [
      [title, `${kind}.elo`, (row, at) => [text(row, at), html("div.inline-bar", interval(row))]],
      ["95% interval", ".bar.optional-2", interval],
    ];
  }
  const columns = [
    ["#", ".rank", (row) => rankCell(row, summary.house.includes(row.bot))],
    ["Bot", ".names", (row) => nameCell(row, summary.house.includes(row.bot))],
    ...summary.columns.filter(wanted).flatMap(columnsOf),
  ];
  return html("div.fitted", table(`.standings${rows.length <= 10 ? ".few" : ""}`, columns, rows));
}

export const notes = (summary) => summary.notes.map((note) => html("p", note));

function footnotes(summary) {
  const rows = summary.standings;
  const units = plural(2, unitOf(summary.rules)).slice(2);
  const close = rows.flatMap((row, at) => (row.too_close_to_next ? [[row, rows[at + 1]]] : []));
  const anew = summary.rounds?.length ? "a new tournament with " : ""; // Rounds cannot be extended.
  const outlook = ([row, next]) => [
    nameOf(row.bot),
    " and ",
    nameOf(next.bot),
    row.games_to_separate
      ? `: ${anew}about ${count(row.games_to_separate)} more ${units} a pairing may settle it.`
      : ": they are about level.",
  ];
  return html(
    "div.footnotes",
    notes(summary),
    close.length > 0 &&
      html("p", html("b", "≈"), ` The ${units} so far cannot tell these neighbours apart.`),
    html(
      "ul",
      close.slice(0, MAX_CLOSE_CALLS).map((pair) => html("li", outlook(pair))),
      close.length > MAX_CLOSE_CALLS && html("li", `And ${close.length - MAX_CLOSE_CALLS} more.`),
    ),
  );
}

export function seedLines({ hash, seed }) {
  return html(
    "dl.seed",
    html("dt", "Seed's hash"),
    html("dd", html("code", hash)),
    html("dt", "Seed"),
    html(
      "dd",
      seed ? html("code", seed) : html("span.soft.small", "Secret until its games are over."),
    ),
  );
}

function conditions({ rules, seeds, sandbox }) {
  const shown = (value) => ({ true: "yes", false: "no" })[value] ?? value;
  const settings = Object.entries({ ...rules, sandbox }).map(([key, value]) =>
    html("span.setting", html("span.soft", capital(words(key))), ` ${shown(value)}`),
  );
  const many = html(
    "p.soft.small",
    `The deals come from ${count(seeds.length)} seeds. Each game's page shows its own.`,
  );
  return panel(
    "Rules and deals",
    html("p.small", joined(settings, " ")),
    seeds.length > MAX_SEEDS ? many : seeds.map(seedLines),
  );
}

function content(summary) {
  const { progress, standings, latest_faults: faults } = summary;
  const allFaults = html(
    "p.small",
    html("a", { href: gamesUrl({ faults: 1 }) }, "All games with a fault"),
  );
  const ranked = standings.length
    ? [ranking(summary), footnotes(summary)]
    : html("p.empty", "No bot has entered yet.");
  return [
    heading(summary),
    !summary.complete &&
      html("progress", {
        max: progress.planned,
        value: progress.done,
        "aria-label": "Games played",
      }),
    html(
      "div.columns.roomy",
      html("div.stack", panel(null, ranked), conditions(summary)),
      html(
        "div.stack",
        panel(
          "Latest games",
          gameRows(summary.latest.slice(0, faults.length ? 5 : 8), noGames(summary)),
        ),
        faults.length > 0 && panel("Latest faults", gameRows(faults.slice(0, 3)), allFaults),
      ),
    ),
  ];
}

export function standingsPage({ summary }) {
  const element = html("div.stack", content(summary));
  return { title: "Standings", element, refresh: (latest) => refill(element, content(latest)) };
}

// A bot's page: its standing, how it plays, whom it beats, and where it went wrong.

import { analysisSlot } from "./analysis.js";
import { heatOf, own, recordText } from "./crosstable.js";
import { figures, html, joined, panel, refill, table } from "./dom.js";
import { count, duration, percent, plural, signed, words } from "./format.js";
import { gameRows } from "./game-rows.js";
import { botLink, botUrl, gamesUrl, nameOf } from "./links.js";
import { load, loadCrosstable } from "./source.js";
import { cellText } from "./standings.js";

const MEASURES = ["Margin", "Score", "Skill", "Skill Elo", "Elo"];

const versionOf = (bot) => !bot.current && bot.version;

function heading(bot, row, summary) {
  const uncounted = bot.versions.find((each) => each.version === bot.version).games - bot.games;
  const state = [
    bot.versions.length > 1 && `Version ${bot.version}`,
    !bot.current && "No longer in play",
    row?.provisional && `Provisional, with ${count(row.games_left)} left`,
    html(
      "a",
      { href: gamesUrl({ bot: bot.bot, version: versionOf(bot) }) },
      plural(bot.games, "game"),
    ),
    uncounted > 0 &&
      html(
        "a",
        { href: gamesUrl({ bot: bot.bot, all: 1 }) },
        `${count(uncounted)} more against versions no longer in play`,
      ),
  ];
  const entrants = summary.standings.length - summary.house.length;
  const measures = summary.columns.filter(({ title }) => MEASURES.includes(title));
  const standing =
    row?.games > 0 &&
    figures([
      summary.house.includes(row.bot)
        ? ["Rank", "House bot"]
        : ["Rank", [row.rank, html("span.soft", ` / ${entrants}`)]],
      ...measures.map((column) => [column.title, cellText(column, summary.standings.indexOf(row))]),
      [
        `${summary.best_of > 1 ? "Series won" : "Won"}–lost${row.draws ? "–drawn" : ""}`,
        recordText(row),
      ],
    ]);
  return html(
    "div.heading",
    html("div", html("h1", nameOf(bot.bot)), html("p.soft", joined(state.filter(Boolean), " · "))),
    standing,
  );
}

function playStatistics(bot) {
  const rate = (label, part) => [label, percent(part, bot.hands), plural(part, "hand")];
  const time = (seconds) => (bot.thinking ? duration(seconds) : "–");
  return panel(
    null,
    figures([
      rate("Hands won", bot.hands_won),
      rate("Knock rate", bot.knocks),
      rate("Gin rate", bot.gins),
      rate("Undercut rate", bot.undercuts),
      ["Mean thinking", time(bot.thinking / bot.answers), "a decision"],
      ["Worst thinking", time(bot.longest_wait), "on the move clock"],
    ]),
    html(
      "p.soft.small",
      `Rates are of its ${plural(bot.hands, "hand")}. Knocks include gins, and undercuts are those that it won.`,
    ),
  );
}

function opponents(bot, summary) {
  const heat = heatOf(summary);
  const met = summary.standings
    .map((row) => ({ name: row.bot, ...own(own(summary.crosstable, bot.bot) ?? {}, row.bot) }))
    .filter((cell) => cell.games);
  const balance = (cell) =>
    html(`div.balance.${heat(cell) < 0 ? "behind" : "ahead"}`, {
      "--size": `${50 * Math.abs(heat(cell))}%`,
    });
  const columns = [
    ["Opponent", ".names", (cell) => html("div", botLink(cell.name))],
    [
      "Won–lost",
      ".number",
      (cell) =>
        html("a", { href: gamesUrl({ bot: bot.bot, opponent: cell.name }) }, recordText(cell)),
    ],
    ["Score", ".number", (cell) => percent(cell.score)],
    ["Margin", ".number.optional-2", (cell) => signed(cell.margin, 1)],
    ["", ".bar.optional-1", balance],
  ];
  return met.length > 0 && panel(null, html("div.fitted", table("", columns, met)));
}

function faults(bot) {
  const kinds = Object.entries(bot.faults).map(([kind, games]) =>
    html("span.tag.bad", `${words(kind)} × ${count(games)}`),
  );
  if (!kinds.length) return panel("Faults", html("p.soft", "None."));
  const all = html(
    "a",
    { href: gamesUrl({ bot: bot.bot, version: versionOf(bot), result: "forfeit" }) },
    "All its forfeits",
  );
  return panel(
    "Faults",
    html("p.kinds", joined(kinds, " ")),
    gameRows(bot.first_faults),
    html("p.small", all),
  );
}

function versions(bot) {
  const link = (each) => [
    html(
      "a",
      {
        href: botUrl(bot.bot, versionOf(each)),
        "aria-current": each.version === bot.version && "page",
      },
      `Version ${each.version}`,
    ),
    each.current && [" ", html("span.tag", "in play")],
  ];
  const columns = [
    ["Versions", "", link],
    ["All games", ".number", (each) => count(each.games)],
    ["Won", ".number", (each) => percent(each.wins, each.games)],
    ["Gin rate", ".number", (each) => percent(each.gins, each.hands)],
  ];
  return bot.versions.length > 1 && panel(null, table(".versions", columns, bot.versions));
}

export async function botPage({ parts, params, summary }) {
  const name = decodeURIComponent(parts[1]);
  const [facts, analysis] = [html("div.stack"), analysisSlot()];
  async function refresh(latest) {
    const [bot, crosstable] = await Promise.all([
      load("bot", { name, version: params.get("version"), counted: 1 }),
      loadCrosstable(latest, name),
    ]);
    const row = bot.current ? latest.standings.find((each) => each.bot === bot.bot) : null;
    const losses = panel(
      "Worst losses, by totals with bonuses",
      gameRows(bot.worst_losses, "None.", { measure: "totals" }),
    );
    const met = row && opponents(bot, { ...latest, crosstable });
    const troubles = bot.first_faults.length ? [faults(bot), losses] : [losses, faults(bot)];
    refill(
      facts,
      heading(bot, row, latest),
      html(
        "div.columns",
        html("div.stack", playStatistics(bot), versions(bot), met),
        html("div.stack", troubles),
      ),
    );
    analysis.update(bot, latest);
  }
  await refresh(summary);
  return { title: name, element: html("div.stack", facts, analysis.element), refresh };
}

// Why a bot wins and loses: its luck, where its points went, and what its decisions cost.

import { cardName } from "./cards.js";
import { figures, fill, html, joined, panel } from "./dom.js";
import { capital, count, percent, plural, signed, skillPercent } from "./format.js";
import { moveUrl } from "./links.js";
import { has, load, report } from "./source.js";

/** Draw a bar from `from` to `to`, on a track that runs from `least` to `most`. */
function bar(classes, from, to, [least, most]) {
  const at = (value) => (100 * (value - least)) / (most - least);
  return html(`i${classes}`, {
    "--from": `${at(Math.min(from, to))}%`,
    "--size": `${Math.abs(at(to) - at(from))}%`,
  });
}

function chartRow(label, remark, bars, value) {
  return html(
    "li",
    html("span.label", label, html("small.soft", remark)),
    html("span.track", { "aria-hidden": "true" }, bars),
    html("span.value", value),
  );
}

function luck(data) {
  const games = plural(data.games, data.best_of > 1 ? "series" : "game");
  return figures([
    ["Score", percent(data.score), `in ${games}`],
    ["Luck", `${signed(100 * data.luck, 1)}%`, "from the cards"],
    ["With even cards", skillPercent(data.skill_score), `± ${percent(data.skill_error)}`],
  ]);
}

function points(data) {
  const most = Math.max(1, ...data.points.flatMap((row) => [row.won, row.lost]));
  const scale = [-most, most];
  const rows = data.points.map((row) =>
    chartRow(
      `${capital(row.ending)}s`,
      `${signed(-row.lost, 1)} in ${plural(row.hands_lost, "hand")}, ${signed(row.won, 1)} in ${count(row.hands_won)}`,
      [bar(".bad", -row.lost, 0, scale), bar(".good", 0, row.won, scale), bar(".zero", 0, 0, scale)],
      signed(row.won - row.lost, 1),
    ),
  );
  return html("div", html("h3", "Points a game, by how the hand ended"), html("ul.bar-rows", rows));
}

function leaks(data) {
  const ends = data.leaks.flatMap(({ cost, error }) => [cost - error, cost + error]);
  const scale = [Math.min(0, ...ends), Math.max(0.05, ...ends)];
  const rows = data.leaks.map(({ decision, cost, error, decisions, differed, mostly }) =>
    chartRow(
      `${capital(decision)}s`,
      mostly ? `${percent(differed, decisions)} differ; mostly it ${mostly}` : "None differ",
      [
        bar(cost > 0 ? ".bad" : ".good", 0, cost, scale),
        error > 0 && bar(".error", cost - error, cost + error, scale),
        bar(".zero", 0, 0, scale),
      ],
      [`${signed(100 * cost, 1).replace("+", "")}%`, error > 0 && html("small.soft", `± ${percent(error)}`)],
    ),
  );
  return html(
    "div",
    html("h3", `Score lost by not choosing as ${data.reference} would`),
    html("ul.bar-rows", rows),
  );
}

function position(each, data, commands) {
  const cards = (names) => joined(names.map(cardName), " ");
  const choice = (spelled) => {
    const [verb, card = verb === "take" && each.top_discard] = spelled.split(" ");
    return html("b", verb, card && [" ", cardName(card)]);
  };
  const place = `Game ${each.game}, hand ${each.hand}, move ${each.move}`;
  const href = moveUrl(each.game, each.hand, each.move - 1, each.seat + 1);
  const held = [...each.melds.map((meld) => html("span.meld", cards(meld))), ...each.loose.map(cardName)];
  return html(
    "li",
    html("p.cards-held", joined(held, " ")),
    html(
      "p",
      ["Played ", choice(each.played), `; ${data.reference} would `, choice(each.better)],
      ` (+${Math.round(100 * each.cost)}% chance to win).`,
    ),
    html(
      "p.small.soft",
      has(each.game) ? html("a", { href }, place) : place,
      `, with ${each.stock_size} in the stock`,
    ),
    commands &&
      html("code", `upcard debug FILE ${each.game} BOT --seat ${each.seat} --at ${each.hand}:${each.move}`),
  );
}

const TITLE = "Why it wins and loses";

/** Show the data of `upcard analyze --json`. `commands` adds each position's `debug` command. */
export function analysisSection(data, { commands = true } = {}) {
  if (!data?.games) return null;
  return panel(
    TITLE,
    html(
      "div.analysis",
      luck(data),
      html("div.charts", leaks(data), points(data)),
      data.positions.length > 0 &&
        html(
          "div",
          html("h3", "Positions to learn from"),
          html(
            "ul.positions",
            data.positions.map((each) => position(each, data, commands)),
          ),
        ),
      html(
        "p.soft.small",
        `Points and decisions are from ${plural(data.analyzed_games, "game")}. Costs are a model’s estimates, with 95% errors for the sample of games.`,
        commands &&
          data.positions.length > 0 &&
          " In the commands, FILE is the tournament’s file and BOT is the bot’s code.",
      ),
    ),
  );
}

/** Return an element that fills itself in, since a server takes some seconds over an analysis. */
export function loadedAnalysis(bot, summary) {
  if (summary.players !== 2 || !bot.games) return null;
  if (report) return analysisSection(bot.analysis);
  const element = html("div", panel(TITLE, html("p.soft", "Looking through its games…")));
  load("analysis", { name: bot.bot, version: bot.version }).then(
    (data) => fill(element, analysisSection(data)),
    (error) => fill(element, panel(TITLE, html("p.soft", error.message))),
  );
  return element;
}

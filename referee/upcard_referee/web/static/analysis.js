// Why a bot wins and loses: its luck, where its points went, and what its decisions cost.

import { cardName } from "./cards.js";
import { html, joined, panel, refill } from "./dom.js";
import { capital, count, percent, plural, signed } from "./format.js";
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

/** A page has one score, in its heading, so this says only how far the cards moved it. */
function luck(data) {
  const games = plural(data.games, data.best_of > 1 ? "series" : "game");
  return html("p", `In ${games}, the cards moved its score by ${signed(100 * data.luck, 1)}%.`);
}

function forfeits(number, games) {
  const text = `It forfeited ${count(number)} of ${games}. Fix that first.`;
  return number > 0 && html("p.bad.forfeits", html("b", text));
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
      `, with ${each.stock_size} in the stock and the score at ${each.scores.join("–")}`,
    ),
    commands &&
      html("code", `upcard debug FILE ${each.game} BOT --seat ${each.seat} --at ${each.hand}:${each.move}`),
  );
}

const TITLE = "Why it wins and loses";
const WITHOUT_LUCK = "This report leaves out the analysis. It comes with: upcard report --luck";
const RETIRED = "A report analyzes only the versions that are in play.";

/**
 * Show the data of `upcard analyze --json`. `commands` adds each position's `debug` command, and
 * `lead` takes the place of the opening lines on forfeits and luck.
 */
export function analysisSection(data, { commands = true, lead = null } = {}) {
  if (!data?.games) return null;
  return panel(
    TITLE,
    html(
      "div.analysis",
      lead ?? [forfeits(data.forfeits, plural(data.analyzed_games, "game")), luck(data)],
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

/** Return the analysis on a bot's page. It fills itself in, since a server takes some seconds. */
export function analysisSlot() {
  const element = html("div.slot");
  let [asked, data, status, bot, summary] = [null, null, null, null, null];

  function draw() {
    // The forfeits are counted over all its games, as everything above the analysis is.
    const forfeited = Object.values(bot.faults).reduce((sum, each) => sum + each, 0);
    const first = forfeits(forfeited, `the ${plural(bot.games - bot.wins, "game")} that it did not win`);
    const lead = [first, data?.games > 0 && summary.rank_by !== "skill" && luck(data)];
    refill(element, analysisSection(data, { lead }) ?? panel(TITLE, first, status?.cloneNode(true)));
  }

  function ask() {
    // An analysis is costly, so it follows a run only when the games have doubled, and at the end.
    const stage = summary.complete ? bot.games : 2 ** Math.floor(Math.log2(bot.games));
    if (stage === asked) return;
    [asked, status] = [stage, html("p.soft.working", { role: "status" }, "Looking through its games…")];
    load("analysis", { name: bot.bot, version: bot.version })
      .then(
        (answer) => ([data, status] = [answer, null]),
        (error) => (status = html("p.soft", error.message)),
      )
      .then(draw);
  }

  function update(...latest) {
    [bot, summary] = latest;
    if (summary.players !== 2 || !bot.games) return;
    if (report) [data, status] = [bot.analysis, html("p.soft", bot.current ? WITHOUT_LUCK : RETIRED)];
    else ask();
    draw();
  }
  return { element, update };
}

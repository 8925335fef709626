// A student's offline page from `upcard grade`: their results, their faults and a few replays.

import "./scheme.js";
import { analysisSection } from "./analysis.js";
import { figures, fill, html, joined, panel } from "./dom.js";
import { capital, count, percent, plural, skillPercent, unitOf, words } from "./format.js";
import { gameRows } from "./game-rows.js";
import { endUrl, nameOf } from "./links.js";
import { replayPage } from "./replay.js";
import { has, report } from "./source.js";

const main = document.querySelector("main");
let shown = null;
let leaving = new AbortController();

function heading() {
  const facts = [
    report.id && report.id !== report.name && ["Id ", nameOf(report.id)],
    report.file && ["Bot: ", html("code", report.file)],
    report.late && html("span.tag.bad", "late"),
  ];
  return html(
    "div",
    html("h1", nameOf(report.name)),
    html("p.soft", joined(facts.filter(Boolean), " · ")),
  );
}

function resultPanel([benchmark, result]) {
  const error = (value) => `± ${(100 * value).toFixed(1)}%`;
  return panel(
    ["Against ", nameOf(benchmark)],
    figures([
      ["Score", percent(result.score), error(result.score_error)],
      ["With even cards", skillPercent(result.skill_score), error(result.skill_error)],
      ["Won", count(result.wins), `of ${plural(result.games, unitOf(report.summary.rules))}`],
      result.forfeits > 0 && ["Forfeited", html("span.bad", count(result.forfeits))],
    ]),
  );
}

function markPanel() {
  const line = ([benchmark, marks]) => {
    const pairs = marks.map(([score, points]) => `${points} at ${percent(score)}`);
    return marks.length > 0 && html("li.small", "Against ", nameOf(benchmark), `: ${pairs.join(", ")}`);
  };
  return panel(
    "Mark",
    figures([["Points", `${report.mark} of ${report.full_marks}`, `± ${report.mark_error.toFixed(1)}`]]),
    html("p.soft.small", "Points follow the score with even cards, in straight lines between these:"),
    html("ul.soft", Object.entries(report.marks).map(line)),
  );
}

function explanation() {
  return html(
    "p.soft.small",
    "Everyone in the class played the same deals from the same seats. The score is the share of " +
      "games won. The score with even cards subtracts the luck of the cards that came, so it is " +
      "the better measure of the bot. Each ± is a 95% margin of error.",
  );
}

function faultPanel(fault, kindOfGame) {
  const games = plural(fault.games, kindOfGame);
  return panel(
    `${capital(words(fault.kind))}: ${games} forfeited`,
    fault.message && html("p.bad", `Your bot ${fault.message}`),
    fault.position && html("p.small", html("b", "Position: "), fault.position),
    fault.legal_moves && html("p.small", html("b", "Legal moves: "), fault.legal_moves),
    fault.detail && html("pre", { tabindex: 0 }, fault.detail),
    has(fault.game) && html("p", html("a", { href: endUrl(fault.game) }, "Replay the first one")),
  );
}

function problemPanel() {
  if (report.status === "missing") {
    const advice = "If you handed one in, tell your teacher: its name may not have matched yours.";
    return panel("Not graded", html("p", `No submission was found under your name. ${advice}`));
  }
  const trial = html("code", "upcard grade BOT --mine --config FILE");
  return panel(
    "Not graded",
    html("p.bad", report.reason),
    report.faults.map((fault) => fault.detail && html("pre", { tabindex: 0 }, fault.detail)),
    html("p", "Before you hand in again, try your bot with ", trial, "."),
  );
}

/** What an appeal needs: exactly what played, and under which conditions. */
function conditionsPanel() {
  const { rules, games, move_time, game_time, start_time, sandbox, memory } = report.conditions;
  const facts = [
    report.digest && ["Digest of your code", html("code", report.digest)],
    ["Upcard", report.version],
    ["Rules", rules],
    ["Against each benchmark", plural(games, unitOf(report.summary.rules))],
    ["Time for a move", `${move_time} s`],
    game_time && ["Time for a game", `${game_time} s`],
    ["Time to start", `${start_time} s`],
    ["Sandbox", sandbox ? `${count(memory)} MiB, no network` : "none"],
  ];
  const item = ([label, value]) => html("li.small", html("span.soft", `${label}: `), value);
  return panel("How it was graded", html("ul", facts.filter(Boolean).map(item)));
}

function results() {
  const practice =
    "The graded deals stay secret, so everything below comes from other games, which do not count.";
  return [
    report.reason && panel(null, html("p.bad", report.reason)),
    report.mark !== null && markPanel(),
    Object.entries(report.results).map(resultPanel),
    explanation(),
    report.graded_faults.map((fault) => faultPanel(fault, "graded game")),
    (report.analysis || report.faults.length > 0) &&
      html("div", html("h2", "Practice games"), html("p.soft.small", practice)),
    report.faults.map((fault) => faultPanel(fault, "practice game")),
    // A student has no tournament file, so the `upcard debug` commands are of no use to them.
    analysisSection(report.analysis, { commands: false }),
  ];
}

function overviewPage() {
  const played = Object.keys(report.results).length > 0;
  const leftOut = report.left_out.map((name) => html("li.small", name));
  const side = html(
    "div.stack",
    report.analysis && panel("Replays of practice games", gameRows(report.rows, "None.")),
    leftOut.length > 0 && panel("Not part of the bot", html("ul", leftOut)),
    conditionsPanel(),
  );
  const body = html("div.stack", played ? results() : problemPanel());
  return { element: html("div.stack", heading(), html("div.columns", body, side)) };
}

async function navigate() {
  const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
  const [parts, params] = [path.split("/"), new URLSearchParams(search)];
  try {
    if (await shown?.follow?.(parts, params)) return;
    leaving.abort();
    const { signal } = (leaving = new AbortController());
    const page =
      parts[0] === "games"
        ? await replayPage({ parts, params, summary: report.summary, signal })
        : overviewPage();
    if (signal.aborted) return;
    fill(main, (shown = page).element);
    await page.follow?.(parts, params);
  } catch (error) {
    leaving.abort();
    shown = null;
    fill(main, panel("Nothing to show", html("p", { role: "alert" }, error.message)));
  }
  scrollTo(0, 0);
}

fill(document.querySelector(".top nav"), html("a", { href: "#/" }, "Your results"));
document.title = `${report.name} · Upcard`;
addEventListener("hashchange", navigate);
await navigate();

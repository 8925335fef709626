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
  const error = (value) => `± ${(100 * value).toFixed(1)} points`;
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

function explanation() {
  return html(
    "p.soft.small",
    "Everyone in the class played the same deals from the same seats. The score is the share of " +
      "games won. The score with even cards subtracts the luck of the cards that came, so it is " +
      "the better measure of the bot. Each ± is a 95% margin of error.",
  );
}

function faultPanel(fault) {
  const started = report.status === "ok";
  return panel(
    started ? `${capital(words(fault.kind))}: ${plural(fault.games, "game")} forfeited` : "Output",
    started && html("p.bad", `Your bot ${fault.message}`),
    fault.position && html("p.small", html("b", "Position: "), fault.position),
    fault.legal_moves && html("p.small", html("b", "Legal moves: "), fault.legal_moves),
    fault.detail && html("pre", { tabindex: 0 }, fault.detail),
    has(fault.game) && html("p", html("a", { href: endUrl(fault.game) }, "Replay the first one")),
  );
}

function problemPanel() {
  if (report.status === "missing") return panel("Not graded", html("p", "Nothing was handed in."));
  const advice = ["Before you hand in again, try your bot with ", html("code", "upcard check"), "."];
  return panel("Not graded", html("p.bad", report.reason), html("p", advice));
}

function overviewPage() {
  const graded = report.status === "ok";
  const leftOut = report.left_out.map((name) => html("li.small", name));
  const results = html(
    "div.stack",
    graded ? [Object.entries(report.results).map(resultPanel), explanation()] : problemPanel(),
    report.faults.filter((fault) => graded || fault.detail).map(faultPanel),
    // A student has no tournament file, so the `upcard debug` commands are of no use to them.
    analysisSection(report.analysis, { commands: false }),
  );
  const side = html(
    "div.stack",
    graded && panel("Replays", gameRows(report.rows, "None.")),
    leftOut.length > 0 && panel("Not part of the bot", html("ul", leftOut)),
  );
  return { element: html("div.stack", heading(), html("div.columns", results, side)) };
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

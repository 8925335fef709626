// Shows the page that the address names, and keeps it up to date.
//
// A page is a function of `{parts, params, summary, signal}` that returns a title and an element.
// A live page also returns `refresh(summary)`. A page with several addresses also returns
// `follow(parts, params)`, which shows another of them in place and returns whether it could.

import "./scheme.js";
import { botPage } from "./bot.js";
import { crosstablePage } from "./crosstable.js";
import { fill, html, panel } from "./dom.js";
import { fitColumns } from "./fit-columns.js";
import { gamesPage } from "./games.js";
import { query } from "./links.js";
import { playPage } from "./play.js";
import { presentationPage } from "./presentation.js";
import { replayPage } from "./replay.js";
import { bracketPage, roundsPage } from "./rounds.js";
import { leaveEntry, restoreScroll } from "./scrolling.js";
import { load, report, subscribe } from "./source.js";
import { standingsPage } from "./standings.js";

const main = document.querySelector("main");
const status = document.getElementById("status");
let summary = null;
let shown = null;
let leaving = new AbortController();

function pageFor([section, item]) {
  if (!section) return standingsPage;
  if (section === "bracket") return bracketPage;
  if (section === "rounds") return roundsPage;
  if (section === "present") return presentationPage;
  if (section === "play") return playPage;
  if (section === "crosstable") return crosstablePage;
  if (section === "games") return item ? replayPage : gamesPage;
  if (section === "bots" && item) return botPage;
  throw new Error("There is no such page.");
}

function problemPage(error) {
  const message = error instanceof URIError ? "There is no such page." : error.message;
  const back = html("p", html("a", { href: "#/" }, "Back to the standings"));
  const element = html(
    "div.stack",
    html("h1", "Nothing to show"),
    panel(null, html("p", { role: "alert" }, message), back),
  );
  return { title: "Nothing to show", element, refresh: () => navigate({ stay: true }) };
}

/** Let the page that is shown go to a new address. If it refuses, a new page gives the reason. */
async function followInPlace(parts, params) {
  try {
    return await shown?.follow?.(parts, params);
  } catch {
    return false;
  }
}

function address() {
  const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
  return { parts: path.split("/"), params: new URLSearchParams(search) };
}

/** `stay` keeps the scroll position and the focus. `anew` builds even the shown page again. */
async function navigate({ stay, anew }) {
  const { parts, params } = address();
  leaveEntry();
  if (!anew && (await followInPlace(parts, params))) return restoreScroll();
  leaving.abort();
  shown = null;
  const { signal } = (leaving = new AbortController());
  let page;
  main.ariaBusy = true;
  try {
    summary ??= await load("summary");
    page = await pageFor(parts)({ parts, params, summary, signal });
    if (signal.aborted) return;
    fill(main, page.element);
    await page.follow?.(parts, params);
  } catch (error) {
    if (signal.aborted) return;
    leaving.abort();
    page = problemPage(error);
    fill(main, page.element);
  }
  shown = page;
  main.ariaBusy = null;
  fitColumns();
  document.title = [page.title, summary?.title, "Upcard"].filter(Boolean).join(" · ");
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.hash === `#/${parts[0]}` ? "page" : null;
  }
  if (!restoreScroll() && !stay) scrollTo(0, 0);
  if (!stay) main.focus({ preventScroll: true });
}

function showStatus(text, kind = "") {
  status.className = `status ${kind}`;
  if (status.textContent !== text) status.textContent = text;
}

function showState() {
  document.querySelector('.top [href="#/bracket"]').hidden = summary.format !== "knockout";
  document.querySelector('.top [href="#/rounds"]').hidden = !summary.planned_rounds;
  if (summary.running) showStatus("Live", "live");
  else if (!summary.planned_games) showStatus("");
  else showStatus(summary.complete ? "Finished" : "Unfinished");
}

/**
 * Put bots' new names into the address, and return whether any name has changed. The server knows
 * no old names, since they would tell who is behind an alias.
 */
function followNewNames(before, now) {
  const changed = Object.keys(before).filter((id) => id in now && now[id] !== before[id]);
  const renamed = new Map(changed.map((id) => [before[id], now[id]]));
  if (!renamed.size) return false;
  const { parts, params } = address();
  const name = parts[0] === "bots" && renamed.get(decodeURIComponent(parts[1]));
  if (name) parts[1] = encodeURIComponent(name);
  for (const key of ["bot", "opponent"]) {
    if (renamed.has(params.get(key))) params.set(key, renamed.get(params.get(key)));
  }
  const hash = `#/${parts.join("/")}${query(Object.fromEntries(params))}`;
  history.replaceState(history.state, "", hash);
  return true;
}

let refreshing = false;
let behind = false;

/** Load the newest summary. Calls never overlap, so a slow link builds up no queue. */
async function refresh() {
  behind = true;
  if (refreshing) return;
  refreshing = true;
  while (behind) {
    behind = false;
    try {
      const before = summary;
      summary = await load("summary");
      showState();
      if (before && followNewNames(before.names, summary.names)) await navigate({ stay: true, anew: true });
      else if (JSON.stringify(summary) !== JSON.stringify(before)) await shown?.refresh?.(summary);
      fitColumns();
    } catch (error) {
      // A bot that is not found has just got a new name, which the next summary brings.
      if (error.status !== 404) showStatus("No connection", "lost");
    }
  }
  refreshing = false;
}

addEventListener("hashchange", navigate);
await navigate({ stay: true });
if (summary) showState();
if (!report) subscribe(refresh, () => showStatus("No connection", "lost"));

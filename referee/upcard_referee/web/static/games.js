// The list of games, with its filters.

import { fill, html, panel, refill } from "./dom.js";
import { count, plural } from "./format.js";
import { gameRows } from "./game-rows.js";
import { gamesUrl } from "./links.js";
import { load, report } from "./source.js";
import { waitingNote } from "./standings.js";

const RESULTS = [
  ["win", "Wins"],
  ["loss", "Losses"],
  ["draw", "Draws"],
  ["forfeit", "Forfeits"],
];

const namesIn = (summary) => JSON.stringify(summary.standings.map((row) => row.bot).sort());

function controls(filter, summary) {
  const names = new Set([...summary.standings.map((row) => row.bot), filter.bot, filter.opponent]);
  const bots = [...names]
    .filter(Boolean)
    .sort((a, b) => a.localeCompare(b))
    .map((name) => [name, name]);
  function change(key, value) {
    location.hash = gamesUrl({
      ...filter,
      offset: 0,
      version: key !== "bot" && filter.version,
      [key]: value,
    });
  }
  const choice = (key, label, choices) =>
    html(
      "label",
      html("span.soft.small", label),
      html(
        "select",
        { name: key, onchange: (event) => change(key, event.target.value) },
        [["", "Any"], ...choices].map(([value, text]) =>
          html("option", { value, selected: value === filter[key] }, text),
        ),
      ),
    );
  const faults = { type: "checkbox", name: "faults", checked: Boolean(filter.faults) };
  return [
    choice("bot", filter.version ? `Bot, version ${filter.version}` : "Bot", bots),
    choice("opponent", "Opponent", bots),
    choice("result", "Result", RESULTS),
    html(
      "label.check",
      html("input", {
        ...faults,
        onchange: (event) => change("faults", Number(event.target.checked)),
      }),
      "With a fault",
    ),
  ];
}

/** The list leaves out the games that the standings do, unless the address has `all`. */
function basis(uncounted, filter) {
  const link = (all, text) => html("a", { href: gamesUrl({ ...filter, offset: 0, all }) }, text);
  if (filter.all) {
    const text = "This list includes versions that are no longer in play. ";
    return html("p.soft.small", text, link(0, "Show only the games that count"));
  }
  const text = `The standings do not count ${plural(uncounted, "more game")} with versions that are no longer in play. `;
  return uncounted > 0 && html("p.soft.small", text, link(1, "Show those too"));
}

function listing({ total, uncounted, limit, games }, filter, summary) {
  const offset = Number(filter.offset ?? 0);
  const lastPage = total - 1 - ((total - 1) % limit);
  const turn = (label, to) =>
    html("a.button", { href: gamesUrl({ ...filter, offset: to }) }, label);
  const pager = html(
    "nav.pager",
    { "aria-label": "More games" },
    html("span.soft", `${count(offset + 1)}–${count(offset + games.length)} of ${count(total)}`),
    offset > 0 && [turn("First", 0), turn("Previous", Math.max(0, offset - limit))],
    offset + limit < total && [turn("Next", offset + limit), turn("Last", lastPage)],
  );
  const ifNone = summary.latest.length ? "No game fits these filters." : "No game is shown yet.";
  const partial = report && report.rows.length < report.stored;
  return panel(
    plural(total, "game"),
    total > 0 && games.length === 0
      ? html("p", `This page is past the end of the list. `, turn("Go to its last page", lastPage))
      : gameRows(games, ifNone, { classes: ".tiles" }),
    waitingNote(summary),
    total > limit && games.length > 0 && pager,
    basis(uncounted, filter),
    partial &&
      html(
        "p.soft.small",
        `This report holds ${count(report.rows.length)} of the ${count(report.stored)} games: ${report.rule}.`,
      ),
  );
}

export async function gamesPage({ params, summary }) {
  const [form, results] = [html("div.filters"), html("div")];
  let filter = Object.fromEntries(params);

  function showControls() {
    const focused = form.contains(document.activeElement) && document.activeElement.name;
    fill(form, controls(filter, summary));
    if (focused) form.querySelector(`[name="${focused}"]`).focus();
  }

  async function refresh(latest = summary) {
    const entrantsChanged = namesIn(latest) !== namesIn(summary);
    summary = latest;
    if (entrantsChanged) showControls();
    const asked = filter;
    const page = await load("games", { ...asked, counted: asked.all ? 0 : 1 }).catch(
      (error) => error,
    );
    if (asked !== filter) return;
    refill(
      results,
      page instanceof Error
        ? panel(null, html("p", { role: "alert" }, page.message))
        : listing(page, filter, summary),
    );
  }

  /** A change of filter keeps the page, and so the focus. */
  async function follow([section, item], changed) {
    if (section !== "games" || item) return false;
    if (changed !== params) {
      filter = Object.fromEntries(changed);
      await refresh();
      scrollTo(0, 0);
    }
    showControls();
    return true;
  }

  await refresh();
  return {
    title: "Games",
    refresh,
    follow,
    element: html("div.stack", html("div.heading", html("h1", "Games"), form), results),
  };
}

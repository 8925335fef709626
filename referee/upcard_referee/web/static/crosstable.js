// Every bot against every other, as a heat map. A cell opens its games.

import { fill, html, refill } from "./dom.js";
import { count, percent, signed } from "./format.js";
import { botLink, gamesUrl, nameOf } from "./links.js";
import { loadCrosstable } from "./source.js";
import { noGames } from "./standings.js";

// With more bots than these, the cells are smaller and say less.
const MAX_ROOMY = 9;
const MAX_NUMBERED = 20;
/** A cell shows its figure if it is at least this many times as wide as its font is high. */
const FIGURE_WIDTH = 1.5;
const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

/** Look up a bot's name. A plain lookup would find a built-in for a bot called "constructor". */
export const own = (byName, name) => (Object.hasOwn(byName, name) ? byName[name] : null);

export const recordText = (cell) =>
  [cell.wins, cell.losses, ...(cell.draws ? [cell.draws] : [])].map(count).join("–");

/** Return a function that says how far a cell is above an even result, from -1 to 1. */
export function heatOf({ crosstable, players, rank_by: rankBy }) {
  const par = 1 / players;
  if (rankBy !== "points") return ({ score }) => (score - par) / (score > par ? 1 - par : par);
  const cells = Object.values(crosstable).flatMap(Object.values);
  const widest = cells.reduce((most, cell) => Math.max(most, Math.abs(cell.margin)), 1);
  return (cell) => cell.margin / widest;
}

const shade = (heat) => `heat-${Math.round(5 * Math.sign(heat) * Math.abs(heat) ** 0.75) + 5}`;

function grid(summary) {
  const names = summary.standings.map((row) => row.bot);
  const size =
    names.length <= MAX_ROOMY ? "roomy" : names.length <= MAX_NUMBERED ? "numbered" : "dense";
  // House bots take no rank, so they are counted apart, as H1, H2 and so on.
  let [ranked, house] = [0, 0];
  const labels = names.map((name) => (summary.house.includes(name) ? `H${++house}` : ++ranked));
  const heat = heatOf(summary);
  const value = (cell) =>
    summary.rank_by === "points"
      ? signed(cell.margin)
      : [Math.round(100 * cell.score), size === "roomy" && "%"];
  const cellOf = (bot, opponent) => {
    const cell = own(own(summary.crosstable, bot) ?? {}, opponent);
    if (!cell) return html(bot === opponent ? "td.self" : "td");
    const link = {
      href: gamesUrl({ bot, opponent }),
      tabindex: -1,
      "aria-label": `${bot} against ${opponent}: ${recordText(cell)}`,
    };
    const text =
      size === "roomy" ? [html("b", value(cell)), html("small", recordText(cell))] : value(cell);
    return html(`td.${shade(heat(cell))}`, html("a", link, text));
  };
  const head = (name, at) => {
    const number = html(labels[at] % 5 === 0 ? "span.place" : "span.place.minor", labels[at]);
    return html(
      "th",
      { scope: "col", title: name },
      html("div", number, size === "roomy" && html("span.wide", nameOf(name))),
    );
  };
  const row = (bot, at) =>
    html(
      "tr",
      html("th", { scope: "row" }, html("div", html("span.place", labels[at]), botLink(bot))),
      names.map((other) => cellOf(bot, other)),
    );
  return html(
    `table.cross.${size}`,
    { "--bots": names.length },
    html("thead", html("tr", html("td"), names.map(head))),
    html("tbody", names.map(row)),
  );
}

function legend(summary) {
  const swatches = Array.from({ length: 11 }, (_, step) => html(`i.heat-${step}`));
  const [low, high] = summary.rank_by === "points" ? ["Behind", "Ahead"] : ["Lost all", "Won all"];
  return html("p.legend.soft.small", low, html("span", swatches), high);
}

/** The grid is one stop for Tab, and the arrow keys move within it. */
function moveFocus(event) {
  const cell = event.target.closest("td");
  if (!cell || !(event.key in STEPS) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [down, across] = STEPS[event.key];
  const { rows } = cell.closest("table");
  let [row, column] = [cell.parentElement.rowIndex, cell.cellIndex];
  for (let next; (next = rows[(row += down)]?.cells[(column += across)]);) {
    if (next.matches("td") && next.firstChild) return next.firstChild.focus();
  }
}

export async function crosstablePage({ summary }) {
  const readout = html("p.readout.clip", "Choose a cell to open its games.");
  function describe({ target }) {
    const link = target.closest("td a");
    if (!link) return;
    const [bot, opponent] = new URLSearchParams(link.hash.split("?")[1]).values();
    const cell = summary.crosstable[bot][opponent];
    const facts = `: ${recordText(cell)}, score ${percent(cell.score)}, margin ${signed(cell.margin, 1)}`;
    fill(readout, html("b", nameOf(bot)), " against ", html("b", nameOf(opponent)), facts);
  }
  function keepTabStop({ target }) {
    if (!target.matches("td a")) return;
    frame.querySelector('td a[tabindex="0"]')?.setAttribute("tabindex", -1);
    target.tabIndex = 0;
  }
  const frame = html("div.scroller", {
    onkeydown: moveFocus,
    onpointerover: describe,
    onfocusin: describe,
  });
  frame.addEventListener("focusin", keepTabStop);
  function hideFiguresIfCramped() {
    const cell = frame.querySelector("tbody td");
    const needed = cell && FIGURE_WIDTH * parseFloat(getComputedStyle(cell).fontSize);
    frame.classList.toggle("cramped", cell?.offsetWidth < needed);
  }
  new ResizeObserver(hideFiguresIfCramped).observe(frame);
  async function refresh(latest) {
    summary = { ...latest, crosstable: await loadCrosstable(latest) };
    refill(frame, summary.games ? grid(summary) : html("p.empty", noGames(summary)));
    (frame.querySelector("td a:focus") ?? frame.querySelector("td a"))?.setAttribute("tabindex", 0);
  }
  await refresh(summary);
  const measure = summary.rank_by === "points" ? "mean margin" : "score";
  const meaning = `Each row's ${measure} ${summary.players > 2 ? "at the tables that it shared with" : "against"} each column`;
  const heading = html(
    "div.heading",
    html("div", html("h1", "Crosstable"), html("p.soft", meaning)),
    legend(summary),
  );
  return {
    title: "Crosstable",
    refresh,
    element: html("div.stack.crosstable", heading, html("section.panel", readout, frame)),
  };
}

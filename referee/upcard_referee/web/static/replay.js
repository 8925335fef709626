// A game's page: the table, its controls, the score and the moves.
//
// In one seat's view, the page shows only what that seat knew at the current move.

import { drawTable, seatColour } from "./card-table.js";
import { chanceChart, luckTag, notableLuck } from "./chance-chart.js";
import { banner, endingTitle } from "./commentary.js";
import { fill, html, joined, panel, refill } from "./dom.js";
import { plural } from "./format.js";
import { faultPanel, resultPanel, seedPanel } from "./game-facts.js";
import { moveUrl, nameOf } from "./links.js";
import { createPlayback } from "./playback.js";
import { loadOtherLegs, relatedLinks } from "./related-games.js";
import {
  captionOf,
  frameWords,
  sceneOf,
  stepsOf,
  visibleFaults,
  visibleFrame,
} from "./replay-steps.js";
import { scoreChart } from "./score-chart.js";
import { load, loadGame, report } from "./source.js";

function moveList(game, step, viewer, chances, urlOf) {
  const hand = game.hands[step.hand];
  const item = (move, ...content) =>
    html("li", html("a", { href: urlOf(step.hand, move) }, content));
  const moves = hand.frames.map((each, move) => {
    const frame = visibleFrame(each, viewer);
    const luck = chances && move > 0 && notableLuck(game, chances, { hand: step.hand, move });
    return item(
      move,
      html("span.dot", seatColour(frame.seat ?? hand.dealer)),
      html("span", frameWords(game, hand, frame), frame.note && html("q.note", frame.note)),
      luck && luckTag(luck),
    );
  });
  moves.push(item(hand.frames.length, html("b", endingTitle(hand.ending))));
  return viewer === null ? moves : moves.slice(0, step.move + 1);
}

function heading(game, related) {
  const separator = html("span.soft", game.bots.length > 2 ? " · " : " vs ");
  return html(
    "div.heading",
    html("h1", html("span.soft", `Game ${game.id} `), joined(game.bots.map(nameOf), separator)),
    related,
  );
}

const noChart = () =>
  html(
    "p.soft.small",
    report
      ? "This report leaves out the chance to win. It comes with: upcard report --luck"
      : "The chance to win could not be loaded.",
  );

const relatedBar = (...links) => html("nav.related", { "aria-label": "Related games" }, links);

/** Return the seat that the address names, from 0, or null if it names none. */
function viewerIn(game, params) {
  const seat = params.get("seat");
  if (!seat) return null;
  if (/^[1-9]$/.test(seat) && seat <= game.bots.length) return seat - 1;
  throw new Error(`Game ${game.id} has no seat ${seat}. Its seats are 1 to ${game.bots.length}.`);
}

/** Return the index of the step that the address names. */
function stepIn(game, steps, [hand, move, ...extra]) {
  if (extra.some(Boolean) || (move && (!hand || hand === "end")))
    throw new Error("There is no such page.");
  if (!hand) return 0;
  if (hand === "end") return steps.length - 1;
  const frames = /^\d+$/.test(hand) && game.hands[hand - 1]?.frames;
  if (!frames)
    throw new Error(
      `Game ${game.id} has no hand ${hand}. It has ${plural(game.hands.length, "hand")}.`,
    );
  if (move && !(/^\d+$/.test(move) && move <= frames.length))
    throw new Error(
      `Hand ${hand} of game ${game.id} has no move ${move}. Its moves are 0 to ${frames.length}.`,
    );
  return steps.findIndex((step) => step.hand === hand - 1) + Number(move ?? 0);
}

/** Build the page of a game that was forfeited before the deal, and so has no steps. */
function walkoverPage(game, legs, viewer) {
  const shown = { ...game, faults: visibleFaults(game, viewer) };
  const felt = html("div");
  const { bots, scores } = game;
  drawTable(felt, { bots, nearest: viewer ?? 0, scores, banner: banner(shown, null, true) }, 0);
  const links = relatedLinks(game, legs, { seat: viewer !== null && viewer + 1, showResult: true });
  const table = html("div.stack", html("div.table", felt), faultPanel(shown), seedPanel(game));
  return html(
    "div.stack.replay",
    heading(game, relatedBar(links)),
    html("div.columns", table, resultPanel(game)),
  );
}

export async function replayPage({ parts, params, signal, summary }) {
  const game = await loadGame(parts[1]);
  const title = `Game ${game.id}`;
  const steps = stepsOf(game);
  // These throw if the address names no move or seat, before anything more is loaded.
  const firstViewer = viewerIn(game, params);
  stepIn(game, steps, parts.slice(2));
  // The replay works without the chart, which a report may lack and larger tables never have.
  const charted = game.bots.length === 2 && steps.length > 0;
  const [legs, chances] = await Promise.all([
    loadOtherLegs(game),
    charted && load(`games/${game.id}/chances`).catch(() => null),
  ]);
  if (!steps.length) return { title, element: walkoverPage(game, legs, firstViewer) };

  const [felt, result, faults] = [html("div"), html("div"), html("div.slot")];
  const [chartSlot, related] = [html("div.slot"), relatedBar()];
  const [caption, handTitle] = [html("p.caption", { "aria-live": "polite" }), html("span")];
  const table = html("div.table", felt);
  // On a phone the list of moves lies far below the table.
  const showTable = (event) =>
    event.target.closest("a") && table.scrollIntoView({ block: "nearest" });
  const moves = html("ol.moves", { onclick: showTable });
  result.addEventListener("click", showTable);
  const view = html(
    "select.view",
    { "aria-label": "Whose cards to show", onchange: () => playback.redraw() },
    html("option", { value: "" }, "All hands"),
    game.bots.map((name, seat) => html("option", { value: seat + 1 }, `As ${name} saw it`)),
  );
  const urlOf = (hand, move) => moveUrl(game.id, hand + 1, move, view.value);
  let [chart, drawnFor, addressTimer] = [null, null, null];

  /** Draw the parts of the page that stay the same through a hand, when all hands are shown. */
  function showPanels(step, viewer, showResult) {
    const handsOver = showResult ? game.hands.length : step.hand + step.ending;
    const scores = scoreChart(game, summary.rules.target, step.hand, handsOver, urlOf);
    refill(result, showResult ? resultPanel(game, scores) : panel("Score so far", scores));
    fill(handTitle, `Hand ${step.hand + 1}`, showResult && ` of ${game.hands.length}`);
    refill(moves, moveList(game, step, viewer, viewer === null && chances, urlOf));
    // `fill` would close a traceback that the reader has opened.
    const shown = showResult && faultPanel({ ...game, faults: visibleFaults(game, viewer) });
    if (faults.textContent !== (shown?.textContent ?? "")) fill(faults, shown);
    fill(chartSlot, viewer === null && (chart?.element ?? (charted && noChart())));
  }

  function show(index, animation) {
    const step = steps[index];
    const viewer = view.value ? view.value - 1 : null;
    const showResult = viewer === null || index === steps.length - 1;
    drawTable(felt, sceneOf(game, step, viewer), animation);
    fill(caption, html("span", captionOf(game, step, viewer)));
    refill(related, relatedLinks(game, legs, { step, seat: view.value, showResult }));
    chart?.show(index);
    const key = urlOf(step.hand, viewer === null ? 0 : step.move);
    if (drawnFor !== key) showPanels(step, viewer, showResult);
    drawnFor = key;
    moves.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const row = moves.children[step.move];
    row.setAttribute("aria-current", "step");
    moves.scrollTop = row.offsetTop - moves.clientHeight / 2;
    // The address follows after a pause, because browsers limit how often it may change.
    clearTimeout(addressTimer);
    const from = location.hash;
    addressTimer = setTimeout(() => {
      if (location.hash === from)
        history.replaceState(history.state, "", urlOf(step.hand, step.move));
    }, 150);
  }

  /** Go to the move in an address, if the address is one of this game's. */
  function follow([page, id, ...place], params) {
    if (page !== "games" || id !== parts[1]) return false;
    const [viewer, index] = [viewerIn(game, params), stepIn(game, steps, place)];
    view.value = viewer === null ? "" : viewer + 1;
    playback.jump(index);
    return true;
  }

  const playback = createPlayback(steps, show, signal);
  const element = html(
    "div.stack.replay",
    heading(game, related),
    html(
      "div.columns",
      html(
        "div.stack",
        html("div.stage", table, caption, html("div.controls", playback.controls, view)),
        chartSlot,
        faults,
        seedPanel(game),
      ),
      html("div.stack.beside", result, panel(handTitle, moves)),
    ),
  );
  if (chances) {
    chart = chanceChart(game, chances, steps, playback.jump);
    element.classList.add("charted");
  }
  return { title, follow, element };
}

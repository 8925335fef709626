// Presentation mode: it fills the screen, and reveals a finished tournament one slide at a time.

import { drawTable } from "./card-table.js";
import { fill, html } from "./dom.js";
import { captionOf, sceneOf, stepsOf } from "./replay-steps.js";
import { slidesOf } from "./slides.js";
import { load, loadGame } from "./source.js";

const MOVE_MILLISECONDS = 600;
const ENDING_MILLISECONDS = 3500;
const ANIMATION_MILLISECONDS = 260;

/** Replay a game on a timer. Nothing on the screen tells how long it is or how it ends. */
function autoplay(game, changed) {
  const steps = stepsOf(game);
  const lastDeal = steps.findLastIndex((step) => step.move === 0);
  const [felt, caption] = [html("div"), html("p.caption")];
  let [at, timer] = [0, null];
  function go(index, playing) {
    clearTimeout(timer);
    const animation = index === at + 1 && steps[index].move > 0 ? ANIMATION_MILLISECONDS : 0;
    at = index;
    drawTable(felt, sceneOf(game, steps[at], null), animation);
    fill(caption, html("span", `Hand ${steps[at].hand + 1}: `, captionOf(game, steps[at], null)));
    const wait = steps[at].ending ? ENDING_MILLISECONDS : MOVE_MILLISECONDS;
    timer = playing && at < steps.length - 1 ? setTimeout(() => go(at + 1, true), wait) : null;
    changed();
  }
  return {
    element: html("div.stage", html("div.table", felt), caption),
    start: () => go(0, true),
    stop: () => clearTimeout(timer),
    toggle: () => go(at, !timer),
    playing: () => timer !== null,
    /** Return the label and the action of the Next button, or null once the game is over. */
    skip() {
      if (at < lastDeal) return ["Skip to the last hand", () => go(lastDeal, true)];
      return at < steps.length - 1 ? ["Skip to the end", () => go(steps.length - 1, false)] : null;
    },
  };
}

/** Make a slide's text smaller until the slide needs no scrolling, within reason. */
function shrinkToFit(slide) {
  const overflows = () =>
    slide.scrollHeight > slide.clientHeight || slide.scrollWidth > slide.clientWidth;
  for (let scale = 1; scale > 0.5; scale -= 0.05) {
    slide.style.setProperty("--scale", scale);
    if (!overflows()) break;
  }
}

function toggleFullScreen() {
  if (document.fullscreenElement) document.exitFullscreen();
  // A phone may not offer full screen. The page then just fills its window.
  else document.documentElement.requestFullscreen?.().catch(() => {});
}

export async function presentationPage({ summary, signal }) {
  if (!summary.complete || !summary.games)
    throw new Error("A presentation reveals a finished tournament, and this one is not finished.");
  const slides = slidesOf(summary, await load("rounds"));
  const games = new Map();
  for (const { game } of slides) {
    if (game) games.set(game, await loadGame(game));
  }
  // A game that was forfeited before the deal has nothing to replay.
  const shown = slides.filter(({ game }) => !game || games.get(game).hands.length > 0);
  let [at, replay] = [null, null];

  // The browser reports a new address only later, and the next key may come before that.
  function open(index) {
    location.hash = `#/present/${index + 1}`;
    show(index);
  }
  function next() {
    const skip = replay?.skip();
    if (skip) skip[1]();
    else if (at < shown.length - 1) open(at + 1);
  }
  const back = () => at > 0 && open(at - 1);
  const button = (label, onclick) => html("button", { type: "button", onclick }, label);
  const [title, content] = [html("h2"), html("div.slide", { "aria-live": "polite" })];
  const [backButton, nextButton] = [button("Back", back), button("Next", next)];
  const pauseButton = button("Pause", () => replay.toggle());
  nextButton.className = "primary";

  function showButtons() {
    backButton.disabled = at === 0;
    nextButton.disabled = at === shown.length - 1;
    pauseButton.hidden = !replay?.skip();
    // Replacing a label with the same text would lose a click that is in progress.
    for (const [element, label] of [
      [nextButton, replay?.skip()?.[0] ?? "Next"],
      [pauseButton, replay?.playing() ? "Pause" : "Play"],
    ]) {
      if (element.textContent !== label) element.textContent = label;
    }
  }

  function follow([page, number]) {
    if (page !== "present") return false;
    const index = (number || 1) - 1;
    if (!shown[index]) throw new Error(`The presentation has no slide ${number}.`);
    if (index !== at) show(index);
    return true;
  }

  function show(index) {
    const slide = shown[index];
    replay?.stop();
    at = index;
    replay = slide.game ? autoplay(games.get(slide.game), showButtons) : null;
    fill(title, slide.title);
    // The slide is inert, because its links lead to pages that show the results.
    fill(content, replay?.element ?? slide.content()).firstChild.inert = true;
    replay?.start();
    showButtons();
    shrinkToFit(content);
  }

  // A presenter's remote control sends Page Up and Page Down.
  const keys = {
    " ": next,
    ArrowRight: next,
    PageDown: next,
    ArrowLeft: back,
    PageUp: back,
    f: toggleFullScreen,
    p: () => replay?.toggle(),
  };
  function onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || !(event.key in keys)) return;
    event.preventDefault();
    // A key that is held down must not run through to the winner.
    if (event.type === "keydown" && !event.repeat) keys[event.key]();
  }
  document.addEventListener("keydown", onKey, { signal });
  document.addEventListener("keyup", onKey, { signal });
  addEventListener("resize", () => shrinkToFit(content), { signal });
  signal.addEventListener("abort", () => {
    replay?.stop();
    if (document.fullscreenElement) document.exitFullscreen();
  });

  const bar = html(
    "nav",
    { "aria-label": "Slides" },
    html("a.button", { href: "#/", title: "The standings show every result" }, "Leave"),
    button("Full screen", toggleFullScreen),
    html("span"),
    pauseButton,
    backButton,
    nextButton,
  );
  return { title: "Presentation", follow, element: html("div.presentation", title, content, bar) };
}

// Play, pause and step through a replay, by its buttons, its slider or the keyboard.

import { fill, html, svg } from "./dom.js";

const ICONS = {
  earlier: "M5 5h2.5v14H5zM19 5v14L8.5 12z",
  back: "M15.5 4.5l1.8 1.8L11.6 12l5.7 5.7-1.8 1.8L8 12z",
  play: "M7.5 4.5v15l12-7.5z",
  pause: "M6.5 5h4v14h-4zM13.5 5h4v14h-4z",
  forward: "M8.5 4.5L6.7 6.3l5.7 5.7-5.7 5.7 1.8 1.8L16 12z",
  later: "M16.5 5H19v14h-2.5zM5 5v14l10.5-7z",
};
const STEP_MILLISECONDS = 1000;
const ANIMATION_MILLISECONDS = 320;

const icon = (name) =>
  svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

/**
 * `steps` has `{move, ending}` for each step, and `show(index, animation)` draws one.
 * Playback stops, and releases the keyboard, when `signal` says that the page was left.
 */
export function createPlayback(steps, show, signal) {
  const last = steps.length - 1;
  let at = 0;
  let timer = null;

  function go(index) {
    const next = Math.max(0, Math.min(last, index));
    const animate = next === at + 1 && steps[next].move > 0;
    at = slider.value = next;
    show(at, animate ? ANIMATION_MILLISECONDS / speed.value : 0);
  }

  function setPlaying(playing) {
    clearTimeout(timer);
    const wait = (STEP_MILLISECONDS * (steps[at].ending ? 3 : 1)) / speed.value;
    timer = playing && at < last ? setTimeout(advance, wait) : null;
    const label = timer ? "Pause" : "Play";
    if (toggle.getAttribute("aria-label") === label) return; // Redrawing would lose a click.
    fill(toggle, icon(label.toLowerCase())).setAttribute("aria-label", label);
  }

  function advance() {
    go(at + 1);
    setPlaying(true);
  }

  function jump(index) {
    setPlaying(false);
    go(index);
  }

  function playOrPause() {
    if (!timer && at === last) go(0);
    setPlaying(!timer);
  }

  function earlierHand() {
    jump(steps.findLastIndex((step, index) => index < at && step.move === 0));
  }

  function laterHand() {
    const found = steps.findIndex((step, index) => index > at && step.move === 0);
    jump(found < 0 ? last : found);
  }

  const keys = {
    ArrowLeft: () => jump(at - 1),
    ArrowRight: () => jump(at + 1),
    ArrowUp: earlierHand,
    ArrowDown: laterHand,
    Home: () => jump(0),
    End: () => jump(last),
    " ": playOrPause,
  };

  function onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || !(event.key in keys)) return;
    // The keys keep their meaning whichever control was used last. Enter still presses a button,
    // and Space still opens a menu or a traceback that has the focus.
    if (event.target.matches(event.key === " " ? "select, pre, summary" : "pre")) return;
    event.preventDefault();
    if (event.type === "keydown") keys[event.key]();
  }

  const button = (name, label, key, onclick) =>
    html(
      `button.icon.${name}`,
      { type: "button", "aria-label": label, title: `${label} (${key})`, onclick },
      icon(name),
    );
  const toggle = button("play", "Play", "space", playOrPause);
  const slider = html("input", { type: "range", max: last, "aria-label": "Move" });
  const speed = html(
    "select",
    { "aria-label": "Speed" },
    [0.5, 1, 2, 4].map((value) => html("option", { value, selected: value === 1 }, `${value}×`)),
  );
  slider.addEventListener("input", () => jump(Number(slider.value)));
  document.addEventListener("keydown", onKey, { signal });
  document.addEventListener("keyup", onKey, { signal }); // Firefox presses a button on keyup.
  // A menu gives up the focus once it has been used, so that Space plays instead of opening it.
  const leaveMenu = ({ target }) => target.matches("select") && target.blur();
  document.addEventListener("change", leaveMenu, { signal });
  signal.addEventListener("abort", () => clearTimeout(timer));

  const controls = [
    button("earlier", "Previous hand", "↑", earlierHand),
    button("back", "Previous move", "←", keys.ArrowLeft),
    toggle,
    button("forward", "Next move", "→", keys.ArrowRight),
    button("later", "Next hand", "↓", laterHand),
    slider,
    speed,
  ];
  return { controls, jump, redraw: () => go(at), play: () => setPlaying(true) };
}

// Remember how far each history entry was scrolled, so that Back and reload return there.
//
// The browser cannot do this itself, because a page is drawn only after its data has arrived.

history.scrollRestoration = "manual";

const positions = new Map();
let current = null;
/** The place to return to. A page may reach it only once a late part, such as an analysis, is in. */
let wanted = null;

function position() {
  const inner = document.querySelector("main .scroller");
  return { y: wanted ?? scrollY, left: inner?.scrollLeft, top: inner?.scrollTop };
}

function scrollToWanted() {
  if (wanted === null) return;
  scrollTo(0, wanted);
  if (Math.abs(scrollY - wanted) < 1) wanted = null;
}
new ResizeObserver(scrollToWanted).observe(document.querySelector("main"));
for (const type of ["wheel", "keydown", "pointerdown"]) {
  addEventListener(type, () => (wanted = null), { passive: true });
}

/** Call this when the address has changed, while the old page is still shown. */
export function leaveEntry() {
  if (current) positions.set(current, position());
  [current, wanted] = [null, null];
}

/** Call this once the new page is drawn. Returns false if the entry is new. */
export function restoreScroll() {
  if (!history.state?.entry) history.replaceState({ entry: Math.random() }, "");
  current = history.state.entry;
  const saved = positions.get(current) ?? history.state.position;
  if (!saved) return false;
  wanted = saved.y;
  scrollToWanted();
  document.querySelector("main .scroller")?.scrollTo(saved.left, saved.top);
  return true;
}

// The entry's own state survives a reload. It is saved after a pause, since browsers limit how
// often it may change.
let timer = null;
addEventListener("scroll", () => {
  clearTimeout(timer);
  timer = setTimeout(() => {
    if (current && current === history.state?.entry)
      history.replaceState({ entry: current, position: position() }, "");
  }, 200);
});

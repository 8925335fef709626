// Numbers and words as the pages show them.

export const count = (number) => Math.round(number).toLocaleString("en-US");

export function plural(number, noun) {
  return `${count(number)} ${noun}${number === 1 || noun.endsWith("s") ? "" : "s"}`;
}

export function percent(part, whole = 1) {
  return whole && part !== null ? `${((100 * part) / whole).toFixed(1)}%` : "–";
}

/** By chance a skill score can lie outside 0 to 1, which would puzzle a reader. */
export const skillPercent = (score) => percent(Math.max(0, Math.min(1, score)));

export function signed(number, digits = 0) {
  const text = Math.abs(number).toFixed(digits);
  return Number(text) === 0 ? text : `${number < 0 ? "−" : "+"}${text}`;
}

export function duration(seconds) {
  if (seconds < 0.01) return `${(seconds * 1000).toFixed(2)} ms`;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** Turn "illegal_move" into "illegal move". */
export const words = (name) => name.replaceAll("_", " ");

export const capital = (text) => text[0].toUpperCase() + text.slice(1);

/** Return the unit that the standings count. */
export const unitOf = (rules) => (rules.best_of > 1 ? "series" : "game");

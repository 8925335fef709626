// Playing cards, drawn in a box of 100 by 140. The suits are paths, so no font can change them.

import { html, svg } from "./dom.js";

const SUITS = {
  s: {
    name: "spades",
    symbol: "♠",
    path: "M0-10C3-5 9-2 9 3A4.4 4.4 0 0 1 1 5Q1.4 8.5 4 10H-4Q-1.4 8.5-1 5A4.4 4.4 0 0 1-9 3C-9-2-3-5 0-10Z",
  },
  c: {
    name: "clubs",
    symbol: "♣",
    path: "M-2.6-1.6A4.6 4.6 0 1 1 2.6-1.6A4.6 4.6 0 1 1 .9 4.2Q1.2 8.5 4 10H-4Q-1.2 8.5-.9 4.2A4.6 4.6 0 1 1-2.6-1.6Z",
  },
  d: {
    name: "diamonds",
    symbol: "♦",
    path: "M0-10Q3.5-4.5 8 0Q3.5 4.5 0 10Q-3.5 4.5-8 0Q-3.5-4.5 0-10Z",
  },
  h: {
    name: "hearts",
    symbol: "♥",
    path: "M0 10C-3 4.5-9.5 .5-9.5-4.5A4.8 4.8 0 0 1 0-5A4.8 4.8 0 0 1 9.5-4.5C9.5 .5 3 4.5 0 10Z",
  },
};
const RANK_NAMES = { A: "ace", T: "10", J: "jack", Q: "queen", K: "king" };

const sides = (...heights) =>
  heights.flatMap((y) => [
    [36, y],
    [64, y],
  ]);
const middle = (...heights) => heights.map((y) => [50, y]);
const PIPS = {
  2: middle(32, 108),
  3: middle(32, 70, 108),
  4: sides(32, 108),
  5: [...sides(32, 108), ...middle(70)],
  6: sides(32, 70, 108),
  7: [...sides(32, 70, 108), ...middle(51)],
  8: [...sides(32, 70, 108), ...middle(51, 89)],
  9: [...sides(30, 56, 84, 110), ...middle(70)],
  T: [...sides(30, 56, 84, 110), ...middle(43, 97)],
};

// The upper half of each court figure, from back to front, as [class, path].
const ROBE = [
  ["robe", "M26 70V64Q30 54 43 52H57Q70 54 74 64V70Z"],
  ["trim", "M41 52L50 63L59 52L65 54L55 70H45L35 54Z"],
];
const HEAD = [
  ["skin", "M42 32H58V42Q57 52 50 53Q43 52 42 42Z"],
  ["line", "M44.5 39H48M52 39H55.5M50 40V44M48 47Q50 48.5 52 47"],
];
const COURTS = {
  J: [
    ...ROBE,
    ["gold", "M40 32H60Q61 42 64 47Q58 50 50 47Q42 50 36 47Q39 42 40 32Z"],
    ...HEAD,
    ["trim", "M55 27Q59 17 70 19Q67 27 57 30Z"],
    ["robe", "M40 34Q34 27 43 25Q54 22 62 28Q63 31 60 34Z"],
  ],
  Q: [
    ["hair", "M41 31H59Q63 42 67 56H33Q37 42 41 31Z"],
    ...ROBE,
    ...HEAD,
    ["gold", "M41 34L38 25Q43 30 44 23Q48 28 50 20Q52 28 56 23Q57 30 62 25L59 34Q50 31 41 34Z"],
  ],
  K: [
    ...ROBE,
    ["grey", "M40 32H60L63 49L57 51L50 61L43 51L37 49Z"],
    ...HEAD,
    ["grey", "M42 44Q46 47 50 44.5Q54 47 58 44Q57 55 50 61Q43 55 42 44Z"],
    ["gold", "M40 34L37 21L44 27L50 19L56 27L63 21L60 34Z"],
  ],
};

const colourOf = (card) => ("dh".includes(card[1]) ? "red" : "black");
const rankOf = (card) => (card[0] === "T" ? "10" : card[0]);
const spoken = (card) => `${RANK_NAMES[card[0]] ?? card[0]} of ${SUITS[card[1]].name}`;
const twice = (half) => [half(), svg("g", { transform: "rotate(180 50 70)" }, half())];

function pip(suit, x, y, size) {
  const transform = `translate(${x} ${y}) scale(${size} ${y > 70 ? -size : size})`;
  return svg("path", { d: SUITS[suit].path, transform });
}

function picture([rank, suit]) {
  if (rank === "A") return pip(suit, 50, 70, suit === "s" ? 2.9 : 2.1);
  if (rank in PIPS)
    return PIPS[rank].map(([x, y]) => pip(suit, x, y, rank === "9" || rank === "T" ? 0.85 : 0.95));
  const figure = () => COURTS[rank].map(([part, d]) => svg(`path.${part}`, { d }));
  return svg(
    "g.court",
    svg("rect", { x: 26, y: 15, width: 48, height: 110, rx: 2 }),
    twice(figure),
    svg("circle.skin", { cx: 50, cy: 70, r: 7.5 }),
    svg("g.emblem", pip(suit, 50, 70, 0.5)),
  );
}

function drawFace(card) {
  const narrow = card[0] === "T" && { textLength: 21, lengthAdjust: "spacingAndGlyphs" };
  const corner = () => [
    svg("text", { x: 14, y: 25, ...narrow }, rankOf(card)),
    pip(card[1], 14, 38, 0.76),
  ];
  return html(
    `div.card.${colourOf(card)}`,
    { role: "img", "aria-label": spoken(card) },
    svg("svg", { viewBox: "0 0 100 140", "aria-hidden": "true" }, twice(corner), picture(card)),
  );
}

const faces = new Map();

/** Draw a card such as "Ts", or a card's back for null. */
export function cardElement(card) {
  if (!card) return html("div.card.back", { role: "img", "aria-label": "face-down card" });
  if (!faces.has(card)) faces.set(card, drawFace(card));
  return faces.get(card).cloneNode(true);
}

/** Show a card's name in running text. */
export function cardName(card) {
  const text = `${rankOf(card)}${SUITS[card[1]].symbol}\uFE0E`; // U+FE0E stops it becoming an emoji.
  return html(
    `span.card-name.${colourOf(card)}`,
    { role: "img", "aria-label": spoken(card) },
    text,
  );
}

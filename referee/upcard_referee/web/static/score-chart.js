// A chart of each seat's score after each hand. A hand's column links to its deal.

import { seatColour } from "./card-table.js";
import { svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [300, 130, 28, 8, 8, 18];

/** Draw the scores of the first `handsOver` hands. Nothing later than hand `current` leaks out. */
export function scoreChart(game, target, current, handsOver, urlOf) {
  const { bots } = game;
  const over = game.hands.slice(0, handsOver);
  const hands = game.hands.slice(0, Math.max(handsOver, current + 1));
  const highest = Math.max(target, ...(over.at(-1)?.scores ?? []));
  const column = (WIDTH - LEFT - RIGHT) / hands.length;
  const x = (played) => LEFT + played * column;
  const y = (score) => HEIGHT - BOTTOM - (score / highest) * (HEIGHT - TOP - BOTTOM);
  const level = (score, kind) => [
    svg(`line.${kind}`, { x1: LEFT, x2: WIDTH - RIGHT, y1: y(score), y2: y(score) }),
    svg("text.level", { x: LEFT - 5, y: y(score) + 3.5 }, score),
  ];
  const labelEvery = Math.ceil(hands.length / 16);
  const handLink = (hand, at) =>
    svg(
      "a",
      {
        href: urlOf(at, 0),
        "aria-label": `Hand ${at + 1}`,
        "aria-current": at === current && "step",
      },
      at < handsOver && svg("title", `Hand ${at + 1}: ${hand.scores.join(" – ")}`),
      svg("rect", { x: x(at), y: 0, width: column, height: HEIGHT, rx: 3 }),
      at % labelEvery === 0 && svg("text", { x: x(at + 0.5), y: HEIGHT - 4 }, at + 1),
    );
  const line = (_, seat) => {
    const scores = [0, ...over.map((hand) => hand.scores[seat])];
    const points = scores.map((score, played) => `${x(played)},${y(score)}`).join(" ");
    const end = { cx: x(over.length), cy: y(scores.at(-1)), r: 3.5 };
    return svg("g.scores", seatColour(seat), svg("polyline", { points }), svg("circle", end));
  };
  return svg(
    "svg.chart",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "group", "aria-label": "The score after each hand" },
    hands.map(handLink),
    level(0, "floor"),
    level(target, "target"),
    bots.map(line),
  );
}

// A chart of the chance to win at each step of a game, with its lucky and unlucky cards marked.

import { seatColour } from "./card-table.js";
import { cardName } from "./cards.js";
import { fill, html, svg } from "./dom.js";
import { signed } from "./format.js";
import { nameOf } from "./links.js";

/** A draw or a deal is marked if it changed the chance to win by at least this much. */
const NOTABLE_LUCK = 0.03;

/** Return how much a move's card changed the chance of the seat that drew it, if notably. */
export function notableLuck(game, chances, { hand, move }) {
  const luck = chances.hands[hand].luck[move];
  if (!(Math.abs(luck) >= NOTABLE_LUCK)) return null;
  // Nobody draws a deal, so its luck is credited to the seat that it favoured.
  const seat = game.hands[hand].frames[move].seat ?? (luck > 0 ? 0 : 1);
  return { seat, gain: seat === 0 ? luck : -luck };
}

export function luckTag({ gain }) {
  const [kind, word] = gain > 0 ? ["good", "lucky"] : ["bad", "unlucky"];
  return html(`span.tag.luck.${kind}`, `${word} ${signed(100 * gain)}%`);
}

/** Return the first seat's chance at each step. An ending keeps the value of its last move. */
function chanceBySteps(game, chances, steps) {
  const values = steps.map(({ hand, move, ending }) => chances.hands[hand].chance[move - ending]);
  return values.with(-1, { win: 1, loss: 0 }[game.outcomes[0]] ?? 0.5);
}

function curve(values, steps) {
  const last = values.length - 1;
  const line = values.map((value, index) => `${index},${(100 * (1 - value)).toFixed(1)}`).join(" ");
  // Each half of the chart shows the same shape in one seat's colour, cut off at the middle.
  const half = (seat) =>
    svg(
      "svg.half",
      { viewBox: `0 ${50 * seat} ${last} 50`, preserveAspectRatio: "none", ...seatColour(seat) },
      svg("polygon", { points: `0,50 ${line} ${last},50` }),
      svg("polyline", { points: line }),
    );
  const deal = ({ move }, index) =>
    move === 0 && index > 0 && html("i.deal", { "--x": `${(100 * index) / last}%` });
  return [steps.map(deal), half(0), half(1)];
}

function marks(game, chances, steps, values) {
  return steps.map((step, index) => {
    const luck = step.move > 0 && notableLuck(game, chances, step);
    if (!luck) return null;
    const { card } = game.hands[step.hand].frames[step.move];
    const kind = luck.gain > 0 ? "lucky" : "unlucky";
    return html(`i.mark.${kind}`, {
      "--x": `${(100 * index) / (steps.length - 1)}%`,
      "--y": `${100 * (1 - values[index])}%`,
      ...seatColour(luck.seat),
      "data-step": index,
      title: `${game.bots[luck.seat]} draws ${cardName(card).textContent}: ${luckTag(luck).textContent}`,
    });
  });
}

/** Build the chart. A click or a drag calls `jump(index)`, and `show(index)` moves the cursor. */
export function chanceChart(game, chances, steps, jump) {
  const values = chanceBySteps(game, chances, steps);
  const last = steps.length - 1;
  function seek(event) {
    if (event.buttons !== 1) return;
    const { left, width } = plot.getBoundingClientRect();
    const marked = event.type === "pointerdown" && event.target.dataset.step;
    jump(marked ? Number(marked) : Math.round((last * (event.clientX - left)) / width));
  }
  const cursor = html("i.cursor");
  const plot = html(
    "div.plot",
    {
      role: "img",
      "aria-label": "The chance to win at each move",
      onpointerdown: seek,
      onpointermove: seek,
    },
    curve(values, steps),
    cursor,
    marks(game, chances, steps, values),
  );
  const figures = [html("b"), html("b")];
  const side = (seat) =>
    html(
      "span.who",
      html("span.dot", seatColour(seat)),
      html("span.clip", nameOf(game.bots[seat])),
      figures[seat],
    );
  const lucky = chances.luck[0] >= 0 ? 0 : 1;
  const element = html(
    "section.panel.chance",
    html("header", html("h2", "Chance to win"), side(0), side(1)),
    plot,
    html(
      "p.soft",
      "This is hindsight: it knows all the cards, and the two bots’ styles from their earlier games, ",
      "so the same deal can start at different chances. ",
      "▲ marks a lucky draw and ▼ an unlucky one. In all, luck gave ",
      nameOf(game.bots[lucky]),
      ` ${signed(100 * chances.luck[lucky])}%.`,
    ),
  );
  function show(index) {
    cursor.style.setProperty("--x", `${(100 * index) / last}%`);
    const first = Math.round(100 * values[index]);
    fill(figures[0], `${first}%`);
    fill(figures[1], `${100 - first}%`);
  }
  return { element, show };
}

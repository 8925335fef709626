// Draw the card table. It is rebuilt for every scene, and each card is animated from its last place.

import { cardElement } from "./cards.js";
import { fill, html } from "./dom.js";
import { botLink } from "./links.js";

// The seats' places, clockwise from the seat nearest to the reader.
const PLACES = {
  2: ["near", "far"],
  3: ["near", "left", "right"],
  4: ["near", "left", "far", "right"],
};
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export const seatColour = (seat) => ({ "--seat": `var(--seat-${seat})` });

/** `key` identifies a card from scene to scene. A hidden card's key must not reveal the card. */
function placed(card, key = card, moved = false) {
  const element = cardElement(card);
  element.dataset.key = key;
  element.classList.toggle("moved", moved);
  return element;
}

function held(holding, seat, moved) {
  const group = (kind, cards, label) =>
    cards.length > 0 && html(`div.group.${kind}`, { role: "group", "aria-label": label }, cards);
  const faces = (cards) => cards.map((card) => placed(card, card, card === moved));
  const backs = Array.from({ length: holding.hidden }, (_, at) => placed(null, `${seat}-${at}`));
  const groups = [
    ...holding.melds.map((meld) => group("meld", faces(meld), "meld")),
    group("laid-off", faces(holding.laid_off), "laid off"),
    group("loose", [...backs, ...faces(holding.loose)], holding.hidden ? "hand" : "deadwood"),
  ].filter(Boolean);
  const overlaps = groups.reduce((sum, each) => sum + each.children.length - 1, 0);
  return html("div.held", { "--groups": groups.length, "--overlaps": overlaps }, groups);
}

function seatElement(scene, seat, place) {
  const holding = scene.holdings?.[seat];
  const deadwood = holding?.deadwood ?? null;
  const plate = html(
    "div.nameplate",
    html("span.dot", seatColour(seat)),
    botLink(scene.bots[seat]),
    scene.dealer === seat && html("span.dealer", { title: "Dealer", "aria-label": "dealer" }, "D"),
    html("span.score", { title: "Score" }, scene.scores[seat]),
    deadwood !== null &&
      html("span.soft", { title: "Deadwood" }, html("span.word", "deadwood "), deadwood),
  );
  const acting = scene.acting === seat ? ".acting" : "";
  const cards = holding && held(holding, seat, scene.moved);
  return html(`div.seat.${place}${acting}`, { "data-seat": seat }, plate, cards);
}

function piles({ position, knock, moved }) {
  const pile = [position.under, position.top].filter(Boolean);
  return [
    html("p", html("b", position.stock), "in stock"),
    html("div.card-stack.stock", cardElement(null)),
    html(
      "div.card-stack.pile",
      { role: "group", "aria-label": "pile" },
      pile.map((card) => placed(card, card, card === moved)),
      knock && placed(null, knock),
    ),
    html("p", html("b", position.knock_limit || "Gin"), "to knock"),
  ];
}

function animateCards(felt, before, source, milliseconds) {
  const now = [...felt.querySelectorAll("[data-key]")];
  const kept = new Set(now.map((card) => card.dataset.key));
  const gone = [...before].find(([key]) => !kept.has(key))?.[1];
  const places = now.map((card) => card.getBoundingClientRect());
  const stock = felt.querySelector(".stock")?.getBoundingClientRect();
  now.forEach((card, index) => {
    const uncovered =
      card.matches(".pile :not(:last-child)") || (source === "pile" && card.closest(".pile"));
    const from = before.get(card.dataset.key) ?? (source === "stock" ? stock : gone);
    if (!from || uncovered) return;
    const [x, y] = [from.x - places[index].x, from.y - places[index].y];
    if (!x && !y) return;
    card.animate(
      { translate: [`${x}px ${y}px`, "0 0"] },
      { duration: milliseconds, easing: "ease-out" },
    );
  });
}

/** Draw a scene. The cards move for `milliseconds`, or jump if that is 0. */
export function drawTable(felt, scene, milliseconds) {
  const cards = milliseconds && !reducedMotion.matches ? felt.querySelectorAll("[data-key]") : [];
  const before = new Map(
    [...cards].map((card) => [card.dataset.key, card.getBoundingClientRect()]),
  );
  const players = scene.bots.length;
  felt.className = `felt for-${players}`;
  fill(
    felt,
    PLACES[players].map((place, step) =>
      seatElement(scene, (scene.nearest + step) % players, place),
    ),
    html("div.centre", scene.banner ?? piles(scene)),
  );
  if (before.size) animateCards(felt, before, scene.source, milliseconds);
}

// How the bot plays. This is the file to change: bot.js does the talking.

const NO_CARD = 52;

const rankOf = (card) => card % 13;
const pointsOf = (card) => Math.min(rankOf(card) + 1, 10);
const without = (cards, gone) => cards.filter((card) => !gone.includes(card));

// Lists a card set, lowest first. JavaScript's bit operators stop at 32 bits, so divide.
function cardsOf(mask) {
  const cards = [];
  for (let card = 0; mask > 0; card++, mask = Math.floor(mask / 2)) {
    if (mask % 2) cards.push(card);
  }
  return cards;
}

// The runs and sets in which the first of these cards is the lowest.
function meldsOfFirst([first, ...rest]) {
  const melds = [];
  const run = [first];
  for (let next = first + 1; rankOf(next) > 0 && rest.includes(next); next++) {
    run.push(next);
    if (run.length >= 3) melds.push([...run]);
  }
  const set = [first, ...rest.filter((card) => rankOf(card) === rankOf(first))];
  if (set.length >= 3) melds.push(set);
  if (set.length === 4) melds.push(...set.slice(1).map((card) => without(set, [card])));
  return melds;
}

// The least points that these cards, lowest first, can leave outside melds.
function deadwood(cards) {
  if (cards.length === 0) return 0;
  const melded = meldsOfFirst(cards).map((meld) => deadwood(without(cards, meld)));
  return Math.min(pointsOf(cards[0]) + deadwood(cards.slice(1)), ...melded);
}

// A card that adds no deadwood has joined a meld.
function wantsTop({ hand, topDiscard }) {
  return deadwood([...hand, topDiscard].sort((a, b) => a - b)) <= deadwood(hand);
}

function chooseDiscard({ hand, legalDiscards, legalKnocks }) {
  if (legalKnocks.includes(NO_CARD)) return { action: "ACTION_KNOCK", card: NO_CARD }; // Big gin.
  const left = legalDiscards.map((card) => deadwood(without(hand, [card])));
  const card = legalDiscards[left.indexOf(Math.min(...left))];
  return { action: legalKnocks.includes(card) ? "ACTION_KNOCK" : "ACTION_DISCARD", card };
}

// Answers one request.
function decide(request) {
  switch (request.ask) {
    case "ASK_OFFER":
      return { action: wantsTop(request) ? "ACTION_TAKE" : "ACTION_PASS" };
    case "ASK_DRAW":
      return { action: wantsTop(request) ? "ACTION_TAKE" : "ACTION_DRAW" };
    case "ASK_DISCARD":
      return chooseDiscard(request);
    default:
      return { action: "ACTION_PASS" }; // ASK_NOTHING: the game is over.
  }
}

module.exports = { cardsOf, decide };

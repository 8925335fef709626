// Make the frames that the card table draws, from a hand as reader.py sends it.
//
// Cards are numbers there (13 * suit + rank - 1), and sets of cards are bit masks. In a frame,
// `holdings` has each seat's cards as it sees them, and `covered` as the other seats do.

const NO_CARD = 52;
const VERBS = ["take", "draw", "discard", "knock"];

const nameOf = (card) =>
  card < NO_CARD ? "A23456789TJQK"[card % 13] + "scdh"[Math.floor(card / 13)] : null;

/** List a mask's cards in ascending order. A mask is too wide for JavaScript's bit operators. */
const cardsIn = (mask) =>
  [...mask.toString(2)].reverse().flatMap((bit, card) => (bit === "1" ? [card] : []));

function faceUp({ cards, melds, laidOff = [] }) {
  const placed = new Set([...melds.flat(), ...laidOff]);
  const loose = cards.filter((card) => !placed.has(card));
  loose.sort((a, b) => (b % 13) - (a % 13) || a - b);
  return {
    melds: melds.map((meld) => meld.map(nameOf)),
    laid_off: laidOff.map(nameOf),
    loose: loose.map(nameOf),
    deadwood: loose.reduce((sum, card) => sum + Math.min((card % 13) + 1, 10), 0),
    hidden: 0,
  };
}

/** Show only the cards that everyone saw the seat take from the pile. */
function faceDown({ taken, count }) {
  const loose = taken.toSorted((a, b) => a - b).map(nameOf);
  return { melds: [], laid_off: [], loose, deadwood: null, hidden: count - loose.length };
}

function withFrames({ dealt, upcard, seats: movers, moves, new_melds: newMelds, notes, ...hand }) {
  const count = Math.max(...dealt.map(([cards]) => cardsIn(cards).length));
  const seats = dealt.map(([cards, melds]) => ({
    open: cards > 0,
    cards: cardsIn(cards),
    melds: melds.map(cardsIn),
    taken: [],
    count,
  }));
  const pile = [upcard];
  let stock = 51 - count * seats.length;
  const position = () => ({
    holdings: seats.map((seat) => (seat.open ? faceUp(seat) : faceDown(seat))),
    covered: seats.map(faceDown),
    top: nameOf(pile.at(-1)),
    under: nameOf(pile.at(-2)),
    stock,
  });

  const frames = [position()];
  [...movers].map(Number).forEach((at, index) => {
    const move = parseInt(moves.slice(2 * index, 2 * index + 2), 16);
    const [seat, card] = [seats[at], move & 63];
    const verb = move === NO_CARD ? "pass" : VERBS[move >> 6];
    const others = (cards) => cards.filter((held) => held !== card);
    if (verb === "take") seat.taken.push(pile.pop());
    if (verb === "draw") stock--;
    if (verb === "discard") pile.push(card);
    if (verb === "take" || verb === "draw") {
      seat.cards.push(card);
      seat.count++;
    } else if (card !== NO_CARD) {
      // After a knock, a card that went missing from the known ones would name the discard.
      [seat.cards, seat.taken] = [others(seat.cards), verb === "knock" ? [] : others(seat.taken)];
      seat.count--;
    }
    seat.melds = newMelds[index]?.map(cardsIn) ?? seat.melds;
    frames.push({
      seat: at,
      verb,
      card: nameOf(card),
      bigGin: verb === "knock" && card === NO_CARD,
      note: notes[index] ?? "",
      ...position(),
    });
  });

  const shown = ([cards, melds, laidOff]) =>
    faceUp({ cards: cardsIn(cards), melds: melds.map(cardsIn), laidOff: cardsIn(laidOff) });
  const { holdings, covered } = frames.at(-1);
  const spreads = hand.ending?.shown && hand.ending.spreads.map(shown);
  const ending = hand.ending && {
    ...hand.ending,
    holdings: spreads || holdings,
    covered: spreads || covered,
  };
  return { ...hand, frames, ending };
}

export const framed = (game) => ({ ...game, hands: game.hands.map(withFrames) });

// Turn the short form of a replay that a report holds into the frames that the server sends.
//
// compact_replay.py writes that form. Cards are numbers there (13 * suit + rank - 1), and sets of
// cards are bit masks.

const NO_CARD = 52;
const VERBS = ["take", "draw", "discard", "knock"];

const nameOf = (card) =>
  card === undefined || card === NO_CARD
    ? null
    : "A23456789TJQK"[card % 13] + "scdh"[Math.floor(card / 13)];

/** List a mask's cards in ascending order. A mask is too wide for JavaScript's bit operators. */
const cardsIn = (mask) =>
  [...mask.toString(2)].reverse().flatMap((bit, card) => (bit === "1" ? [card] : []));

/** Return a seat's holding as it sees it, and as the other seats do. */
function holdingsOf({ cards, melds, laidOff = [] }, taken) {
  const placed = new Set([...melds.flat(), ...laidOff]);
  const ascending = cards.toSorted((a, b) => a - b);
  const loose = ascending.filter((card) => !placed.has(card)).sort((a, b) => (b % 13) - (a % 13));
  const known = ascending.filter((card) => taken.has(card)).map(nameOf);
  const hidden = cards.length - known.length;
  return [
    {
      melds: melds.map((meld) => meld.map(nameOf)),
      laid_off: laidOff.map(nameOf),
      loose: loose.map(nameOf),
      deadwood: loose.reduce((sum, card) => sum + Math.min((card % 13) + 1, 10), 0),
      known,
      hidden: 0,
    },
    { melds: [], laid_off: [], loose: known, deadwood: null, known, hidden },
  ];
}

/** Expand one hand. The holdings of its frames are added to the list `holdings`. */
function expandHand(compact, holdings) {
  const [pile, taken] = [[compact.upcard], new Set()];
  const indexes = (seat) => holdingsOf(seat, taken).map((holding) => holdings.push(holding) - 1);
  const seats = compact.dealt.map(([cards, melds]) => ({
    cards: cardsIn(cards),
    melds: melds.map(cardsIn),
  }));
  const current = seats.map(indexes);
  let { stock } = compact;
  const position = () => ({
    holdings: current.map(([own]) => own),
    covered: current.map(([, covered]) => covered),
    top: nameOf(pile.at(-1)),
    under: nameOf(pile.at(-2)),
    stock,
  });

  const frames = [position()];
  [...compact.seats].map(Number).forEach((at, index) => {
    const move = parseInt(compact.moves.slice(2 * index, 2 * index + 2), 16);
    const [seat, card] = [seats[at], move & 63];
    const verb = move === NO_CARD ? "pass" : VERBS[move >> 6];
    if (verb === "take") taken.add(pile.pop());
    if (verb === "draw") stock--;
    if (verb === "discard") pile.push(card);
    if (verb === "take" || verb === "draw") seat.cards.push(card);
    else seat.cards = seat.cards.filter((held) => held !== card);
    seat.melds = compact.new_melds[index]?.map(cardsIn) ?? seat.melds;
    current[at] = indexes(seat);
    frames.push({
      seat: at,
      verb,
      card: nameOf(card),
      public_card: verb === "take" || verb === "discard" ? nameOf(card) : null,
      note: compact.notes[index] ?? "",
      ...position(),
    });
  });

  const { spreads, ...ending } = compact.ending;
  const final = spreads.map(([cards, melds, laidOff]) =>
    indexes({ cards: cardsIn(cards), melds: melds.map(cardsIn), laidOff: cardsIn(laidOff) }),
  );
  ending.holdings = final.map(([own]) => own);
  ending.covered = ending.shown ? ending.holdings : final.map(([, covered]) => covered);
  const { dealer, knock_limit, multiplier, scores } = compact;
  return { dealer, knock_limit, multiplier, frames, ending, scores };
}

export function expandReplay({ compact_hands: compact, ...game }) {
  if (!compact) return game;
  const holdings = [];
  return { ...game, hands: compact.map((hand) => expandHand(hand, holdings)), holdings };
}

// The table at which a person plays against bots, for `upcard play`.
//
// The server sends the game so far as a replay of what this seat has seen, with the legal moves.
// The page steps through the moves that are new, and then offers those legal moves.

import { drawTable, seatColour } from "./card-table.js";
import { cardName } from "./cards.js";
import { fill, html, joined, panel, refill, table } from "./dom.js";
import { signed } from "./format.js";
import { framed } from "./frames.js";
import { resultPanel } from "./game-facts.js";
import { gameUrl, nameOf } from "./links.js";
import { captionOf, frameWords, sceneOf, stepsOf } from "./replay-steps.js";
import { load, send } from "./source.js";

const OPPONENT_MILLISECONDS = 750;
const ANIMATION_MILLISECONDS = 300;
const RETRY_MILLISECONDS = 2000;

/** List the buttons for a step, as `{label, key, move}`. A button with no `move` is disabled. */
function choicesAt({ legal }, selected) {
  const choice = (label, key, move) => ({ label, key, move: legal.includes(move) && move });
  if (legal.includes("take")) {
    const refuse = legal.includes("pass")
      ? choice("Pass", "p", "pass")
      : choice("Draw from the stock", "s", "draw");
    return [refuse, choice("Take the top card", "t", "take")];
  }
  return [
    choice("Discard", "d", `discard ${selected}`),
    choice("Knock", "k", `knock ${selected}`),
    legal.includes("big-gin") && choice("Big gin", "g", "big-gin"),
  ].filter(Boolean);
}

function promptFor({ legal, deadwood_after: deadwoodAfter }, selected) {
  if (legal.includes("pass")) return "Take the card that was turned up, or pass.";
  if (legal.includes("take")) return "Your turn: draw a card.";
  const canKnock = legal.some((move) => move.startsWith("knock"));
  if (!selected) return `Choose a card to discard.${canKnock ? " You can knock." : ""}`;
  const knock = legal.includes(`knock ${selected}`) && ", so you can knock";
  return ["Without ", cardName(selected), ` you have ${deadwoodAfter[selected]} deadwood`, knock, "."];
}

function scoreSheet(game, handsOver) {
  const points = (seat) => (hand) => hand.ending.points[seat] || "–";
  const columns = [
    ["Hand", "", (_, at) => at + 1],
    ...game.bots.map((name, seat) => [nameOf(name), ".number", points(seat)]),
  ];
  const hands = game.hands.slice(0, handsOver);
  return panel(
    `Game ${game.id}, to ${game.target} points`,
    hands.length ? table(".sheet", columns, hands) : html("p.soft", "No hand is over yet."),
  );
}

function moveRows(game, step) {
  const hand = game.hands[step.hand];
  const row = (frame) =>
    html(
      "li",
      html("span.dot", seatColour(frame.seat ?? hand.dealer)),
      html("span", frameWords(game, hand, frame)),
    );
  return hand.frames.slice(0, step.move + 1).map(row);
}

/** Name a step of a game's state, to remember across a reload that it has been seen. */
const stepKey = (game, at) => `seen ${game.version} ${at}`;

/** Open at the newest step, or at a hand's ending that the person has not gone on from. */
function firstStep(game, steps) {
  const moved = steps.findLastIndex((s) => game.hands[s.hand].frames[s.move]?.seat === game.seat);
  const unseen = (at) => at > moved && !sessionStorage.getItem(stepKey(game, at));
  const ending = steps.findIndex((step, at) => step.ending && unseen(at));
  return ending < 0 ? steps.length - 1 : ending;
}

export async function playPage({ signal }) {
  let game = await load("play").then(framed, () => {
    throw new Error("Nobody is playing here. Start a game with: upcard play BOT");
  });
  const playedSteps = () => stepsOf(game).filter((s) => !s.ending || game.hands[s.hand].ending);
  let steps = playedSteps();
  let [at, selected, timer, problem] = [firstStep(game, steps), null, null, ""];
  /** The finished game as the replay has it, with its luck. */
  let stored = null;
  let choices = [];

  const [felt, caption] = [html("div"), html("p.caption", { "aria-live": "polite" })];
  const [buttons, sheet, moves] = [html("div.choices"), html("div"), html("ol.moves.plain")];
  const result = html("div.slot");
  const atEnd = () => at === steps.length - 1;
  const onTurn = () => atEnd() && game.legal.length > 0;
  const selectable = () => (onTurn() ? Object.keys(game.deadwood_after) : []);

  async function play(move) {
    const { version } = game;
    problem = "";
    await send("play/move", { version, move }).catch((error) => {
      // A second click arrives after the first has changed the game, and is simply dropped.
      if (error.status !== 409) problem = error.message;
    });
    if (problem) showControls();
  }

  function act(move) {
    if (move === "continue") {
      sessionStorage.setItem(stepKey(game, at), "yes");
      go(at + 1);
    } else if (move === "replay") location.hash = gameUrl(game.id);
    else if (move) play(move);
  }

  function endOfGameWords() {
    const totals = game.bots.map((name, seat) => [nameOf(name), ` ${game.totals[seat]}`]);
    const gain = stored?.id === game.id && stored.luck && signed(100 * stored.luck[game.seat]);
    return [
      ["With bonuses: ", joined(totals, ", "), "."],
      gain && ` The luck of the cards moved your chance to win by ${gain}%.`,
    ];
  }

  function showControls() {
    const step = steps[at];
    let prompt = "";
    choices = [];
    if (onTurn()) [choices, prompt] = [choicesAt(game, selected), promptFor(game, selected)];
    else if (atEnd() && game.finished) {
      prompt = endOfGameWords();
      choices = [
        { label: "See the replay", key: "r", move: "replay" },
        { label: "Play again", key: "n", move: "again" },
      ];
    } else if (step.ending) choices = [{ label: "Next hand", key: "n", move: "continue" }];
    fill(
      caption,
      html("span.soft", captionOf(game, step, null)),
      html(problem ? "b.bad" : "b", problem || prompt),
    );
    const button = ({ label, key, move }) =>
      html(
        "button.primary",
        { type: "button", disabled: !move, "data-move": move, "aria-keyshortcuts": key },
        label,
        html("kbd", { "aria-hidden": "true" }, key.toUpperCase()),
      );
    refill(buttons, choices.map(button));
    refill(result, atEnd() && stored?.id === game.id && resultPanel(stored));
    for (const card of felt.querySelectorAll(".near .card")) {
      card.classList.toggle("selectable", selectable().includes(card.dataset.key));
      card.classList.toggle("selected", card.dataset.key === selected);
    }
    const offered = (move) => onTurn() && game.legal.includes(move);
    felt.querySelector(".stock")?.classList.toggle("selectable", offered("draw"));
    felt.querySelector(".pile")?.classList.toggle("selectable", offered("take") || !!selected);
  }

  function go(index) {
    const animation = index === at + 1 && steps[index].move > 0 ? ANIMATION_MILLISECONDS : 0;
    [at, selected] = [index, null];
    const step = steps[at];
    const scene = sceneOf(game, step, null);
    const acting = onTurn() ? game.seat : scene.acting;
    drawTable(felt, { ...scene, nearest: game.seat, acting }, animation);
    felt.querySelectorAll(".nameplate a").forEach((link) => link.removeAttribute("href"));
    refill(sheet, scoreSheet(game, step.hand + step.ending));
    refill(moves, moveRows(game, step));
    moves.scrollTop = moves.scrollHeight;
    showControls();
    scheduleNextStep();
  }

  /** Show the next new step after a pause. After a hand's ending, the person says when. */
  function scheduleNextStep() {
    clearTimeout(timer);
    if (atEnd() || steps[at].ending) return;
    const { hand, move } = steps[at + 1];
    const { frames } = game.hands[hand];
    const { seat, verb } = frames[move] ?? {};
    // A draw after everyone has passed is forced, so it waits like an opponent's move.
    const forced = verb === "draw" && frames[move - 1].verb === "pass";
    timer = setTimeout(() => go(at + 1), seat === game.seat && !forced ? 0 : OPPONENT_MILLISECONDS);
  }

  async function loadStored() {
    if (!game.finished || stored?.id === game.id) return;
    const [replay, chances] = await Promise.all(
      [`games/${game.id}`, game.bots.length === 2 && `games/${game.id}/chances`].map(
        (route) => route && load(route).catch(() => null),
      ),
    );
    stored = replay && { ...replay, luck: chances?.luck };
    showControls();
  }

  function accept(latest) {
    const [isNewGame, changed] = [latest.id !== game.id, latest.version !== game.version];
    [game, problem] = [latest, ""];
    steps = playedSteps();
    if (isNewGame || at >= steps.length) go(0);
    else if (changed) {
      selected = null;
      scheduleNextStep();
    }
    showControls();
    loadStored();
  }

  async function followServer() {
    while (!signal.aborted) {
      try {
        accept(framed(await load("play", { after: game.version }, signal)));
      } catch (error) {
        problem = error.message;
        showControls();
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      }
    }
  }

  function select(card) {
    selected = card;
    showControls();
  }

  function onTableClick({ target }) {
    if (!target.closest(".selectable")) return;
    const card = target.closest(".near .card")?.dataset.key;
    if (card && card !== selected) select(card);
    else if (selected) play(`discard ${selected}`);
    else play(target.closest(".stock") ? "draw" : "take");
  }

  function onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const cards = [...felt.querySelectorAll(".near .selectable")].map((card) => card.dataset.key);
    if (direction && cards.length) {
      const from = selected ? cards.indexOf(selected) : Math.min(0, -direction);
      select(cards.at((from + direction) % cards.length));
    } else {
      const choice = choices.find(({ key }) => key === event.key.toLowerCase());
      if (!choice || event.repeat) return;
      act(choice.move);
    }
    event.preventDefault();
  }

  felt.addEventListener("click", onTableClick);
  buttons.addEventListener("click", ({ target, detail: clicks }) => {
    // The second click of a double click could land on a button that has only just appeared.
    if (clicks < 2) act(target.closest("button")?.dataset.move);
  });
  document.addEventListener("keydown", onKey, { signal });
  signal.addEventListener("abort", () => clearTimeout(timer));
  go(at);
  loadStored();
  followServer();

  const help = "Choose a card with a click or the arrow keys. A second click discards it.";
  const stage = html("div.stage", html("div.table", felt), caption, buttons);
  const side = html("div.stack.beside", result, sheet, panel("This hand", moves));
  const main = html("div.stack", stage, html("p.soft.small.help", help));
  return { title: "Play", element: html("div.play.columns", main, side) };
}

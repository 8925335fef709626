// An Upcard bot for Node. It holds the stream to the referee; strategy.js picks the moves.

const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const grpc = require("@grpc/grpc-js");
const protoLoader = require("@grpc/proto-loader");
const { cardsOf, decide } = require("./strategy");

const RETRY_MILLISECONDS = 200;

const definition = protoLoader.loadSync(path.join(__dirname, "referee.proto"), {
  longs: Number,
  enums: String,
  defaults: true,
  oneofs: true,
});
const { RefereeService } = grpc.loadPackageDefinition(definition).upcard.v1;

// A batch holds its requests as columns.
function requestAt(batch, row) {
  return {
    ask: batch.asks[row],
    hand: cardsOf(batch.hands[row]),
    topDiscard: batch.topDiscards[row],
    legalDiscards: cardsOf(batch.legalDiscards[row]),
    legalKnocks: cardsOf(batch.legalKnocks[row]),
  };
}

// An exception costs the game at that table, and the other tables play on.
function addAnswer(answers, id, request) {
  let move = { action: "ACTION_UNSPECIFIED" };
  try {
    move = decide(request);
  } catch (error) {
    const failure = { message: `threw ${error}`, traceback: error.stack };
    answers.details.push({ id, failure });
  }
  answers.ids.push(id);
  answers.actions.push(move.action);
  answers.cards.push(move.card ?? 0);
}

// The clock runs from the last answer sent, so finished answers must not wait for the rest.
async function answerBatch(call, batch, moveSeconds) {
  let row = 0;
  while (row < batch.ids.length && !call.destroyed) {
    const answers = { ids: [], actions: [], cards: [], details: [] };
    const sendAt = performance.now() + (moveSeconds * 1000) / 10;
    do {
      addAnswer(answers, batch.ids[row], requestAt(batch, row));
    } while (++row < batch.ids.length && performance.now() < sendAt);
    call.write({ answers });
    // Node sends nothing while this code runs.
    if (row < batch.ids.length) await sleep(1);
  }
}

// Plays on one stream until Goodbye, and throws if it ends sooner.
async function playStream(address, token, link) {
  const referee = new RefereeService(address, grpc.credentials.createInsecure(), {
    "grpc.enable_http_proxy": 0,
    "grpc.use_local_subchannel_pool": 1, // A retry dials at once, with no shared back-off.
  });
  const call = referee.Play();
  try {
    call.write({ hello: { version: 1, token, session: link.welcome?.session } });
    for await (const message of call) {
      // Any other kind of message comes from a later referee, and is skipped.
      if (message.body === "welcome") {
        link.welcome = message.welcome;
        link.droppedAt = null;
      } else if (message.body === "batch") {
        await answerBatch(call, message.batch, link.welcome.moveSeconds);
      } else if (message.body === "goodbye") {
        return;
      }
    }
    throw Object.assign(new Error("the stream ended"), { code: grpc.status.UNAVAILABLE });
  } finally {
    call.on("error", () => {}).cancel();
    referee.close();
  }
}

// The strategy has no memory, so a batch that is sent again is simply answered again.
async function play(address, token) {
  const link = { welcome: null, droppedAt: null };
  for (;;) {
    try {
      return await playStream(address, token, link);
    } catch (error) {
      if (error.code !== grpc.status.UNAVAILABLE || !link.welcome) throw error;
      link.droppedAt ??= performance.now();
      if (performance.now() - link.droppedAt > link.welcome.graceSeconds * 1000) throw error;
      await sleep(RETRY_MILLISECONDS);
    }
  }
}

const { UPCARD_ADDRESS, UPCARD_TOKEN } = process.env;
if (!UPCARD_ADDRESS || !UPCARD_TOKEN) {
  console.error("Set UPCARD_ADDRESS and UPCARD_TOKEN, or let `upcard run` start this bot.");
  process.exit(2);
}
play(UPCARD_ADDRESS, UPCARD_TOKEN).catch((error) => {
  console.error(error.message);
  process.exit(1);
});

// Where the data comes from: the server, or a report's own file.

import { framed } from "./frames.js";
import { query } from "./links.js";

const embedded = JSON.parse(document.getElementById("embedded")?.textContent ?? "null");

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")),
  ).json();
}

/** A report's data, or null when the page is served. */
export const report = embedded && (await unpack(embedded.data));

/** Whether a game can be replayed here. */
export const has = (id) => !embedded || Object.hasOwn(embedded.replays, id);

function reportedBot(name, version) {
  const versions = report.bots.filter((bot) => bot.bot === name);
  const found = version
    ? versions.find((bot) => bot.version === Number(version))
    : (versions.find((bot) => bot.current) ?? versions.at(-1));
  if (!found)
    throw new Error(`There is no bot called ${name}${version ? ` in version ${version}` : ""}.`);
  return found;
}

/** Apply the filters of /api/games to the games that a report holds. */
function reportedGames({ bot, version, opponent, result, faults, counted, offset }) {
  const [own, other] = [bot && reportedBot(bot, version), opponent && reportedBot(opponent)];
  const sits = (who, row, seat) => row.bots[seat] === who.bot && row.versions[seat] === who.version;
  const fits = (row, seat) =>
    (!own || sits(own, row, seat)) &&
    (!other || row.bots.some((_, at) => at !== seat && sits(other, row, at))) &&
    (!result ||
      row.outcomes[seat] === result ||
      (result === "forfeit" && row.faults.some((fault) => fault.seat === seat)));
  const all = report.rows.filter(
    (row) => (!faults || row.faults.length) && row.bots.some((_, seat) => fits(row, seat)),
  );
  const inPlay = (row) => row.bots.every((name, at) => reportedBot(name, row.versions[at]).current);
  const canCount = counted && [own, other].every((who) => !who || who.current);
  const rows = canCount && report.bots.some((each) => !each.current) ? all.filter(inPlay) : all;
  const first = Number(offset ?? 0);
  return {
    total: rows.length,
    uncounted: all.length - rows.length,
    limit: report.limit,
    games: rows.slice(first, first + report.limit),
  };
}

async function fromReport(route, params) {
  if (route === "summary") return report.summary;
  if (route === "rounds") return report.rounds;
  if (route === "bot") return reportedBot(params.name, params.version);
  if (route === "games") return reportedGames(params);
  const [, id, part] = route.split("/");
  if (!has(id)) throw new Error(`Game ${id} is not in this report.`);
  const game = await unpack(embedded.replays[id]);
  return part === "chances" ? (game.chances ?? null) : game;
}

async function request(route, options) {
  const response = await fetch(`api/${route}`, options).catch(() => {
    throw new Error("The server does not answer. Is Upcard still running?");
  });
  if (response.status === 204) return null;
  const body = await response
    .json()
    .catch(() => ({ error: "The server is busy. Try again soon." }));
  if (body.error) throw Object.assign(new Error(body.error), { status: response.status });
  return body;
}

export async function load(route, params = {}, signal = null) {
  return report ? fromReport(route, params) : request(`${route}${query(params)}`, { signal });
}

export const loadGame = async (id) => framed(await load(`games/${encodeURIComponent(id)}`));

/** Return the crosstable, or at least one bot's row of it. A large field's summary has none. */
export async function loadCrosstable(summary, name) {
  if (Object.keys(summary.crosstable).length || !summary.games) return summary.crosstable;
  return (await load("crosstable", { name })).crosstable;
}

export const send = (route, data) => request(route, { method: "POST", body: JSON.stringify(data) });

/** Call `changed` when there is a new summary, and `lost` when the server is gone. */
export function subscribe(changed, lost) {
  let events = null;
  let retry = null;
  function connect() {
    events?.close();
    clearTimeout(retry);
    // A browser allows a site six connections, which tabs in the background must not use up.
    if (document.hidden) return;
    events = new EventSource("api/events");
    events.onmessage = changed;
    events.onerror = () => {
      lost();
      events.close();
      retry = setTimeout(connect, 2000);
    };
  }
  document.addEventListener("visibilitychange", connect);
  connect();
}

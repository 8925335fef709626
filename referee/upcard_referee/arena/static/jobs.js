// The state of an entrant's latest submission and practice match.

import { html } from "../static/dom.js";
import { plural } from "../static/format.js";
import { nameOf } from "../static/links.js";

const box = (kind, title, ...children) =>
  html(`div.outcome.${kind}`, html("p", html("strong", title)), children);

const remarks = (job) => job.remarks.map((text) => html("p.soft.small", text));

/** A job that the page has only just started, or that was refused before it began. */
export const sending = (label) => ({ state: "sending", label });
export const refused = (error) => ({ state: "failed", reason: error.message, closed: error.closed });

/** Whether what has happened since, such as an extension or a withdrawal, makes a result untrue. */
function isOutdated(job, state, current) {
  if (job.state === "accepted") return job.version !== current?.version;
  return job.closed && !state.closed;
}

export function withdrawal([latest]) {
  if (!latest || latest.current) return null;
  const text = html("p", "You have no bot in play.");
  return box("wrong", `The organizer has withdrawn version ${latest.version}`, text);
}

export function submissionOutcome(job, state, current) {
  if (!job || isOutdated(job, state, current)) return null;
  const label = html("p.soft", nameOf(job.label));
  const stays = current ? `Version ${current.version} stays in play.` : "You have no bot in play.";
  switch (job.state) {
    case "sending":
      return box("busy", ["Sending ", nameOf(job.label), "…"]);
    case "running":
      return box("busy", "The arena is trying your bot in a few games…", label);
    case "accepted":
      return box("good", `Accepted as version ${job.version}`, label, remarks(job));
    case "rejected":
      return box(
        "wrong",
        `Rejected: it ${job.reason}`,
        label,
        job.detail && html("pre", job.detail),
        remarks(job),
        html("p.soft", stays),
      );
    case "failed":
      return box("wrong", "Not submitted", job.label && label, html("p", job.reason));
  }
}

function practiceResult(job, unit) {
  const played = job.wins + job.losses + job.draws;
  const record = `won ${job.wins}, lost ${job.losses}${job.draws ? `, drew ${job.draws}` : ""}`;
  return box(
    job.forfeits ? "wrong" : "good",
    [nameOf(job.label), " against ", nameOf(job.opponent), `: ${record}`],
    played < job.planned &&
      html("p.soft", `Time ran out after ${played} of ${plural(job.planned, unit)}.`),
    job.opponent_forfeits > 0 &&
      html("p.soft", `Your opponent forfeited ${plural(job.opponent_forfeits, "game")}.`),
    job.forfeits > 0 &&
      html("p", `Your bot forfeited ${plural(job.forfeits, "game")}. In the first, it ${job.reason}`),
    job.detail && html("pre", job.detail),
    remarks(job),
    played > 0 && html("p", html("a", { href: "practice/#/games" }, "Replay these games")),
  );
}

export function practiceOutcome(job, unit) {
  switch (job?.state) {
    case "sending":
      return box("busy", "Starting…");
    case "running":
      return box("busy", ["Playing ", nameOf(job.label), " against ", nameOf(job.opponent), "…"]);
    case "played":
      return practiceResult(job, unit);
    case "failed":
      return box("wrong", "Not played", html("p", job.reason));
  }
}

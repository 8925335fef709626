// An entrant's versions, and the faults and notes of one of them.

import { html, joined, panel, table } from "../static/dom.js";
import { plural, words } from "../static/format.js";
import { botUrl, endUrl, moveUrl, nameOf } from "../static/links.js";

/** Show a time in the reader's own zone. */
export const localTime = (iso, extra) =>
  new Date(iso).toLocaleString(undefined, {
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
    ...extra,
  });

function description(version) {
  const uploaded = version.kind !== "remote";
  const facts = [
    uploaded ? version.label : "from your machine",
    version.submitted_at && localTime(version.submitted_at),
    uploaded && version.first_with_code < version.version && `same code as version ${version.first_with_code}`,
  ];
  return facts.filter(Boolean).map((fact) => html("span.soft.small.clip", { title: fact }, fact));
}

export function versionsPanel(state, restore) {
  const name = (each) => [
    html(
      "a",
      { href: `../${botUrl(state.alias ?? state.name, !each.current && each.version)}` },
      `Version ${each.version}`,
    ),
    description(each),
  ];
  const action = (each) =>
    each.current
      ? html("span.tag", "in play")
      : each.kind !== "remote" &&
        html(
          "button",
          {
            disabled: state.closed,
            "aria-label": `Restore version ${each.version}`,
            onclick: () => restore(each.version),
          },
          "Restore",
        );
  const columns = [
    ["Your versions", ".version", name],
    ["", ".number", action],
  ];
  return state.versions.length
    ? panel(null, html("div.scrolling", table("", columns, state.versions)))
    : panel("Your versions", html("p.soft", "None yet."));
}

const gameTitle = (game) => [
  `Game ${game.game} against `,
  joined(game.opponents.map(nameOf), ", "),
];

/** The lists are redrawn as games end and names change, so what is being read must stay open. */
const foldOut = (id, opened, ...children) =>
  html("details", { id, open: opened.includes(id) }, children);

function fault(each, opened) {
  return foldOut(
    `fault-${each.game}`,
    opened,
    html("summary", gameTitle(each), " ", html("span.tag.bad", words(each.kind))),
    html("p", `It ${each.message}`),
    each.detail && html("pre", each.detail),
    html("p.small", html("a", { href: `../${endUrl(each.game)}` }, "Replay the game")),
  );
}

function notes(game, opened) {
  const note = ({ hand, move, text }) =>
    html(
      "li",
      html(
        "a.small",
        { href: `../${moveUrl(game.game, hand + 1, move + 1)}` },
        `Hand ${hand + 1}, move ${move + 1}`,
      ),
      html("bdi", text),
    );
  return foldOut(
    `notes-${game.game}`,
    opened,
    html("summary", gameTitle(game), " ", html("span.tag", plural(game.notes.length, "note"))),
    html("ol.notes.scrolling", game.notes.map(note)),
  );
}

export function outputLists(output, opened) {
  const more = [output.faults, output.notes].some((games) => games.length === output.limit);
  return [
    html("h3", "Faults"),
    output.faults.length ? output.faults.map((each) => fault(each, opened)) : html("p.soft", "None."),
    html("h3", "Notes"),
    output.notes.length
      ? output.notes.map((each) => notes(each, opened))
      : html("p.soft", "None. A bot leaves one with ", html("code", "self.note(text)"), "."),
    more &&
      html(
        "p.soft.small",
        `These are the last ${output.limit} games that have any. `,
        html("code", "upcard arena download"),
        " saves the rest.",
      ),
  ];
}

// Every page's address is in the fragment, so that it also works in a file.

import { html } from "./dom.js";

/** Return `?a=1&b=2`, without the empty values. */
export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const botUrl = (name, version) => `#/bots/${encodeURIComponent(name)}${query({ version })}`;

export const gamesUrl = (filter) => `#/games${query(filter)}`;

export const gameUrl = (id) => `#/games/${id}`;

export const endUrl = (id) => `${gameUrl(id)}/end`;

/** Hands, moves and seats count from 1 here. Move 0 is the deal. */
export const moveUrl = (id, hand, move, seat) => `${gameUrl(id)}/${hand}/${move}${query({ seat })}`;

/** A name is isolated, so that one in a right-to-left script cannot reorder its neighbours. */
export const nameOf = (name) => html("bdi", name);

export function botLink(name, classes = "") {
  return html(`a.name${classes}`, { href: botUrl(name), title: name }, nameOf(name));
}

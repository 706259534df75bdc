// What the visitor has chosen. The address holds the search and the open item, so that the back
// button and links work; the browser's storage holds the rest.

import { info } from "./catalogue.js";

// Another model may be served at this address later.
const KEY = `recsys ${location.pathname} ${JSON.stringify([info.columns, Boolean(info.scale)])}`;
const listeners = [];

function stored() {
  try {
    return JSON.parse(localStorage.getItem(KEY));
  } catch {
    return null; // storage is turned off
  }
}

function place() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return { item: parameters.get("item"), query: parameters.get("q") ?? "" };
}

export const state = {
  history: [], // of {item, title, value}, oldest first; the value is null without stars
  pins: [], // of {item, title}
  filter: "",
  rules: { limit: "", boost: "", diversity: "0", same: "" },
  ...stored(),
  ...place(),
};

export const onChange = (listener) => listeners.push(listener);

export function change(changes) {
  const { item, query, ...kept } = Object.assign(state, changes);
  try {
    localStorage.setItem(KEY, JSON.stringify(kept));
  } catch {
    // The page works on, but forgets at a reload.
  }
  for (const listener of listeners) listener();
}

export const linkTo = (item) => `#${new URLSearchParams({ item })}`;

/** Typing on adds no step for the back button. */
export function search(query) {
  const address = `#${query && new URLSearchParams({ q: query })}`;
  history[state.query ? "replaceState" : "pushState"](null, "", address);
  change(place());
}

export const entryOf = (list, item) => state[list].find((entry) => entry.item === item);

/** Adds an entry to the history or the pins or, with none, takes the item out. */
export function put(list, item, entry) {
  const others = state[list].filter((each) => each.item !== item);
  change({ [list]: entry ? [...others, { item, ...entry }] : others });
}

addEventListener("hashchange", () => change(place()));
addEventListener("storage", () => change(stored()));

// A filter as people type it, such as "time travel comedy, 1990-1999", in the service's syntax.

import { commonTags, flags, groupings, numeric, plain, spoken, valuesOf } from "./catalogue.js";
import { ask } from "./service.js";
import { change, state } from "./state.js";

const SYNTAX = /[:"“()*]|(^|\s)[-+]\p{L}|\b(AND|OR|NOT)\b/u;
const AMOUNT = String.raw`\p{Sc}?\s*(\d+(?:\.\d+)?)\s*\p{Sc}?`;
const RANGES = [
  [String.raw`${AMOUNT}\s*(?:-|–|to)\s*${AMOUNT}`, (low, high) => `[${low} TO ${high}]`],
  [String.raw`(?:under|below|before|<)\s*${AMOUNT}`, (high) => `<${high}`],
  [String.raw`(?:up to)\s*${AMOUNT}`, (high) => `<=${high}`],
  [String.raw`(?:over|above|after|>)\s*${AMOUNT}`, (low) => `>${low}`],
  [String.raw`(\d{3}0)s`, (decade) => `[${decade} TO ${Number(decade) + 9}]`],
].map(([pattern, range]) => [new RegExp(String.raw`(?<!\S)${pattern}(?!\S)`, "giu"), range]);
const LONGEST_PHRASE = 4;
const MOST_WORDS = 12;
const MOST_RANGES = 5;
const known = new Map(); // by clause: does it match any item?

const quoted = (text) => `"${text.replace(/["”\\]/g, "\\$&")}"`;
const piecesOf = (text) =>
  (text.match(/(?:"(?:\\.|[^"\\])*"|[^,])+/g) ?? []).map((piece) => piece.trim()).filter(Boolean);

async function matchesAny(where) {
  if (!known.has(where)) {
    known.set(where, (await ask("search", { query: "*", where, n: 1 })).results.length > 0);
  }
  return known.get(where);
}

/** A yes-or-no column, or else the first that exists of a tag, a value, a year and a title. */
async function clauseFor(phrase) {
  const flag = flags.find((name) => plain(name) === plain(phrase));
  if (flag) return `${plain(flag)}:true`;
  const year = /^\d{4}$/.test(phrase) && numeric("year") ? [numeric("year")] : [];
  const columns = [...groupings, ...year, "title"].map((name) => `${plain(name)}:`);
  for (const clause of ["", ...columns].map((column) => column + quoted(phrase))) {
    if (await matchesAny(clause)) return clause;
  }
  return null;
}

/** The longest phrases that mean something, from the left. */
async function clausesFor(words) {
  if (!words.length) return [];
  for (let length = Math.min(words.length, LONGEST_PHRASE); length; length--) {
    const clause = await clauseFor(words.slice(0, length).join(" "));
    if (clause) return [clause, ...(await clausesFor(words.slice(length)))];
  }
  if (words[0].toLowerCase() === "and") return clausesFor(words.slice(1));
  throw new Error(`No tag, value or title matches “${words[0]}”.`);
}

async function read(piece) {
  if (SYNTAX.test(piece)) return [piece];
  const ranges = [];
  for (const [pattern, range] of RANGES) {
    piece = piece.replace(pattern, (text, first, second) => {
      const isYear = /^(19|20)\d\d$/.test(first);
      const column = (isYear && numeric("year")) || numeric("price");
      const needed = isYear ? "years" : "prices";
      if (!column) throw new Error(`“${text.trim()}” needs ${needed}, and these items have none.`);
      ranges.push(`${plain(column)}:${range(first, second)}`);
      return " ";
    });
  }
  const words = piece.match(/\S+/g) ?? [];
  if (words.length > MOST_WORDS) throw new Error("That is too long for a filter; try the search.");
  return [...(await clausesFor(words)), ...ranges];
}

/** Every piece must hold. Throws an error that names the cause if one cannot be read. */
export const whereOf = async (text) =>
  (await Promise.all(piecesOf(text).map(read))).flat().join(" ");

export const tagPiece = (tag) =>
  /^\p{L}+([_-]\p{L}+)*$/u.test(tag) ? spoken(tag) : quoted(spoken(tag));
export const isOn = (piece) => piecesOf(state.filter).includes(piece);

/** A range takes the place of another, as both together would seldom hold anything. */
export function toggle(piece) {
  const rivals = rangePieces.find((group) => group.includes(piece)) ?? [piece];
  const others = piecesOf(state.filter).filter((each) => !rivals.includes(each));
  change({ filter: (isOn(piece) ? others : [...others, piece]).join(", ") });
}

const ascending = (role) => (numeric(role) ? valuesOf(numeric(role)).sort((a, b) => a - b) : []);
const prices = ascending("price");
const quartiles = prices.length ? [1, 2, 3].map((step) => prices[(prices.length * step) >> 2]) : [];
const rangePieces = [
  quartiles.map((price) => `under ${Number(price.toPrecision(1))}`),
  ascending("year").map((year) => `${year - (year % 10)}s`),
].map((pieces) => [...new Set(pieces)].slice(-MOST_RANGES));

/** Pieces to click. */
export const facets = [...flags.map(spoken), ...rangePieces.flat(), ...commonTags.map(tagPiece)];

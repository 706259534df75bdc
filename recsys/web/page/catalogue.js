// What the model holds: the columns that a card can show, and those that controls can use.

import { insist } from "./service.js";

const ROLES = {
  image: /^(images?|thumbnail|poster|cover)(url|link|src)?$/,
  price: /^(regular|list|variant)?price$/,
  currency: /^currency$/,
  stock: /^((is)?(instock|available)|stock|availability|stockstatus)$/,
  sale: /^(is)?onsale$/,
  maker: /^(brand|manufacturer|authors?|artist|directors?)$/,
  description: /^((short|long|product)?description|bodyhtml|overview|plot|synopsis|abstract)$/,
  url: /^(product)?(url|link)$/,
  year: /^(release)?year$/,
};
const WORDS = {
  ratings: { invite: "Rate a few", chose: "rated" },
  purchases: {
    invite: "Mark a few as bought",
    chose: "bought",
    act: "I bought this",
    done: "Bought",
  },
  likes: { invite: "Like a few", chose: "liked", act: "Like", done: "Liked" },
};

export const plain = (name) => name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "");
export const spoken = (name) => name.replaceAll("_", " ").toLowerCase();
export const nameOf = (row) => row.title ?? `Item ${row.item}`;

export const info = await insist("info");
const names = Object.keys(info.columns).filter((name) => name !== "title");
const ofKind = (kind) => names.filter((name) => info.columns[name] === kind);

/** For each role, the catalogue's column, if it has one. */
export const columns = Object.fromEntries(
  Object.entries(ROLES).map(([role, usual]) => [
    role,
    names.find((name) => usual.test(plain(name))),
  ]),
);
export const numeric = (role) => (info.columns[columns[role]] === "number" ? columns[role] : null);
const { description, ...onCards } = columns;
export const fields = [...Object.values(onCards).filter(Boolean), "tags"];
export const flags = ofKind("boolean");

const shown = [description, columns.image, columns.url, columns.stock];
const texts = ofKind("text").filter((name) => !shown.includes(name));
const question = { query: "*", n: 300, fields: [...new Set([...fields, ...texts])] };
const { results: sample } = await insist("search", question).catch(() => ({ results: [] }));

export const valuesOf = (name) => sample.flatMap((row) => row[name] ?? []);
/** The text columns in which items share values, such as the brand. */
export const groupings = texts.filter((name) => {
  const values = valuesOf(name);
  const distinct = new Set(values).size;
  return distinct > 1 && distinct < 0.8 * values.length;
});
const tagCounts = Map.groupBy(valuesOf("tags"), (tag) => tag);
export const commonTags = [...tagCounts.keys()]
  .sort((a, b) => tagCounts.get(b).length - tagCounts.get(a).length)
  .slice(0, 10);

export const isSolr = "collection" in info;
const mostLiked = await insist("popular", { n: 1 }).catch(() => ({ results: [] }));
export const hasLikes = mostLiked.results.length > 0 || info.users > 0;
export const hasStars = Boolean(info.scale) && hasLikes;
export const words = WORDS[hasStars ? "ratings" : columns.price ? "purchases" : "likes"];

/** The values of up to five stars. */
export function starValues() {
  const [low, high] = info.scale;
  const lowest = 0 <= low && low <= high / 5 ? high / 5 : low;
  const five = [0, 1, 2, 3, 4].map((step) => lowest + (step * (high - lowest)) / 4);
  return [...new Set(five.map((value) => Number(value.toPrecision(3))))];
}

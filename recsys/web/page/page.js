// The page's lists, each drawn from the state.

import { card, detail } from "./cards.js";
import {
  commonTags,
  fields,
  hasLikes,
  hasStars,
  info,
  isSolr,
  nameOf,
  words,
} from "./catalogue.js";
import { paintControls, paintEntries, rules } from "./controls.js";
import { $, element, onTyping } from "./dom.js";
import { whereOf } from "./filter.js";
import { ask, Outage, service } from "./service.js";
import { Shelf } from "./shelf.js";
import { onChange, search, state } from "./state.js";

const LENGTH = 8;
const ORIGINAL =
  "It predicts a rating: the mean of your ratings of the items with the most similar tags.";
const TIES =
  " Near one of your ratings, the mean is that rating, so these tie and stand in the order" +
  " of their ids. A low rating of something like them moves them down.";
const hasOriginal = hasStars && commonTags.length > 0 && info.method === "hybrid" && !isSolr;
const [found, similar, forYou, original] = ["found", "similar", "for-you", "original"].map(
  (id) => new Shelf(id),
);
let opened = null;

function showFound() {
  const { query } = state;
  if (document.activeElement !== $("#search")) $("#search").value = query;
  if (!query.trim()) return found.hide();
  return found.show({
    path: "search",
    body: { query, n: LENGTH, fields },
    first: () =>
      ask("item", { item: query }).then(
        (row) => [row],
        () => [],
      ),
    card: (row) => card(row),
    whenEmpty: `Nothing is found for “${query}”.`,
  });
}

async function showOpened() {
  const [{ item }, article] = [state, $("#opened")];
  if (item === opened) return;
  opened = item;
  article.hidden = item === null;
  document.title = "recsys";
  if (item === null) return;
  article.replaceChildren(element("p.note", {}, "Loading…"));
  article.ariaBusy = true;
  article.scrollIntoView({ block: "nearest" });
  const content = await ask("item", { item }).then(detail, (error) => {
    if (error instanceof Outage && opened === item) opened = undefined; // so it is asked for again
    return [element("p.note.problem", {}, error.message)];
  });
  if (item !== state.item) return;
  article.replaceChildren(...content);
  article.ariaBusy = false;
  document.title = $("h2", article)?.textContent ?? "recsys";
  $("h2", article)?.focus();
  paintControls();
}

/** A list, with reasons that follow the same options. */
function showList(shelf, path, options, { about = {}, subject, note = () => null }) {
  const { item, ...shared } = options;
  const limits = options.where ? `passes the filter ${options.where}` : "is left";
  return shelf.show({
    path,
    subject,
    body: { ...options, n: LENGTH, fields },
    card: (row) => card(row, { question: { ...shared, ...about }, note: note(row) }),
    whenEmpty: `Nothing that this list could hold ${limits}.`,
  });
}

function showSimilar(options) {
  const {
    item,
    rules: { same },
  } = state;
  const how = { subject: item, about: { similar_to: item } };
  return showList(similar, "similar", { ...options, item, same: same || undefined }, how);
}

async function showForYou(options) {
  const rows = await showList(forYou, "recommendations", options, {});
  if (!rows) return;
  const isPersonal = rows.length ? !rows[0].fallback : state.history.length > 0;
  const heading = isPersonal ? "For you" : hasLikes ? "Popular now" : "From the catalogue";
  forYou.heading.textContent = heading;
  $(".lead", forYou.section).textContent = isPersonal
    ? `Because you ${words.chose}:`
    : `${words.invite}, and this list becomes yours.`;
  const first = rows.slice(0, 3).map(nameOf).join(" · ") || "nothing";
  $("#dock").replaceChildren(element("strong", {}, `${heading}: `), first);
  $("#status").textContent = `${heading}: ${first}`;
}

async function showOriginal(options) {
  if (!hasOriginal || !state.history.length) return original.hide();
  const isRuled = Object.values(rules()).some(Boolean);
  const note = (row) => !isRuled && !row.fallback && `Predicted rating ${row.score.toFixed(1)}`;
  const rows = await showList(original, "recommendations", { ...options, method: "mlt" }, { note });
  if (!rows) return;
  const tie = rows.length > 1 && rows[0].score === rows[1].score;
  $(".lead", original.section).textContent = ORIGINAL + (tie ? TIES : "");
}

async function showLists() {
  const { filter, item } = state;
  if (item === null || item !== similar.subject) similar.hide();
  const where = await whereOf(filter).catch((error) => error);
  if (filter !== state.filter || item !== state.item) return;
  const isRead = typeof where === "string";
  $("#where").textContent = isRead ? where && `where=${where}` : where.message;
  if (!isRead) {
    for (const shelf of [similar, original]) shelf.hide();
    return forYou.say(where.message);
  }
  const options = { where: where || undefined, ...rules() };
  const history = state.history.map((entry) => [entry.item, entry.value]);
  if (item !== null) showSimilar(options);
  showForYou({ ...options, history, fallback: true });
  showOriginal({ ...options, history, fallback: true });
}

let isForYouInView = true;
const paintDock = () => ($("#dock").hidden = isForYouInView || !state.history.length);

function show() {
  paintControls();
  paintEntries("history", ({ title, value }) => (value === null ? title : `${title} ★${value}`));
  paintDock();
  showFound();
  showOpened();
  showLists();
}

new IntersectionObserver(
  (entries) => {
    isForYouInView = entries.at(-1).isIntersecting;
    paintDock();
  },
  { rootMargin: "0px 0px -160px" },
).observe(forYou.list);
for (const button of [$("#skip"), $("#dock")]) {
  button.onclick = () => {
    forYou.heading.focus();
    forYou.section.scrollIntoView();
  };
}
onTyping($("#search"), (query, isEntered) => {
  search(query);
  if (isEntered) found.heading.focus();
});
$("#about").textContent = ["items", "users"]
  .filter((name) => info[name])
  .map((name) => `${info[name].toLocaleString("en")} ${name}`)
  .join(" · ");
onChange(show);
service.addEventListener("back", show);
show();

// Titles and tags are users' text: they reach the page as text nodes, never as markup.

const METHODS = ["hybrid", "mlt"];
const LENGTH = 8;
const REASONS = { prior: "Its appeal to anyone", popularity: "Users who like it" };
const ratings = new Map(); // by id, oldest first: {title, value}
const requests = new Map(); // by list: the latest call to fill it
let steps = [null]; // the values of the stars; a model of events has one, "liked"
let groups = 0;

const $ = (id) => document.getElementById(id);
const nameOf = (row) => row.title ?? `Item ${row.item}`;
const quoted = (text) => `"${text.replace(/["”\\]/g, "\\$&")}"`;

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

async function ask(path, body) {
  const response = await fetch(path, body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  // Ids stay text, since a number above 2 ** 53 would lose digits.
  const answer = JSON.parse(await response.text(), (key, value, context) =>
    key === "item" && typeof value === "number" ? context?.source ?? String(value) : value);
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** Fill a list, unless a later call has overtaken this one. An error shows in its place. */
async function fill(list, rows, whenEmpty = "") {
  requests.set(list, rows);
  list.ariaBusy = true;
  const note = (text) => (text ? [element("li", { className: "note" }, text)] : []);
  const children = await rows().catch((error) => note(error.message));
  if (requests.get(list) !== rows) return;
  list.replaceChildren(...(children.length ? children : note(whenEmpty)));
  list.ariaBusy = false;
}

const chip = (text, properties) => element("li", {}, element("button", properties, text));
const line = (...children) => element("div", { className: "line" }, ...children);
const score = (value) => element("span", { className: "score" }, value.toFixed(2));
const titleButton = (row) =>
  element("button", { className: "title", onclick: () => choose(row) }, nameOf(row));
const tagList = (terms) => element("ul", { className: "chips" }, ...terms.map(tagChip));

function tagChip(term) {
  const tag = term.replaceAll("_", " ");
  const onclick = () => {
    $("filter").value = quoted(tag);
    $("filter").scrollIntoView({ block: "nearest" });
    recommend();
  };
  return chip(tag, { className: "tag", title: "Filter by this tag", onclick });
}

function stars(row) {
  const name = `stars-${groups++}`;
  const labels = steps.map((value) => {
    const input = element("input", {
      type: "radio",
      name,
      ariaLabel: value === null ? "Like" : `${value} of ${steps.at(-1)}`,
      checked: ratings.get(row.item)?.value === value,
      onchange: () => rate(row.item, { title: nameOf(row), value }),
    });
    input.dataset.item = row.item;
    return element("label", {}, input);
  });
  const group = { className: "stars", role: "radiogroup", ariaLabel: `Rate ${nameOf(row)}` };
  return element("span", group, ...labels);
}

function rate(item, rating) {
  ratings.delete(item);
  if (rating) ratings.set(item, rating);
  for (const input of document.querySelectorAll(".stars input")) {
    if (!ratings.has(input.dataset.item)) input.checked = false;
  }
  recommend();
}

function search() {
  const text = $("search").value.trim();
  // Words alone, so that no sign of a title is read as a filter.
  const words = text.toLowerCase().match(/[\p{L}\p{N}\p{M}'’]+|&(?!&)/gu);
  const query = words ? words.join(" ") : text ? quoted(text) : "*";
  return fill($("found"), async () => {
    let { results } = await ask("search", { query, n: 6 });
    if (!results.length) {
      // A catalogue with no titles can still be searched by id.
      results = await ask(`find?${new URLSearchParams({ text })}`).then((row) => [row], () => []);
    }
    return results.map((row) => chip(nameOf(row), { onclick: () => choose(row) }));
  }, "Nothing found.");
}

function choose(row) {
  $("chosen").hidden = false;
  $("title").textContent = nameOf(row);
  if (document.activeElement !== document.body) $("title").focus();
  $("own-rating").replaceChildren(stars(row));
  fill($("own-tags"), async () => {
    const counts = await ask(`items/${encodeURIComponent(row.item)}/term-vector`).catch(() => ({}));
    return Object.keys(counts).sort((a, b) => counts[b] - counts[a]).slice(0, 10).map(tagChip);
  });
  fill($("neighbours"), async () => {
    const { results } = await ask("similar", { item: row.item, n: LENGTH });
    return Promise.all(results.map(async (other) => {
      const terms = await sharedTags(row.item, other.item);
      const heading = line(titleButton(other), score(other.score), stars(other));
      return element("li", {}, heading, tagList(terms));
    }));
  }, "Nothing is like it.");
}

/** Empty where the model has no tags, or cannot explain. */
function sharedTags(item, other) {
  return ask("explanations", { item: other, similar_to: item, measure: "mlt" }).then(
    ({ results }) => results.slice(0, 4).map((part) => part.term),
    () => [],
  );
}

async function recommend() {
  const history = [...ratings].map(([item, { value }]) => [item, value]);
  const text = $("filter").value.trim();
  // Plain words may be one tag, as in "time travel", or several.
  const plain = /^[\p{L}\p{N}]+( [\p{L}\p{N}]+)+$/u.test(text);
  const filter = text ? { where: plain ? `${quoted(text)} OR (${text})` : text } : {};
  fill($("ratings"), async () => [...ratings].map(ratingChip),
    "Rate a few, and these lists follow. Until then, they show what is popular.");
  await Promise.all(METHODS.map((method) => fill($(method), async () => {
    const { results } = await ask("recommendations", { history, method, n: LENGTH, ...filter });
    return results.map((row) => element("li", {},
      line(titleButton(row), score(row.score)), why({ history, method, item: row.item })));
  }, "Nothing to recommend.")));
  $("status").textContent = `Lists updated for ${ratings.size} rated${text && `, filter ${text}`}.`;
}

function ratingChip([item, { title, value }]) {
  const onclick = () => {
    $("for-you-heading").focus();
    rate(item, null);
  };
  return chip(`${title} ★${value ?? ""} ×`, { ariaLabel: `Remove the rating of ${title}`, onclick });
}

function why(question) {
  const list = element("ul", { className: "reasons" });
  const reasons = async () => {
    const { results } = await ask("explanations", question);
    return results.map((part) => {
      const verb = part.rating === null || steps[0] === null ? "liked" : `gave ${part.rating} to`;
      const cause =
        part.item === null ? REASONS[part.reason] ?? part.reason : `You ${verb} ${nameOf(part)}`;
      return element("li", {}, line(element("span", {}, cause), score(part.contribution)),
        element("small", {}, part.shared_tags.slice(0, 3).join(", ").replaceAll("_", " ")));
    });
  };
  const ontoggle = (event) => event.target.open && fill(list, reasons);
  return element("details", { ontoggle }, element("summary", {}, "Why this?"), list);
}

function follow(name, update, onsubmit) {
  let timer;
  $(name).oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(update, 150);
  };
  $(`${name}-form`).onsubmit = async (event) => {
    event.preventDefault();
    clearTimeout(timer);
    await update();
    onsubmit?.();
  };
}

const chooseFirst = () => $("found").querySelector("button")?.click();

const info = await ask("info").catch(() => ({}));
if (info.scale) {
  const [low, high] = info.scale;
  const lowest = 0 <= low && low <= high / 5 ? high / 5 : low;
  const five = [0, 1, 2, 3, 4].map((step) => lowest + (step * (high - lowest)) / 4);
  steps = [...new Set(five.map((value) => Number(value.toPrecision(3))))];
}
$("about").textContent = ["items", "users"]
  .filter((name) => info[name])
  .map((name) => `${info[name].toLocaleString("en")} ${name}`)
  .join(", ");
follow("search", search, chooseFirst);
follow("filter", recommend);
recommend();
await search();
if (!$("search").value) chooseFirst();

// An item as a card in a list, and as the open one.

import { columns, hasStars, isSolr, nameOf, spoken, words } from "./catalogue.js";
import { chip, element } from "./dom.js";
import { tagPiece, toggle } from "./filter.js";
import { rating } from "./rating.js";
import { ask } from "./service.js";
import { entryOf, linkTo, put } from "./state.js";

const REASONS = { prior: "its appeal to anyone", popularity: "people who chose it lately" };
const MOST_REASONS = 5;

const cell = (row, role) => row[columns[role]] ?? null;
const onTheWeb = (address) => /^https?:\/\/\S+?(?=,\s|,http|\s|$)/i.exec(address)?.[0];

/** The catalogue's image, over initials that show if there is none. */
function cover(row) {
  const title = nameOf(row);
  const initials = title
    .match(/(?<![\p{L}\p{N}'’])\p{L}/gu)
    ?.slice(0, 2)
    .join("")
    .toUpperCase();
  const node = element("div.cover", { ariaHidden: true }, initials);
  const kind = [...(cell(row, "maker") ?? row.tags[0] ?? title).toString()];
  node.style.setProperty(
    "--hue",
    kind.reduce((hue, sign) => (hue * 31 + sign.codePointAt(0)) % 360, 7),
  );
  const src = onTheWeb(cell(row, "image"));
  const onerror = (event) => event.target.remove();
  if (src) node.append(element("img", { alt: "", loading: "lazy", onerror, src }));
  return node;
}

function offer(row) {
  const [price, stock] = [cell(row, "price"), cell(row, "stock")];
  const amount = price?.toLocaleString("en", {
    minimumFractionDigits: 2,
    maximumFractionDigits: 2,
  });
  const supply = { true: "In stock", false: "Out of stock" }[stock] ?? stock;
  return element(
    "p.offer",
    {},
    amount && element("strong.price", {}, [amount, cell(row, "currency")].join(" ").trim()),
    cell(row, "sale") === true && element("span.badge", {}, "On sale"),
    supply &&
      element(stock === false ? "span.stock.out" : "span.stock", {}, spoken(String(supply))),
  );
}

function subtitle(row) {
  const year = nameOf(row).includes(cell(row, "year")) ? null : cell(row, "year");
  const parts = [cell(row, "maker"), year, ...row.tags.slice(0, 3).map(spoken)];
  return element("p.subtitle", {}, parts.filter(Boolean).slice(0, 3).join(" · "));
}

function reason(part) {
  const shared = part.shared_tags.slice(0, 3).map(spoken).join(", ");
  if ("term" in part)
    return part.term[0] === "(" ? part.term.slice(1, -1) : `shares “${spoken(part.term)}”`;
  if (part.item === null) return REASONS[part.reason] ?? part.reason;
  const verb = hasStars ? `gave ${part.rating} to` : words.chose;
  return `you ${verb} ${nameOf(part)}${shared && ` (${shared})`}`;
}

function why(question) {
  const list = element("ul.reasons");
  const line = (text, part) =>
    element(
      "li",
      {},
      element("span", {}, text),
      element("span.part", {}, `${part < 0 ? "−" : "+"}${Math.abs(part).toFixed(2)}`),
    );
  const lines = ({ results }) => {
    const parts = results.sort((a, b) => Math.abs(b.contribution) - Math.abs(a.contribution));
    const rest = parts.splice(MOST_REASONS).reduce((sum, part) => sum + part.contribution, 0);
    return [
      element("li.note", {}, "The parts of its score in this list:"),
      ...parts.map((part) => line(reason(part), part.contribution)),
      ...(rest ? [line("smaller parts", rest)] : []),
    ];
  };
  const failure = (error) => [element("li.note", {}, error.message)];
  async function ontoggle(event) {
    if (!event.target.open) return;
    list.replaceChildren(...(await ask("explanations", question).then(lines, failure)));
  }
  return element("details", { ontoggle }, element("summary", {}, "Why this?"), list);
}

/** `question` explains the list that it stands in, and `note` is a line about its score. */
export function card(row, { question, note } = {}) {
  return element(
    "li.card",
    {},
    cover(row),
    element(
      "div.text",
      {},
      element("a.title", { href: linkTo(row.item) }, nameOf(row)),
      subtitle(row),
      offer(row),
      note && element("p.note", {}, note),
      rating(row),
      question && !isSolr && why({ ...question, item: row.item }),
    ),
  );
}

export function detail(row) {
  const title = nameOf(row);
  const markup = String(cell(row, "description") ?? "");
  const description = new DOMParser().parseFromString(markup, "text/html").body.textContent;
  const url = onTheWeb(cell(row, "url"));
  const tags = row.tags
    .slice(0, 12)
    .map((tag) =>
      chip(spoken(tag), {
        value: tagPiece(tag),
        className: "facet",
        onclick: () => toggle(tagPiece(tag)),
      }),
    );
  const onclick = () => put("pins", row.item, entryOf("pins", row.item) ? null : { title });
  return [
    cover(row),
    element(
      "div.text",
      {},
      element("h2", { tabIndex: -1 }, title),
      element("p.subtitle", {}, [cell(row, "maker"), `id ${row.item}`].filter(Boolean).join(" · ")),
      offer(row),
      description && element("p.description", {}, description),
      element(
        "div.actions",
        {},
        rating(row),
        element("button.pin", { onclick, item: row.item }, "Pin to the top"),
        url && element("a", { href: url, rel: "noreferrer" }, "Its own page"),
      ),
      element("ul.chips", { ariaLabel: "Filter by its tags" }, ...tags),
    ),
  ];
}

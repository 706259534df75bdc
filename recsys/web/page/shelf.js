// A section's list of cards: loading, its further pages, and what went wrong.

import { $, element } from "./dom.js";
import { ask, Outage } from "./service.js";

const PLACEHOLDERS = 4;

export class Shelf {
  #latest = null; // what was last asked for; a slower, earlier answer is dropped
  subject = null;

  constructor(id) {
    this.section = $(`#${id}`);
    this.heading = $("h2", this.section);
    this.list = element("ol.cards");
    this.note = element("p.note.problem");
    this.more = element("button.more", { hidden: true }, "Show more");
    this.section.append(this.list, this.note, this.more);
  }

  hide() {
    this.section.hidden = true;
    this.#latest = this.subject = null;
  }

  /** Shows a message in place of the list. */
  say(message) {
    this.section.hidden = false;
    this.#latest = null;
    this.#fill([], message);
  }

  /**
   * Resolves to the rows if it showed new ones. The cards stay while a list about the same `subject`
   * loads. `first` may give rows to put before the answer's.
   */
  async show({ path, body, subject = "", card, whenEmpty, first = async () => [] }) {
    const request = JSON.stringify([path, body]);
    if (request === this.#latest) return null;
    if (subject !== this.subject) {
      this.#fill(Array.from({ length: PLACEHOLDERS }, () => element("li.card.placeholder")));
    }
    [this.#latest, this.subject] = [request, subject];
    this.section.hidden = false;
    const rows = [];
    const load = async (cursor) => {
      this.list.ariaBusy = true;
      const [leading, page] = await Promise.all([
        cursor ? [] : first(),
        ask(path, { ...body, cursor }),
      ]);
      if (request !== this.#latest) return null;
      const before = rows.length;
      for (const row of [...leading, ...page.results]) {
        if (!rows.some(({ item }) => item === row.item)) rows.push(row);
      }
      const kept = cursor ? [...this.list.children] : [];
      this.#fill([...kept, ...rows.slice(before).map(card)], rows.length ? "" : whenEmpty);
      if (cursor) $(".title", this.list.children[before] ?? this.list.lastChild).focus();
      Object.assign(this.more, { hidden: !page.next, onclick: () => attempt(page.next) });
      return rows;
    };
    const attempt = (cursor) =>
      load(cursor).catch((error) => {
        if (request === this.#latest)
          this.say(error instanceof Outage ? "Waiting for the service." : error.message);
        return null;
      });
    return attempt();
  }

  /** A card that is rated leaves its list, so the focus moves to the one that takes its place. */
  #fill(cards, message = "") {
    const focused = [...this.list.children].findIndex((each) =>
      each.contains(document.activeElement),
    );
    this.list.replaceChildren(...cards);
    [this.list.ariaBusy, this.more.hidden, this.note.textContent] = [false, true, message];
    if (cards[0]?.matches(".placeholder")) this.list.ariaBusy = true;
    if (focused < 0) return;
    const successor = cards[focused] ?? cards.at(-1);
    (successor?.querySelector(".rating [tabindex='0']") ?? this.heading).focus({
      preventScroll: true,
    });
  }
}

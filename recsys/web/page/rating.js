// Stars, or one button where the model has no ratings. Pressing the chosen one again undoes it.

import { hasStars, nameOf, starValues, words } from "./catalogue.js";
import { element } from "./dom.js";
import { entryOf, onChange, put } from "./state.js";

const VALUES = hasStars ? starValues() : [null];
const STEPS = { ArrowLeft: "previousSibling", ArrowRight: "nextSibling" };

function paint(group) {
  const entry = entryOf("history", group.item);
  const chosen = entry ? VALUES.indexOf(entry.value) : -1;
  [...group.children].forEach((button, at) => {
    button.ariaPressed = at === chosen;
    button.tabIndex = at === Math.max(chosen, 0) ? 0 : -1; // one stop for Tab; arrows do the rest
    button.classList.toggle("lit", at <= chosen);
    button.textContent = hasStars ? "★" : entry ? `✓ ${words.done}` : words.act;
  });
}

export function rating(row) {
  const title = nameOf(row);
  const buttons = VALUES.map((value) =>
    element("button", {
      ariaLabel: hasStars ? `${value} of ${VALUES.at(-1)}` : null,
      onclick() {
        const isChosen = entryOf("history", row.item)?.value === value;
        put("history", row.item, isChosen ? null : { title, value });
      },
      onkeydown: (event) => event.target[STEPS[event.key]]?.focus(),
    }),
  );
  const properties = { role: "group", ariaLabel: title, item: row.item };
  const group = element(hasStars ? "div.rating.stars" : "div.rating", properties, ...buttons);
  paint(group);
  return group;
}

onChange(() => document.querySelectorAll(".rating").forEach(paint));

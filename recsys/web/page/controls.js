// The filter and the rules, and the options of a request that they stand for.

import { commonTags, flags, groupings, isSolr, plain, spoken } from "./catalogue.js";
import { $, chip, element, onTyping } from "./dom.js";
import { facets, isOn, toggle } from "./filter.js";
import { change, entryOf, put, state } from "./state.js";

const MOST_ALIKE = 2;
const BOOST = 3;
const form = $("#rules");

function offer(name, choices) {
  const options = choices.map(([value, text]) => element("option", { value }, text));
  form[name].append(element("option", { value: "" }, "no rule"), ...options);
  form[name].parentElement.hidden = !choices.length;
}

export function rules() {
  const { limit, boost, diversity } = state.rules;
  return {
    limit_per: limit ? { [limit]: MOST_ALIKE } : undefined,
    boost: boost ? { [boost]: BOOST } : undefined,
    diversity: (!isSolr && Number(diversity)) || undefined,
    pin: state.pins.length ? state.pins.map(({ item }) => item) : undefined,
  };
}

/** A chip for each entry of the history or the pins, which takes it out. */
export function paintEntries(list, label) {
  $(`#${list}`).replaceChildren(
    ...state[list].map((entry) =>
      chip(`${label(entry)} ×`, {
        ariaLabel: `Remove ${entry.title}`,
        onclick() {
          $("#for-you h2").focus({ preventScroll: true });
          put(list, entry.item, null);
        },
      }),
    ),
  );
}

export function paintControls() {
  if (document.activeElement !== $("#filter")) $("#filter").value = state.filter;
  for (const [name, value] of Object.entries(state.rules)) form[name].value = value;
  for (const facet of document.querySelectorAll(".facet")) facet.ariaPressed = isOn(facet.value);
  const pin = $("#opened .pin");
  if (pin) pin.ariaPressed = Boolean(entryOf("pins", pin.item));
  paintEntries("pins", ({ title }) => `Pinned: ${title}`);
}

const columns = [...groupings, ...(commonTags.length ? ["tag"] : [])].map((name) => [
  name,
  spoken(name),
]);
offer("limit", columns);
offer("same", columns);
offer("boost", [
  ...flags.map((name) => [`${plain(name)}:true`, spoken(name)]),
  ...commonTags.map((tag) => [JSON.stringify(tag), spoken(tag)]),
]);
form.diversity.parentElement.hidden = isSolr;
form.onchange = () => change({ rules: Object.fromEntries(new FormData(form)) });

$("#facets").append(
  ...facets.map((value) =>
    chip(value, { value, className: "facet", onclick: () => toggle(value) }),
  ),
);
$("#filter").placeholder = `Such as “${facets.at(-1) ?? "a title word"}”`;
$("#options").open = matchMedia("(min-width: 60rem)").matches;
onTyping($("#filter"), (filter) => change({ filter }));

// Titles and tags are users' text: they reach the page as text nodes, never as markup.

export const $ = (selector, within = document) => within.querySelector(selector);

/** `tag` may name classes, as in "p.note". Children that are empty or false are left out. */
export function element(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = Object.assign(document.createElement(name), properties);
  node.classList.add(...classes);
  node.append(...children.filter(Boolean));
  return node;
}

export const chip = (text, properties) => element("li", {}, element("button", properties, text));

/** Calls `update` when typing pauses, and at once on Enter. */
export function onTyping(input, update) {
  let timer;
  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(update, 250, input.value, false);
  };
  input.form.onsubmit = (event) => {
    event.preventDefault();
    clearTimeout(timer);
    update(input.value, true);
  };
}

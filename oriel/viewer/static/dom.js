// Elements are only ever built here, from nodes and text, so no outside string can become markup.

/** `h("a.card", {href}, child, ...)`. A property `onx` is a listener, and `style` is an object. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/** Replaces the children. Arrays are flattened, and null, false and "" are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Leaves equal text alone, so that a selection lasts and a screen reader does not repeat it. */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Makes the children stand for `items`, in order. A child stays for as long as an item has its key, and so does its
 * focus, its scroll and its picture. If it has a method `update`, that is given the item each time.
 */
export function list(parent, items, build, key = JSON.stringify) {
  const wanted = new Map(items.map((item) => [key(item), item]));
  for (const child of [...parent.children]) if (!wanted.has(child.key)) child.remove();
  const kept = new Map([...parent.children].map((child) => [child.key, child]));
  let place = parent.firstElementChild;
  for (const [name, item] of wanted) {
    const child = kept.get(name) ?? Object.assign(build(item), { key: name });
    if (child === place) place = place.nextElementSibling;
    else parent.insertBefore(child, place);
    child.update?.(item);
  }
  return parent;
}

/** A message of Oriel's own, with the commands that it has in backticks set as code. */
export const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

export const percent = (share) => `${share * 100}%`;

export const empty = (title, advice, ...more) =>
  h("div.empty", {}, h("h2", {}, title), h("p", {}, prose(advice), more));

export const button = (words, onclick, label) =>
  h("button", { type: "button", "aria-label": label, title: label, onclick }, words);

/** Shows a modal dialog until it is closed or the user leaves the view. Returns it, and a signal for that end. */
export function modal(selector, label, ...children) {
  const [dialog, open] = [h(`dialog${selector}`, { "aria-label": label }, children), new AbortController()];
  dialog.addEventListener("close", () => {
    open.abort();
    dialog.remove();
  });
  addEventListener("hashchange", () => dialog.close(), { signal: open.signal });
  document.body.append(dialog);
  dialog.showModal();
  return [dialog, open.signal];
}

/** Buttons of which one is pressed. */
export function choices(label, names, chosen, choose) {
  const buttons = names.map((name) =>
    h("button", { type: "button", "aria-pressed": name === chosen, onclick: () => press(name) }, name),
  );
  function press(name) {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", names[index] === name));
    choose(name);
  }
  return h("div.choices", { role: "group", "aria-label": label }, buttons);
}

/** Calls the function that `keys` has for a key that is pressed without a modifier other than Shift or AltGr. */
export const onKeys = (keys) => (event) => {
  const modified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (modified || !Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  keys[event.key](event);
};

/** Keys that work wherever the focus is, but for a field, a dialog, and what has a use of its own for the key. */
export function pageKeys(keys, signal) {
  const press = onKeys(keys);
  function onkeydown(event) {
    const taken = event.target.closest(`input, select${event.key === " " ? ", button, summary" : ""}`);
    if (!(taken || event.defaultPrevented || document.querySelector("dialog[open]"))) press(event);
  }
  document.addEventListener("keydown", onkeydown, { signal });
}

/** Scrolls a list, and not the page, so that a row of it can be seen. */
export function reveal(row) {
  const rows = row.closest(".rows");
  const top = row.offsetTop - rows.scrollTop;
  if (top < 0 || top + row.offsetHeight > rows.clientHeight) {
    rows.scrollTop = row.offsetTop - (rows.clientHeight - row.offsetHeight) / 2;
  }
}

// Narrowing the list of looks, and going to one by its id.

import { read } from "./api.js";
import { LOOKS, follow } from "./changes.js";
import { button, h, list } from "./dom.js";

const LABELS = { client: "Client", tool: "Tool", session: "Session", day: "Day" };

/** It starts as the address says. `change` is called when a filter has changed, and `jump` with an id. */
export function filterBar(visit, { change, jump }) {
  const chosen = Object.fromEntries(Object.keys(LABELS).map((name) => [name, visit.query.get(name) || null]));
  let facets = { client: [], tool: [], session: [] };
  const fields = Object.fromEntries(
    Object.keys(LABELS).map((name) => {
      const onchange = ({ target }) => set({ [name]: target.value || null });
      return [name, name === "day" ? h("input", { type: "date", onchange }) : h("select", { onchange })];
    }),
  );
  const none = Object.fromEntries(Object.keys(LABELS).map((name) => [name, null]));
  const clear = button("Clear", () => set(none));

  function draw() {
    for (const [name, known] of Object.entries(facets)) {
      const values = new Set(["", ...known.map(String), chosen[name] ?? ""]);
      list(fields[name], [...values], (value) => h("option", { value }, value || "Any"));
    }
    for (const [name, field] of Object.entries(fields)) {
      if (field.value !== (chosen[name] ?? "")) field.value = chosen[name] ?? "";
    }
    clear.hidden = !Object.values(chosen).some(Boolean);
  }

  function set(values) {
    Object.assign(chosen, values);
    draw();
    change();
  }

  const id = h("input", { inputmode: "numeric", pattern: "\\s*#?0*[1-9]\\d{0,14}([a-z]\\d+)?\\s*", required: "" });
  function onsubmit(event) {
    event.preventDefault();
    Object.assign(chosen, none);
    draw();
    jump(Number(id.value.match(/\d+/)[0]));
    id.blur();
  }
  const goTo = h("form", { onsubmit }, h("label", {}, h("span", {}, "Look id"), id), h("button", {}, "Go"));
  const labelled = Object.entries(fields).map(([name, field]) => h("label", {}, h("span", {}, LABELS[name]), field));
  for (const [name, field] of Object.entries(fields)) field.ariaLabel = LABELS[name];

  draw();
  follow(visit, LOOKS, async () => draw((facets = await read("facets", {}, visit.signal))));
  return {
    element: h("div.filters", {}, labelled, clear, goTo),
    set,
    values: () => chosen,
    query: ({ day, ...others } = chosen) => ({ ...others, ...(day && dayOf(day)) }),
  };
}

/** From one local midnight to the next, in Unix time. A year that is still being typed is before them all. */
function dayOf(day) {
  const [start, end] = [new Date(`${day}T00:00`), new Date(`${day}T00:00`)];
  end.setDate(end.getDate() + 1);
  const seconds = (date) => Math.min(1e11, Math.max(0, date / 1000 || 0));
  return { start: seconds(start), end: seconds(end) };
}

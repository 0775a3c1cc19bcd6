// The audit trail: spend over time, the looks newest first, and the chosen one in full.

import { read, refusal } from "./api.js";
import { LOOKS, follow } from "./changes.js";
import { button, empty, fill, h, list, pageKeys, reveal, say } from "./dom.js";
import { filterBar } from "./filters.js";
import { briefly, number } from "./format.js";
import { lookDetail, meter } from "./look.js";
import { link, remember, remembered } from "./place.js";
import { spendChart } from "./spend.js";

const PAGE = 40;
const STACKED = matchMedia("(max-width: 900px)"); // The look is then below the list.

export async function looksView(root, visit) {
  const title = h("div.title", {}, h("h1", {}, "Looks"), h("span.quiet", {}, "What each model was given, exactly"));
  const [newest] = (await read("looks", { older: 1 }, visit.signal)).items;
  if (!newest) {
    const nothing = empty("No model has looked yet", "Try `oriel look`. Browsing here is not a look.");
    list(
      root,
      [title, nothing],
      (part) => part,
      (part) => part.textContent,
    );
    return visit.retry();
  }
  return new Promise((shown) => {
    const trail = new Trail(visit, shown);
    const chart = spendChart(visit, newest.asked, (client) => trail.filters.set({ client }));
    fill(root, title, chart, trail.filters.element, trail.element);
  });
}

/** The list holds `newer` looks above the one that it was opened `around`, and `older` from there down. */
class Trail {
  chosen = null;
  items = [];
  rows = h("div");
  detail = h("article.card.look");
  none = h("p.none.quiet", { hidden: "" }, "No look matches these filters.");
  newer = button("Newer looks", () => this.extend("newer"));
  older = button("Older looks", () => this.extend("older"));
  scroller = h("section.card.rows", { "aria-label": "Looks" }, this.newer, this.none, this.rows, this.older);
  element = h("div.trail", {}, this.scroller, this.detail);

  constructor(visit, shown) {
    const { extent, listScroll } = remembered();
    Object.assign(this, { signal: visit.signal, chosen: visit.id, extent: extent ?? this.around(visit.id) });
    this.settle = () => (listScroll === undefined ? this.revealChosen() : (this.scroller.scrollTop = listScroll));
    this.wanted = Boolean(visit.id) && !extent; // The user has asked for the look, so it has to come into sight.
    this.filters = filterBar(visit, { change: () => this.jump(null), jump: (id) => this.jump(id) });
    this.readList = follow(visit, LOOKS, () => this.showList());
    this.readLook = follow(visit, LOOKS, async () => (await this.showLook()) && shown());
    for (const more of [this.newer, this.older]) Object.assign(more, { className: "older", hidden: true });
    this.scroller.addEventListener("scroll", () => remember({ listScroll: this.scroller.scrollTop }));
    pageKeys({ ArrowDown: () => this.move(1), ArrowUp: () => this.move(-1) }, visit.signal);
  }

  around(look) {
    return { look, newer: PAGE, older: PAGE };
  }

  jump(id) {
    [this.chosen, this.extent, this.wanted] = [id, this.around(id), Boolean(id)];
    this.settle = () => this.revealChosen();
    this.readList();
    this.readLook();
  }

  extend(side) {
    this.extent[side] += Math.max(PAGE, this.extent[side]);
    this.readList();
  }

  async showList() {
    const extent = this.extent;
    const page = await read("looks", { ...this.filters.query(), ...extent }, this.signal);
    if (extent !== this.extent) return;
    extent.look = page.around;
    // While the newest look is listed, there is always room for those that come next.
    if (!page.has_newer) extent.newer = page.items.filter((look) => look.look_id > page.around).length + PAGE;
    this.items = page.items;
    list(
      this.rows,
      page.items,
      (look) => this.row(look),
      (look) => look.look_id,
    );
    [this.newer.hidden, this.older.hidden, this.none.hidden] = [
      !page.has_newer,
      !page.has_older,
      page.items.length > 0,
    ];
    if (this.chosen) this.mark();
    else this.open(page.items[0]?.look_id ?? null);
    this.settle?.();
    this.settle = null;
  }

  async showLook() {
    const id = this.chosen;
    const asking = id && read(`looks/${id}`, {}, this.signal).catch((error) => ({ fault: refusal(error) }));
    const look = await asking;
    const build = () => (look.fault ? empty("This cannot be shown", look.fault) : lookDetail(look));
    if (id !== this.chosen) return null;
    list(this.detail, look ? [look] : [], build);
    if (this.wanted && STACKED.matches) this.detail.scrollIntoView();
    this.wanted = false;
    return look;
  }

  row({ look_id: id, action, client, asked, ...priced }) {
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.wanted = true;
      this.open(id);
    };
    const state = h("span.badge");
    const name = [h("strong", {}, id), h("span", {}, action), h("span.quiet.grow", { title: client }, client), state];
    const spent = [meter(priced), h("span.tokens", {}, number(priced.cost.total_tokens))];
    const lines = [h("span.line", {}, name), h("span.line", {}, h("time.quiet", {}, briefly(asked)), spent)];
    const element = h("a.row", { href: link(`looks/${id}`), onclick }, lines);
    element.update = ({ forgotten, kept }) => {
      say(state, forgotten ? "forgotten" : kept ? "kept" : "");
      state.className = `badge ${state.textContent}`;
    };
    return element;
  }

  move(step) {
    const index = this.items.findIndex((look) => look.look_id === this.chosen) + step;
    const [more, side] = step > 0 ? [this.older, "older"] : [this.newer, "newer"];
    if (!this.items[index + step] && !more.hidden) this.extend(side);
    if (!this.items[index]) return;
    this.open(this.items[index].look_id);
    this.revealChosen();
    this.rows.children[index].focus({ preventScroll: true });
  }

  open(id) {
    this.chosen = id;
    this.mark();
    this.readLook();
  }

  /** In the list and in the address. The list is one stop for Tab, and the arrow keys move within it. */
  mark() {
    const chosen = [...this.rows.children].find((row) => row.key === this.chosen);
    for (const row of this.rows.children) {
      row.ariaCurrent = row === chosen ? "true" : null;
      row.tabIndex = row === (chosen ?? this.rows.firstChild) ? 0 : -1;
    }
    remember({ extent: this.extent }, link(this.chosen ? `looks/${this.chosen}` : "looks", this.filters.values()));
  }

  revealChosen() {
    const row = this.rows.querySelector("[aria-current]");
    if (row) reveal(row);
  }
}

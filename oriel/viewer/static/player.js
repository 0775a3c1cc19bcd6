// One deck of one session: its frame at any time, above a timeline to scrub.

import { read, refusal } from "./api.js";
import { STORE, follow } from "./changes.js";
import { button, choices, fill, h, list, pageKeys, percent, prose, say } from "./dom.js";
import { clock, stamp } from "./format.js";
import { transcript } from "./live.js";
import { keyOf, momentList } from "./moments.js";
import { screenSide } from "./picture.js";
import { link, remember, remembered } from "./place.js";
import { reader } from "./reader.js";
import { selectionBar, timeField, timeIn } from "./selection.js";
import { badges } from "./sessions.js";
import { timeline } from "./timeline.js";
import { enlargeable } from "./zoom.js";

const KEYS = [
  ["Space", "play"],
  ["← →", "1 s, or 10 with Shift"],
  ["[ ]", "moments"],
  ["+ −", "zoom"],
  ["I O", "range, or Shift and drag"],
  ["F", "enlarge"],
];
const PLAY_MS = 50;
const NARROWEST_SECONDS = 1;

export async function playerView(root, visit) {
  const { id, query, signal } = visit;
  const session = await read("session", { session: id }, signal);
  const deck = query.get("deck") ?? (session.spans.find(({ sound }) => !sound) ?? session.spans[0])?.deck;
  const span = session.spans.find((one) => one.deck === deck);
  if (!span) {
    const others = session.spans.map((one) => `“${one.deck}”`).join(", ");
    throw new Error(
      others ? `Session ${id} has no deck “${deck}”. It has ${others}.` : `Session ${id} has no footage.`,
    );
  }
  const faults = [];
  // In an address, the plus of a time zone reads as a space.
  const asked = (name) => query.get(name)?.replace(/(T\S+) /, "$1+");
  const time = (text) => (text ? timeIn(id, text).catch((error) => void faults.push(refusal(error))) : undefined);
  const [at, from, to] = await Promise.all(["at", "from", "to"].map(asked).map(time));
  signal.throwIfAborted();

  const player = new Player(session, span, visit);
  const alerts = faults.map((fault) => h("p.note", { role: "alert" }, fault));
  fill(root, player.title, player.notes, alerts, player.element);
  if (from !== undefined && to !== undefined) player.select(from, to);
  const box = query.get("box")?.split(",").map(Number);
  player.seek(at ?? (session.live ? span.end : span.start), box && { box });
}

class Player {
  at = 0;
  chosen = null; // The mark that was gone to. Its box is outlined.
  selection = null;
  width = remembered().width ?? Infinity; // Of the stretch that the timeline shows, in seconds.
  range = { start: 0, end: Infinity };
  marks = [];
  playing = null;
  badges = badges();
  decks = h("div");
  notes = h("div.notes");
  frame = h("span.quiet.grow");
  veil = h("p.veil");
  outline = h("i.outline", { hidden: "" });
  playButton = h("button.play", { type: "button", onclick: () => this.togglePlay() }, "Play");
  timeline = timeline({ seek: (at, mark) => this.seek(at, mark), select: (one, other) => this.select(one, other) });

  constructor(session, { deck, sound }, visit) {
    Object.assign(this, { session, sound, signal: visit.signal, subject: { session: session.id, deck } });
    const unread = reader(visit, { session: session.id, at: () => this.at, rounds: 1 });
    this.list = momentList(this.subject, (mark) => this.seek(mark.at, mark), unread);
    this.time = timeField("Go to a time", session.id, (at) => this.seek(at));
    this.bar = selectionBar(this);
    this.stage = sound
      ? transcript("This deck is sound, kept as words. None were said just before this time.")
      : this.screen();
    this.build();
    this.refresh = follow(visit, STORE, () => this.read());
    if (sound) this.hear = follow(visit, STORE, () => this.readWords());
    pageKeys(this.keys(), visit.signal);
    visit.signal.addEventListener("abort", () => clearInterval(this.playing));
  }

  get length() {
    return this.session.seconds;
  }

  screen() {
    const picture = enlargeable(`Deck ${this.subject.deck}`);
    picture.holder.append(this.outline);
    picture.append(this.veil);
    picture.addEventListener("load", () => this.describe(picture.frame));
    return picture;
  }

  build() {
    const { id, name, started } = this.session;
    const about = h("span.quiet.grow", {}, `Session ${id} · ${clock(started)}`);
    const find = h("a.button", { href: link("search", { session: id }) }, "Search this session");
    this.title = h("div.title", {}, h("h1", {}, name), this.badges, about, this.decks, find);
    const controls = [
      button("‹", () => this.step(-1), "Previous moment"),
      this.playButton,
      button("›", () => this.step(1), "Next moment"),
      this.time,
      this.frame,
      h(
        "span.line",
        {},
        button("−", () => this.zoom(2), "Zoom out"),
        button("+", () => this.zoom(0.5), "Zoom in"),
      ),
    ];
    const hints = KEYS.map(([keys, does]) =>
      h(
        "span",
        {},
        keys.split(" ").map((key) => h("kbd", {}, key)),
        does,
      ),
    );
    const parts = [h("div.controls", {}, controls), this.timeline.element, this.bar];
    const stage = h("div.card.stage", {}, this.stage);
    this.element = h(
      "div.player",
      {},
      stage,
      h("div.card.scrubber", {}, parts),
      this.list.element,
      h("p.keys", {}, hints),
    );
  }

  keys() {
    const from = () => this.select(this.at, this.selection?.end >= this.at ? this.selection.end : this.length);
    const to = () => this.select(this.selection?.start <= this.at ? this.selection.start : 0, this.at);
    return {
      " ": () => this.togglePlay(),
      ArrowLeft: (event) => this.seek(this.at - (event.shiftKey ? 10 : 1)),
      ArrowRight: (event) => this.seek(this.at + (event.shiftKey ? 10 : 1)),
      Home: () => this.seek(0),
      End: () => this.seek(this.length),
      "[": () => this.step(-1),
      "]": () => this.step(1),
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      i: from,
      I: from,
      o: to,
      O: to,
      f: () => this.stage.enlarge?.(),
      F: () => this.stage.enlarge?.(),
      Escape: () => this.select(null),
    };
  }

  /** Everything that the store says of the session, and of the stretch on the timeline. */
  async read() {
    const session = (this.session = await read("session", { session: this.subject.session }, this.signal));
    if (this.at > this.length) this.seek(this.length);
    if (this.width === Infinity || this.range.end > this.length) this.centre();
    const range = this.range;
    const found = await read("timeline", { ...this.subject, ...range }, this.signal);
    this.marks = found.marks;
    this.timeline.draw(range, found);
    this.list.draw(found);
    this.badges.update(session);
    list(this.notes, [session.note].filter(Boolean), (note) => h("p.note", {}, prose(note)));
    const names = session.spans.map(({ deck }) => deck);
    const switchTo = (deck) => location.assign(this.address({ deck, box: null }));
    list(this.decks, names.length > 1 ? [names] : [], () => choices("Deck", names, this.subject.deck, switchTo));
    this.point();
    if (!this.sound && session.live && (!this.stage.frame || this.stage.frame.gap)) this.stage.load(); // It may have come since.
  }

  centre() {
    const start = Math.max(0, Math.min(this.at - this.width / 2, this.length - this.width));
    this.range = { start, end: Math.min(this.length, start + this.width) };
  }

  seek(at, mark = null) {
    this.at = this.within(at);
    this.chosen = mark;
    if (this.sound) this.hear();
    else this.stage.show("frame", { ...this.subject, at: this.at, side: screenSide() });
    this.describe(this.stage.frame);
    this.point();
    if (this.at < this.range.start || this.at > this.range.end) this.showAround();
  }

  showAround() {
    this.centre();
    this.refresh();
  }

  within(at) {
    return Math.round(Math.min(this.length, Math.max(0, at)) * 1000) / 1000;
  }

  /** Two times in either order, or null for no range. */
  select(...ends) {
    const [start, end] = [Math.min(...ends), Math.max(...ends)].map((at) => this.within(at));
    this.selection = ends[0] === null ? null : { start, end };
    this.point();
  }

  selectNearby() {
    const seconds = Math.min(this.width, this.length) / 8;
    const start = Math.min(this.at, this.length - seconds);
    this.select(start, start + seconds);
  }

  /** Shows where the user is, in every part and in the address. */
  point() {
    this.time.show(this.at);
    this.timeline.point(this.at, this.length, this.selection);
    this.list.point(this.at, this.chosen && keyOf(this.chosen));
    this.bar.update(this);
    if (!this.signal.aborted) remember({ width: this.width }, this.address());
  }

  address(changes) {
    const { session, deck } = this.subject;
    const place = { deck, at: this.at, box: this.chosen?.box, from: this.selection?.start, to: this.selection?.end };
    return link(`sessions/${session}`, { ...place, ...changes });
  }

  async readWords() {
    this.stage.show(await read("said", { ...this.subject, at: this.at }, this.signal));
  }

  describe(frame) {
    say(this.frame, frame ? `frame from ${stamp(frame.at)} · ${frame.size.join("×")}` : "");
    say(this.veil, frame?.gap ? "No footage at this time. This is the last frame before the gap." : "");
    this.outline.hidden = !(frame && this.chosen?.box);
    if (this.outline.hidden) return;
    const [x0, y0, x1, y1] = this.chosen.box.map((edge, index) => edge / frame.size[index % 2]);
    this.outline.style.inset = [y0, 1 - x1, 1 - y1, x0].map(percent).join(" ");
  }

  step(direction) {
    const moments = this.marks.filter((mark) => !mark.look);
    const order = direction > 0 ? moments : moments.toReversed();
    const here = order.findLastIndex((mark) => this.chosen && keyOf(mark) === keyOf(this.chosen));
    const next = here < 0 ? order.find(({ at }) => (at - this.at) * direction >= 0) : order[here + 1];
    if (next) this.seek(next.at, next);
    else if (this.width < this.length) this.seek(direction > 0 ? this.range.end + 0.001 : this.range.start - 0.001);
  }

  zoom(factor) {
    const width = Math.max(NARROWEST_SECONDS, Math.min(this.width, this.length) * factor);
    this.width = width < this.length ? width : Infinity;
    this.showAround();
  }

  /** At the end of a live session, it plays on as that grows. */
  togglePlay() {
    clearInterval(this.playing);
    if (!this.playing && this.at >= this.length && !this.session.live) this.seek(0);
    let last = performance.now();
    const advance = () => {
      const elapsed = performance.now() - last;
      last += elapsed;
      this.seek(this.at + elapsed / 1000);
      if (this.at >= this.length && !this.session.live) this.togglePlay();
    };
    this.playing = this.playing ? null : setInterval(advance, PLAY_MS);
    say(this.playButton, this.playing ? "Stop" : "Play");
  }
}

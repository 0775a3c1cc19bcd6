// Finding what was shown or said, and windows by their titles.

import { read, refusal } from "./api.js";
import { STORE, follow } from "./changes.js";
import { empty, fill, h, list } from "./dom.js";
import { briefly, count, stamp } from "./format.js";
import { tile } from "./picture.js";
import { link, remember } from "./place.js";
import { reader } from "./reader.js";

const TYPING_MS = 250;
const HOW = {
  shown: "Shown",
  flash: "Flashed",
  said: "Said",
  subtitle: "Subtitle",
  window: "Window",
  visible: "Window",
};

export function searchView(root, visit) {
  const session = visit.query.get("session");
  const hint = "Words that were shown or said, or a window's title";
  const field = h("input", { type: "search", "aria-label": "Search", placeholder: hint, value: visit.query.get("q") });
  const [found, matches, unread, gaps] = [h("div", { role: "status" }), h("div.card.matches"), h("div"), h("div")];
  const everywhere = session && h("a", {}, "Search all sessions");
  const scope = h("span.quiet", {}, session ? `in session ${session}` : "in all sessions, newest first");
  const form = h("form.find", { role: "search" }, field, h("button", {}, "Search"));
  fill(root, h("div.title", {}, h("h1", {}, "Search"), scope, everywhere), form, unread, found, matches, gaps);
  field.focus({ preventScroll: true });

  async function find() {
    const text = field.value.trim();
    remember({}, link("search", { q: text || null, session }));
    if (everywhere) everywhere.href = link("search", { q: text || null });
    if (text && !unread.firstChild) unread.append(reader(visit, { session, rounds: Infinity }));
    const asking = text ? read("search", { text, session }, visit.signal) : Promise.resolve({ matches: [] });
    const answer = await asking.catch((error) => ({ matches: [], fault: refusal(error) }));
    list(
      matches,
      answer.matches.map((match) => ({ ...match, asked: text })),
      row,
    );
    matches.hidden = !answer.matches.length;
    list(found, [[text, answer.matches.length, answer.more, answer.fault]], summary);
    list(gaps, answer.partial?.length ? [answer.partial] : [], leftOut);
  }

  return new Promise((shown) => {
    const refresh = follow(visit, STORE, () => find().then(shown));
    let typing = null;
    visit.signal.addEventListener("abort", () => clearTimeout(typing));
    field.addEventListener("input", () => {
      clearTimeout(typing);
      typing = setTimeout(refresh, TYPING_MS);
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      refresh();
    });
  });
}

function summary([text, total, more, fault]) {
  if (fault) return empty("That cannot be searched for", fault.replace(/^query=/, ""));
  if (!text)
    return empty("Find a moment by its words", "A line of text, something that was said, or a window's title.");
  if (!total) return empty("Nothing found", "No line that has been read holds all of these words.");
  return h(
    "p.quiet",
    {},
    more
      ? `The newest ${total} lines. Add a word to narrow them.`
      : `${count(total, "line")}, each at the last time that it came`,
  );
}

function leftOut(sessions) {
  const links = sessions.map((id, index) => [index > 0 && ", ", h("a", { href: link(`sessions/${id}`) }, id)]);
  return h("p.quiet", {}, "Part of a file was left out, and so is not searched, in session ", links, ".");
}

function row(match) {
  const { session, deck, at, box } = match;
  const where = [
    `${HOW[match.kind] ?? "Shown"}${match.window && match.window !== match.text ? ` in ${match.window}` : ""}`,
    `session ${session} (${match.name}) at ${stamp(at, 0)}`,
    match.when && briefly(match.when),
  ];
  return h(
    "a.row",
    { href: link(`sessions/${session}`, { deck, at, box }) },
    match.sound ? h("span.picture.spoken", { "aria-hidden": true }, "“ ”") : tile(match),
    h("span.about", {}, h("span.words", {}, marked(match)), h("span.quiet", {}, where.filter(Boolean).join(" · "))),
  );
}

/** The line, with the words that were asked for marked wherever they stand as typed. */
function marked({ text, asked }) {
  const words = asked.match(/[\p{L}\p{N}]+/gu) ?? [];
  if (!words.length) return text;
  const pattern = new RegExp(`(${words.sort((one, other) => other.length - one.length).join("|")})`, "iu");
  return text.split(pattern).map((part, index) => (index % 2 ? h("mark", {}, part) : part));
}

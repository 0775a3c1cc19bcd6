import { now, onStatus } from "./changes.js";
import { empty, fill, h, list, prose, say } from "./dom.js";
import { count, number, stamp } from "./format.js";
import { screenSide } from "./picture.js";
import { link } from "./place.js";
import { enlargeable } from "./zoom.js";

export function liveView(root, { signal }) {
  const [about, decks] = [h("span.quiet"), h("div.decks")];
  const past = h("a", { href: link("sessions") }, "past sessions");
  const nothing = empty("Nothing is being recorded", "Start with `oriel record`, or browse ", past, ".");
  fill(root, h("div.title", {}, h("h1", {}, "Live"), about), decks, nothing);

  function update(status) {
    const { session } = status;
    say(about, session ? `Session ${session.id} · ${stamp(session.seconds, 0)}` : "");
    const pause = status.paused ? "paused" : status.pause_reason;
    const cards = status.decks.map((deck) => ({ ...deck, session: session?.id, pause }));
    list(decks, cards, deckCard, (deck) => `${deck.session} ${deck.name}`);
    [decks.hidden, nothing.hidden] = [!cards.length, cards.length > 0];
  }
  update(now.status);
  onStatus(update, signal);
}

function deckCard({ name, session, said }) {
  const stage = said
    ? transcript("Listening. Words appear here a moment after they are said.")
    : enlargeable(`Deck ${name} now`);
  const [source, counts, veil] = [h("span.quiet.grow"), h("span.quiet"), h("div.veil")];
  const rewind = session && h("a", { href: link(`sessions/${session}`, { deck: name }) }, "Rewind");
  stage.append(veil);

  function update(deck) {
    say(source, deck.source === name ? "" : deck.source);
    say(counts, said ? `${number(deck.frames)} s heard` : countsOf(deck));
    list(veil, [hindrance(deck)].filter(Boolean), (words) => h("p", {}, prose(words)));
    if (said) return stage.show(deck.pause ? [] : deck.said);
    const shown = deck.at !== null && !deck.pause && !document.hidden;
    stage.show(shown && "frame", { session, deck: name, at: deck.at, side: screenSide() });
  }
  const caption = h("div.caption", {}, h("h2", {}, name), source, counts, rewind);
  return Object.assign(h("section.card.deck", {}, stage, caption), { update });
}

const countsOf = ({ fps, frames, dropped }) =>
  `${fps ? `${fps} fps · ` : ""}${count(frames, "frame")} · ${number(dropped)} dropped`;

function hindrance({ pause, trouble, delivering, at }) {
  if (pause === "paused") return "Paused: nothing is being captured";
  if (trouble || delivering) return trouble;
  return at === null ? "Waiting for a first frame" : `No new frames are arriving. This one is from ${stamp(at, 0)}.`;
}

/** What a deck of sound shows in place of a picture. `show` takes its latest lines. */
export function transcript(silence) {
  const [lines, hint] = [h("div"), h("p.quiet", {}, silence)];
  function show(said) {
    list(lines, said, ({ at, text }) => h("p", {}, h("time", {}, stamp(at, 0)), h("span", {}, text)));
    hint.hidden = said.length > 0;
  }
  return Object.assign(h("div.transcript", {}, lines, hint), { show });
}

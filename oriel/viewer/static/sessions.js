import { read } from "./api.js";
import { STORE, follow } from "./changes.js";
import { empty, fill, h, list, say } from "./dom.js";
import { clock, stamp } from "./format.js";
import { thumbnail } from "./picture.js";
import { link } from "./place.js";

export function sessionsView(root, visit) {
  const before = visit.query.get("before");
  const [cards, older] = [h("div.sessions"), h("a.button.older", { hidden: "" }, "Older sessions")];
  const title = before ? "No older sessions" : "No sessions yet";
  const nothing = empty(title, "Make one with `oriel record` or `oriel import FILE`.");
  return new Promise((shown) =>
    follow(visit, STORE, async () => {
      const { items, more } = await read("sessions", { before }, visit.signal);
      if (!cards.isConnected) fill(root, h("div.title", {}, h("h1", {}, "Sessions")), cards, nothing, older);
      list(cards, items, card, (session) => session.id);
      [cards.hidden, nothing.hidden, older.hidden] = [!items.length, items.length > 0, !more];
      older.href = link("sessions", { before: items.at(-1)?.id });
      shown();
    }),
  );
}

function card({ id, name, started }) {
  const [cover, length, veil, state] = [thumbnail(), h("span.length"), h("p.veil"), badges()];
  cover.append(veil, length);

  function update(session) {
    cover.show(session.cover && "frame", { session: id, ...session.cover, side: 560 });
    const sound = session.spans.length && session.spans.every((span) => span.sound);
    say(veil, session.cover ? "" : sound ? "Sound only" : "No picture");
    say(length, stamp(session.seconds, 0));
    state.update(session);
  }
  const caption = h("div.caption", {}, h("span.quiet", {}, id), h("h2.grow", { title: name }, name), state);
  const parts = [cover, caption, h("p.quiet", {}, clock(started))];
  return Object.assign(h("a.card.session", { href: link(`sessions/${id}`) }, parts), { update });
}

export function badges() {
  const element = h("span.badges");
  const names = ({ live, kind, kept }) => [live ? "live" : kind, kept && "kept"].filter(Boolean);
  element.update = (session) => list(element, names(session), (name) => h(`span.badge.${name}`, {}, name));
  return element;
}

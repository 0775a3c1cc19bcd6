// The timeline's marks as a list, which follows the playhead.

import { h, list, reveal, say } from "./dom.js";
import { KINDS, count, stamp } from "./format.js";
import { tile } from "./picture.js";
import { link } from "./place.js";

export const keyOf = ({ kind, at, box, look, text }) => `${kind} ${at} ${box ?? look ?? text}`;

/** `subject` is the session and the deck. `choose` is called with a mark. */
export function momentList(subject, choose, footer) {
  const [rows, about] = [h("div.rows"), h("span.quiet")];
  const none = h("p.none.quiet", { hidden: "" }, "Nothing was noticed in this stretch.");
  let marks = [];

  function row(mark) {
    const text = h("span.words");
    const name = mark.look ? `Look ${mark.look} →` : KINDS[mark.kind];
    const heading = h(
      "span.line",
      {},
      h(`i.dot.kind-${mark.kind}`),
      h("span.grow", {}, name),
      h("time", {}, stamp(mark.at)),
    );
    const parts = [mark.box && tile({ ...subject, ...mark }), h("span.about", {}, heading, text)];
    if (mark.look) return h("a.row", { href: link(`looks/${mark.look}`) }, parts);
    const element = h("button.row", { type: "button", tabindex: -1, onclick: () => choose(mark) }, parts);
    return Object.assign(element, { update: (latest) => say(text, latest.text.join(" · ")) });
  }

  return {
    element: h("aside.card.moments", {}, h("div.caption", {}, h("h2.grow", {}, "Moments"), about), none, rows, footer),
    draw(found) {
      marks = found.marks;
      list(rows, marks, row, keyOf);
      const total = marks.filter((mark) => !mark.look).length;
      say(about, found.thinned ? `${total} of many; zoom in for more` : count(total, "moment"));
      none.hidden = marks.length > 0;
    },
    /** Marks the row with the key `chosen`, or else the last that has come by this time. */
    point(at, chosen) {
      const passed = marks.findLast((mark) => !mark.look && mark.at <= at);
      const key = marks.some((mark) => keyOf(mark) === chosen) ? chosen : passed && keyOf(passed);
      for (const element of rows.children) {
        if (element.key === key && !element.ariaCurrent) reveal(element);
        element.ariaCurrent = element.key === key ? "true" : null;
      }
    },
  };
}

// The bar under the timeline: the range that is selected, and what can be done with it or with the whole session.

import { exportClip, forgetFootage, keepSession } from "./actions.js";
import { read, refusal } from "./api.js";
import { button, h, say } from "./dom.js";
import { stamp } from "./format.js";

/** The session time that the user wrote, in any form that the commands take. */
export const timeIn = (session, text) => read("time", { session, text });

/** A time that can be typed over. `show` sets it, unless it is being typed in. */
export function timeField(label, session, enter) {
  const field = h("input.time", { "aria-label": label, title: label, spellcheck: false, autocomplete: "off" });
  let shown = "";
  const reset = () => Object.assign(field, { value: shown, size: shown.length }).setCustomValidity("");
  field.addEventListener("input", () => field.setCustomValidity(""));
  field.addEventListener("blur", reset);
  field.addEventListener("keydown", (event) => event.key === "Escape" && field.blur());
  field.addEventListener("change", async () => {
    const text = field.value;
    try {
      enter(await (field.pending = timeIn(session, text)));
      field.blur();
    } catch (error) {
      Object.assign(field, { value: text }).setCustomValidity(refusal(error));
      field.reportValidity();
    } finally {
      field.pending = null;
    }
  });
  field.show = (at) => {
    shown = stamp(at);
    if (document.activeElement !== field) reset();
  };
  return field;
}

export function selectionBar(player) {
  const { session } = player.subject;
  const from = timeField("From", session, (at) => player.select(at, Math.max(at, player.selection.end)));
  const to = timeField("To", session, (at) => player.select(Math.min(at, player.selection.start), at));
  const clear = button("Clear", () => player.select(null));
  const range = h("span.line", {}, h("span.quiet", {}, "From"), from, h("span.quiet", {}, "to"), to, clear);
  const begin = button("Select a range", () => player.selectNearby());

  /** A click on a button may be what ended the typing of a time. */
  const withRange = (act) => async () => {
    const typed = await Promise.allSettled([from.pending, to.pending]);
    if (typed.every(({ status }) => status === "fulfilled")) act({ ...player.subject, ...player.selection });
  };
  const keep = button("", () => keepSession(player.session));
  const save = button("", withRange(exportClip));
  const erase = (asked) => forgetFootage(player.session, asked, () => player.select(null));
  const forget = button("", withRange(erase));
  forget.classList.add("danger");
  save.hidden = player.sound;

  function update({ selection, session: { kept, kind } }) {
    [range.hidden, begin.hidden] = [!selection, Boolean(selection)];
    from.show(selection?.start ?? 0);
    to.show(selection?.end ?? 0);
    keep.hidden = kind === "imported" && !kept; // An import never rolls over.
    say(keep, kept ? "Stop keeping…" : "Keep session…");
    say(save, selection ? "Export range…" : "Export…");
    say(forget, selection ? "Forget range…" : "Forget session…");
  }
  return Object.assign(h("div.selection", {}, range, begin, h("span.actions", {}, keep, save, forget)), { update });
}

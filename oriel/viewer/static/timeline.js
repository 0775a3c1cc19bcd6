import { fill, h, percent } from "./dom.js";
import { stamp } from "./format.js";

const LANES = ["scene", "motion", "local", "flash", "glitch", "looks"];
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];
const TICK_PX = 90;

/** A slider over the stretch `{start, end}` of a deck, with a lane for each kind of moment. */
export function timeline(seek) {
  const [marks, axis, head] = [h("div.marks"), h("div.axis"), h("div.head")];
  const track = h("div.track", { role: "slider", tabindex: 0, "aria-label": "Time" }, marks, head);
  const names = h(
    "div.lanes",
    { "aria-hidden": true },
    LANES.map((lane) => h(`span.${lane}`, {}, lane)),
  );
  let range = { start: 0, end: 1 };
  const share = (at) => Math.min(1, Math.max(0, (at - range.start) / (range.end - range.start || 1)));

  function drag(event) {
    if (event.type === "pointerdown") track.setPointerCapture(event.pointerId);
    if (!track.hasPointerCapture(event.pointerId)) return;
    const { left, width } = track.getBoundingClientRect();
    seek(range.start + Math.min(1, Math.max(0, (event.clientX - left) / width)) * (range.end - range.start));
  }
  track.addEventListener("pointerdown", drag);
  track.addEventListener("pointermove", drag);

  function mark(lane, at) {
    const style = { left: percent(share(at)), top: percent(LANES.indexOf(lane) / LANES.length) };
    return h(`i.mark.${lane}`, { style });
  }

  function gap([from, to]) {
    const style = { left: percent(share(from)), width: percent(share(to) - share(from)) };
    return h("i.gap", { style, title: `No footage from ${stamp(from)} to ${stamp(to)}` });
  }

  function ticks() {
    const least = ((range.end - range.start) * TICK_PX) / track.clientWidth;
    const step = TICK_SECONDS.find((seconds) => seconds >= least) ?? least;
    const first = Math.ceil(range.start / step);
    const times = Array.from(
      { length: Math.floor(range.end / step) - first + 1 },
      (_, index) => (first + index) * step,
    );
    return times.map((at) => h("span", { style: { left: percent(share(at)) } }, stamp(at, step < 1 ? 1 : 0)));
  }

  return {
    element: h("div.timeline", {}, names, track, axis),
    focus: () => track.focus({ preventScroll: true }),
    draw(shown, { moments, gaps, looks }) {
      range = shown;
      const known = moments.filter((moment) => LANES.includes(moment.kind));
      fill(
        marks,
        gaps.map(gap),
        known.map(({ kind, at }) => mark(kind, at)),
        looks.map(({ at }) => mark("looks", at)),
      );
      fill(axis, ticks());
    },
    point(at, length) {
      head.style.left = percent(share(at));
      Object.assign(track, { ariaValueMin: 0, ariaValueMax: length, ariaValueNow: at, ariaValueText: stamp(at) });
    },
  };
}

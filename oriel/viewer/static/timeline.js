import { fill, h, list, percent } from "./dom.js";
import { KINDS, stamp } from "./format.js";

const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];
const [TICK_PX, LABEL_PX, SNAP_PX] = [80, 16, 7];

/**
 * A slider over the stretch `{start, end}` of a deck, with a lane for each kind of mark that it has had.
 * `seek` is given a time, and the mark if it snapped to one. `select` is given two times.
 */
export function timeline({ seek, select }) {
  const [names, marks, axis, head] = [
    h("div.lanes", { "aria-hidden": true }),
    h("div.marks"),
    h("div.axis"),
    h("div.head"),
  ];
  const selected = h("div.selected", { hidden: "" }, h("i.edge"), h("i.edge"));
  const track = h("div.track", { role: "slider", tabindex: 0, "aria-label": "Time" }, marks, selected, head);
  let [range, shown, lanes, selection] = [{ start: 0, end: 1 }, [], [], null];
  let anchor = null; // While a range is dragged out, its other end.
  const length = () => range.end - range.start || 1;
  const share = (at) => Math.min(1, Math.max(0, (at - range.start) / length()));
  const across = (from, to) => ({ left: percent(share(from)), width: percent(share(to) - share(from)) });

  /** The time under the pointer, or that of a mark close by: one in the pointer's lane if there is one. */
  function pointed(event) {
    const { left, top, width, height } = track.getBoundingClientRect();
    const lane = lanes[Math.floor(((event.clientY - top) / height) * lanes.length)];
    const away = (mark) => Math.abs(left + share(mark.at) * width - event.clientX);
    const near = shown.filter((mark) => away(mark) <= SNAP_PX).sort((one, other) => away(one) - away(other));
    // A drag runs smoothly past the marks, and Alt puts a click exactly where it is.
    const mark = event.type === "pointerdown" && !event.altKey && (near.find(({ kind }) => kind === lane) ?? near[0]);
    return mark ? [mark.at, mark] : [range.start + Math.min(1, Math.max(0, (event.clientX - left) / width)) * length()];
  }

  function drag(event) {
    if (!track.hasPointerCapture(event.pointerId)) return;
    if (event.type === "pointermove" && !event.movementX) return;
    const [at, mark] = pointed(event);
    if (anchor !== null) select(anchor, at);
    seek(at, mark);
  }
  track.addEventListener("pointermove", drag);
  track.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    const edge = [...selected.children].indexOf(event.target);
    anchor = edge >= 0 ? [selection.end, selection.start][edge] : event.shiftKey ? pointed(event)[0] : null;
    track.setPointerCapture(event.pointerId);
    if (edge < 0) drag(event);
  });

  function mark({ kind, at, text }) {
    const style = { left: percent(share(at)), top: percent((lanes.indexOf(kind) + 0.5) / lanes.length) };
    return h(`i.mark.kind-${kind}`, { style, title: [`${KINDS[kind]} at ${stamp(at)}`, ...(text ?? [])].join("\n") });
  }

  function gap({ start, end, forgotten }) {
    const title = `${forgotten ? "Forgotten" : "No footage"} from ${stamp(start)} to ${stamp(end)}`;
    return h(forgotten ? "i.gap.forgotten" : "i.gap", { style: across(start, end), title });
  }

  function drawTicks() {
    const perPixel = length() / (track.clientWidth || 1);
    const step = TICK_SECONDS.find((seconds) => seconds >= perPixel * TICK_PX) ?? perPixel * TICK_PX;
    const [first, last] = [Math.ceil(range.start / step), Math.floor((range.end - LABEL_PX * perPixel) / step)];
    const times = Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
    const tick = (at) => h("span", { style: { left: percent(share(at)) } }, stamp(at, step < 1 ? 1 : 0));
    fill(axis, times.map(tick));
  }
  new ResizeObserver(drawTicks).observe(track);

  return {
    element: h("div.timeline", {}, names, track, axis),
    draw(stretch, found) {
      [range, shown] = [stretch, found.marks];
      lanes = Object.keys(KINDS).filter((kind) => lanes.includes(kind) || shown.some((one) => one.kind === kind));
      list(names, lanes, (kind) => h(`span.kind-${kind}`, {}, KINDS[kind]));
      fill(marks, found.gaps.map(gap), shown.map(mark));
      drawTicks();
    },
    point(at, seconds, chosen) {
      selection = chosen;
      head.style.left = percent(share(at));
      selected.hidden = !chosen || chosen.end < range.start || chosen.start > range.end;
      if (chosen) Object.assign(selected.style, across(chosen.start, chosen.end));
      Object.assign(track, { ariaValueMin: 0, ariaValueMax: seconds, ariaValueNow: at, ariaValueText: stamp(at) });
    },
  };
}

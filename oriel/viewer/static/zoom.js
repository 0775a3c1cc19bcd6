// A picture at full resolution over the page, to zoom, pan and put on the whole screen.

import { button, h, modal, onKeys, say } from "./dom.js";
import { picture } from "./picture.js";

const [STEP, LEAST, MOST, TALL] = [1.5, 0.02, 32, 2.4];

/** A picture that is enlarged by a click, or by its own button. */
export function enlargeable(alt) {
  const small = picture(alt);
  small.enlarge = () => small.image.hidden || enlarge(small);
  small.holder.addEventListener("click", small.enlarge);
  small.append(h("button.enlarge", { type: "button", onclick: small.enlarge }, "Enlarge"));
  return small;
}

/** It shows whatever `small` does, for as long as that is in the page. */
function enlarge(small) {
  const [large, readout] = [picture(small.image.alt), h("output.quiet")];
  const pane = h("div.pane", { tabindex: 0, autofocus: "", "aria-label": "The picture. Arrow keys pan." }, large);
  let chosen = null; // The scale, or null for the one that fits.
  function fitting() {
    const { naturalWidth: width, naturalHeight: height } = large.image;
    if (height > TALL * width) return Math.min(1, pane.clientWidth / width); // A long page is scrolled.
    return Math.min(pane.offsetWidth / width, pane.offsetHeight / height);
  }
  const scale = () => chosen ?? fitting();

  function draw() {
    if (large.image.hidden) return say(readout, "");
    large.holder.style.width = `${Math.floor(large.image.naturalWidth * scale())}px`;
    large.holder.classList.toggle("tiny", scale() >= 3);
    say(readout, `${large.image.naturalWidth}×${large.image.naturalHeight} · ${Math.round(scale() * 100)}%`);
  }

  /** The point under the pointer stays where it is, or else the middle does. */
  function zoomTo(wanted, pointer) {
    const [view, before] = [pane, large.holder].map((element) => element.getBoundingClientRect());
    const { clientX: x, clientY: y } = pointer ?? {
      clientX: view.x + view.width / 2,
      clientY: view.y + view.height / 2,
    };
    chosen = wanted && Math.min(MOST, Math.max(LEAST, wanted));
    draw();
    const after = large.holder.getBoundingClientRect();
    const grown = after.width / before.width;
    pane.scrollBy(after.x + (x - before.x) * grown - x, after.y + (y - before.y) * grown - y);
  }

  const by = (factor) => () => zoomTo(scale() * factor);
  const [fit, actual] = [() => zoomTo(null), () => zoomTo(1)];
  const fullScreen = () => (document.fullscreenElement ? document.exitFullscreen() : content.requestFullscreen());
  const tools = [
    button("−", by(1 / STEP), "Zoom out"),
    button("+", by(STEP), "Zoom in"),
    button("Fit", fit),
    button("Full size", actual),
    document.fullscreenEnabled && button("Full screen", fullScreen),
    button("Close", () => dialog.close()),
  ];
  const bar = h("div.caption", { onclick: () => pane.focus() }, h("h2.grow", {}, small.image.alt), readout, tools);
  const content = h("div", {}, bar, pane);
  const [dialog, signal] = modal(".zoom", small.image.alt, content);
  dialog.onkeydown = onKeys({ "+": by(STEP), "=": by(STEP), "-": by(1 / STEP), 0: fit, 1: actual, f: fullScreen });

  pane.onpointerdown = (event) => event.pointerType === "mouse" && pane.setPointerCapture(event.pointerId);
  pane.onpointermove = (event) => {
    if (pane.hasPointerCapture(event.pointerId)) pane.scrollBy(-event.movementX, -event.movementY);
  };
  pane.ondragstart = () => false;
  pane.ondblclick = (event) => zoomTo(chosen ? null : Math.max(1, 2 * fitting()), event);
  pane.onwheel = (event) => {
    if (!event.ctrlKey) return; // A pinch comes as this too.
    event.preventDefault();
    zoomTo(scale() * STEP ** (-Math.max(-50, Math.min(50, event.deltaY)) / 100), event);
  };

  const mirror = () => large.show(small.source?.[0], { ...small.source?.[1], side: null });
  const resizes = new ResizeObserver(draw);
  resizes.observe(content);
  signal.addEventListener("abort", () => resizes.disconnect());
  large.addEventListener("load", draw);
  small.addEventListener("load", mirror, { signal });
  small.life.signal.addEventListener("abort", () => dialog.close(), { signal });
  mirror();
}

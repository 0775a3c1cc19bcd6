// A picture from the store. It is asked for again after any erasure, so it never outlasts its footage.
// If it cannot be had, the reason is shown, and never an older picture.

import { refusal, request } from "./api.js";
import { ERASED, follow } from "./changes.js";
import { fill, h, prose } from "./dom.js";

// Thumbnails load only in sight, and in two queues, which leaves the browser connections for all else.
const queues = [Promise.resolve(), Promise.resolve()];
const sight = new IntersectionObserver((entries) => entries.forEach((one) => one.target.sighted(one.isIntersecting)));

/** After each load it sends the event `load`, and `frame` holds what the viewer said of a frame. */
class Picture extends HTMLElement {
  holder = h("div.holder", {}, h("img", { hidden: "" }));
  image = this.holder.firstChild;
  reason = h("p.reason");
  source = null;
  frame = null;
  small = false;
  inSight = false;
  missed = false;
  load = () => {};

  connectedCallback() {
    this.life = new AbortController();
    const { signal } = this.life;
    const load = () => this.fetch(signal);
    this.load = follow({ signal, fail: reportError }, ERASED, this.small ? () => queued(load) : load);
    if (this.small) sight.observe(this);
  }

  disconnectedCallback() {
    this.life.abort();
    sight.unobserve(this);
    this.clear();
  }

  sighted(inSight) {
    this.inSight = inSight;
    if (inSight && this.missed) this.load();
  }

  /** With no path, it shows nothing. */
  show(path, query) {
    const source = path ? [path, query] : null;
    if (JSON.stringify(source) === JSON.stringify(this.source)) return this;
    this.source = source;
    this.load();
    return this;
  }

  async fetch(signal) {
    this.missed = this.small && !this.inSight;
    try {
      if (!this.source || this.missed) this.clear();
      else await this.draw(await request(...this.source, { signal }), signal);
    } catch (error) {
      this.clear();
      fill(this.reason, h("span", {}, prose(refusal(error))));
    }
    this.dispatchEvent(new Event("load"));
  }

  async draw(response, signal) {
    const [image, before, blob] = [this.image, this.image.src, await response.blob()];
    signal.throwIfAborted();
    await new Promise((onload, onerror) => {
      const undrawn = () => onerror(new Error("This browser cannot draw the picture."));
      Object.assign(image, { onload, onerror: undrawn, src: URL.createObjectURL(blob) });
      URL.revokeObjectURL(before);
    });
    this.holder.style.setProperty("--shape", image.naturalWidth / image.naturalHeight);
    this.holder.style.setProperty("--width", `${image.naturalWidth}px`);
    this.holder.classList.toggle("tiny", image.naturalWidth <= 64);
    this.frame = JSON.parse(response.headers.get("Oriel-Frame"));
    image.hidden = false;
    fill(this.reason);
  }

  clear() {
    URL.revokeObjectURL(this.image.src);
    this.image.removeAttribute("src");
    [this.image.hidden, this.frame] = [true, null];
    fill(this.reason);
  }
}
customElements.define("oriel-picture", Picture);

function queued(work) {
  const done = queues.shift().then(work);
  queues.push(done.catch(() => {}));
  return done;
}

export function picture(alt) {
  const element = h("oriel-picture.picture");
  element.image.alt = alt;
  return fill(element, element.holder, element.reason);
}

export const thumbnail = () => Object.assign(picture(""), { small: true });

/** The part of a frame that a mark or a match is about. */
export const tile = ({ session, deck, at, box }) => thumbnail().show("frame", { session, deck, at, box, side: 320 });

/** The longest side that the window could show, in the screen's own pixels. */
export const screenSide = () => Math.min(4096, Math.ceil(Math.max(innerWidth, 960) * devicePixelRatio));

// Text is read from footage, and speech from files, only on request. This asks, and says what is left.

import { post, read, refusal, sleep } from "./api.js";
import { STORE, follow } from "./changes.js";
import { button, h, list, prose } from "./dom.js";

const BREATH_MS = 300;
const EXTRAS = { text: "Text in pictures", speech: "Speech in files" };
const lacking = ({ name, command }) =>
  `${EXTRAS[name]} cannot be read without the extra \`${name}\`.${command ? ` To add it, run \`${command}\`.` : ""}`;

/** Reads a session, or with none all of them, for so many `rounds` of a few seconds; and for more if the user asks. */
export function reader(visit, { session, at = () => 0, rounds }) {
  const element = h("div.reader", { role: "status" });
  const stuck = new Map(); // Why, by session.
  let unread = { sessions: [], extras: [] };
  let [turn, reading] = [0, null];
  const readable = () => unread.sessions.filter((id) => !stuck.has(id));

  async function readOn() {
    const id = readable()[turn++ % readable().length]; // In turn, since a live session is never done.
    reading = new AbortController();
    try {
      const signal = AbortSignal.any([visit.signal, reading.signal]);
      const round = await post("read", { session: id, at: at() }, signal);
      if (round.stuck) stuck.set(id, `\`oriel read ${id}\` reads it.`);
    } catch (error) {
      if (!reading.signal.aborted) stuck.set(id, refusal(error));
    } finally {
      await sleep(BREATH_MS);
      [rounds, reading] = [rounds - 1, null];
      refresh();
    }
  }

  function draw() {
    const left = readable().length;
    if (left && rounds > 0 && !reading) readOn().catch(() => {}); // The page says so if the viewer is lost.
    const where = session ? "" : ` in ${left === 1 ? `session ${readable()[0]}` : `${left} sessions`}`;
    const lines = [
      left &&
        (rounds > 0 ? [`Reading text and speech${where}…`, "Stop"] : [`Some text${where} is not read yet.`, "Read"]),
      ...unread.sessions.map((id) => stuck.has(id) && [`Session ${id} is not all read. ${stuck.get(id)}`]),
      ...unread.extras.map((extra) => [lacking(extra)]),
    ];
    list(element, lines.filter(Boolean), ([words, verb]) =>
      h("p", {}, h("span", {}, prose(words)), verb && button(verb, toggle)),
    );
  }

  function toggle() {
    rounds = rounds > 0 ? 0 : Infinity;
    reading?.abort();
    draw();
  }

  const refresh = follow(visit, STORE, async () => {
    unread = await read("unread", { session }, visit.signal);
    draw();
  });
  return element;
}

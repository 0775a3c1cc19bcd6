// Forgetting, keeping and exporting. Each shows what it will do, and does it only once the user has agreed.

import { post, read, request } from "./api.js";
import { pollNow } from "./changes.js";
import { button, fill, h, modal, prose, say } from "./dom.js";
import { count, runs, stamp } from "./format.js";
import { thumbnail, tile } from "./picture.js";
import { link } from "./place.js";

const PROGRESS_MS = 500;
const ROUNDING = 0.002; // The end of a removal is just past its last frame, and times are rounded up.
const p = (...parts) =>
  h(
    "p",
    {},
    parts.map((part) => (typeof part === "string" ? prose(part) : part)),
  );
const item = (line) => h("li", {}, line);
const named = (ids) => (ids.length === 1 ? `look ${ids[0]}` : `${count(ids.length, "look")} (${runs(ids)})`);
const between = ({ start, end }) => `from ${stamp(start)} to ${end === null ? "the end" : stamp(end)}`;

/**
 * `preview({signal, again})` gives `{body, act}`, with no `act` if there is nothing to do.
 * `act(show)` may show its progress, and gives what to say when it is done, if anything.
 */
function confirm({ title, verb, danger, stoppable }, preview) {
  const [body, cancel, agree] = [h("div.body"), button("Cancel", () => dialog.close()), button(verb, run)];
  const show = (...parts) => fill(body, parts);
  agree.classList.add(danger ? "destroy" : "primary");
  const [dialog, signal] = modal(".confirm", title, h("h2", {}, title), body, h("div.actions", {}, cancel, agree));
  let act = null;
  dialog.addEventListener("cancel", (event) => cancel.disabled && event.preventDefault());
  cancel.focus();

  function end(...parts) {
    show(parts);
    [agree.hidden, cancel.disabled] = [true, false];
    say(cancel, "Close");
    cancel.focus();
  }
  const failed = (error) => end(h("p.note", { role: "alert" }, prose(error.message)));

  async function again() {
    agree.disabled = true;
    show(h("p.quiet", {}, "Working out what this will do…"));
    const planned = await preview({ signal, again }).catch(failed);
    if (planned) (planned.act ? show : end)(planned.body);
    [act, agree.disabled] = [planned?.act, !planned?.act];
  }

  async function run(event) {
    if (event.detail > 1) return; // The second half of the click that opened this.
    [agree.disabled, cancel.disabled] = [true, !stoppable];
    show(h("progress"));
    await act(show).then((outcome) => (outcome ? end(outcome) : dialog.close()), failed);
    pollNow();
  }
  again();
}

/** With no start and end, all of it goes. The deck is the one to illustrate the preview with. */
export function forgetFootage(session, { deck, start, end }, done) {
  const title = start === undefined ? `Forget session ${session.id}?` : `Forget part of session ${session.id}?`;
  confirm({ title, verb: "Forget", danger: true }, async ({ signal }) => {
    const plan = await post("forget/preview", { session: session.id, start, end }, signal);
    const pictures = session.spans.some((span) => span.deck === deck && !span.sound);
    const part = start !== undefined && pictures && plan.footage.find((one) => one.deck === deck);
    const figure = (at, words) =>
      h("figure", {}, tile({ session: session.id, deck, at }), h("figcaption.quiet", {}, words));
    const last = part && Math.min(session.seconds, part.end - ROUNDING);
    const wider = start !== undefined && plan.footage.some((one) => one.start < start || one.end > end + ROUNDING);
    const remarks = [
      part && h("div.ends", {}, figure(part.start, "The first frame to go"), figure(last, "The last")),
      wider && p("That is more than you selected: whole frames go, with those that cannot be drawn without them."),
      plan.footage.length > 0 && p("If a model is shown this footage before you agree, that look goes too."),
      plan.kept && h("p.note", {}, "You kept this session. It will be forgotten all the same."),
      session.live && p("Recording goes on."),
    ];
    return forgetting(plan, remarks, done);
  });
}

export function forgetLook(look) {
  let samePicture = false;
  confirm({ title: `Forget look ${look.look_id}?`, verb: "Forget", danger: true }, async ({ signal, again }) => {
    const plan = await post("forget/preview", { look: look.look_id, same_picture: samePicture }, signal);
    const onchange = (event) => again((samePicture = event.target.checked));
    const box = h("input", { type: "checkbox", checked: samePicture ? "" : null, onchange });
    return forgetting(plan, [
      (samePicture || plan.same_picture.length > 0) &&
        h("label", {}, box, "Forget the looks with the same picture too"),
      look.has_picture && h("div.ends", {}, thumbnail().show(`looks/${look.look_id}.jpg`, {})),
      look.kept && h("p.note", {}, "You kept this look. It will be forgotten all the same."),
      look.session && p("The footage stays. To remove that, forget a range of its session."),
    ]);
  });
}

function forgetting(plan, remarks, done) {
  const going = [
    ...plan.footage.map((part) => `The footage of “${part.deck}” ${between(part)}, with all that was read from it.`),
    plan.looks.length && `The picture and text of ${named(plan.looks)}. Cost and hash stay in the log.`,
    plan.searches.length && `The text of ${named(plan.searches)}, whose search may hold a word of this.`,
    ...plan.damaged_logs.map((path) => `The damaged audit log ${path}, which may hold any look.`),
  ].filter(Boolean);
  const staying = [
    plan.same_picture.length > 0 && p(`The same picture stays in ${named(plan.same_picture)}.`),
    plan.kept_looks.length > 0 && p(`Kept, and so spared: ${named(plan.kept_looks)}. Forget each from its own page.`),
  ];
  if (!going.length) return { body: [p("There is nothing to forget there."), staying] };
  async function act() {
    const { later } = await post("forget", { ticket: plan.ticket });
    done?.();
    return p(later.length ? `Forgotten, with ${named(later)}, which showed that footage meanwhile.` : "Forgotten.");
  }
  return { body: [h("strong", {}, "This removes for good:"), h("ul", {}, going.map(item)), staying, remarks], act };
}

export function keepSession({ id, kept, live }) {
  const verb = kept ? "Stop keeping" : "Keep";
  confirm({ title: `${verb} session ${id}?`, verb }, async ({ signal }) => {
    const { copies } = await read("keep/preview", { session: id }, signal);
    async function act() {
      const { session } = await post("keep", { session: id, undo: kept });
      if (session !== id) location.assign(link(`sessions/${session}`));
    }
    if (kept) return { body: p("Its footage can roll over again. Any that is past its time will go at once."), act };
    const body = [
      p(`All of its footage${live ? ", and all that it goes on to record," : ""} stays until you forget this session.`),
      p("It will not roll over, or count toward the footage limit. To save only a range, export that."),
      copies && h("p", {}, `The file ${copies} will be copied into the store.`),
    ];
    return { body, act };
  });
}

export function keepLook({ look_id: look, kept }) {
  const verb = kept ? "Stop keeping" : "Keep";
  const fate = kept ? "can roll over again" : "will not roll over, and is spared when its footage is forgotten";
  const act = async () => void (await post("keep", { look, undo: kept }));
  confirm({ title: `${verb} look ${look}?`, verb }, async () => ({ body: p(`Its picture ${fate}.`), act }));
}

const OUT_OF_REACH = "Forgetting does not reach a file that you have saved.";

export function exportClip(asked) {
  const name = `oriel-${asked.session}-${asked.deck}.mp4`;
  confirm({ title: "Export as video?", verb: "Export", stoppable: true }, async ({ signal }) => {
    const clip = await read("export/preview", asked, signal);
    const body = [
      h("p", {}, `${name} will hold “${asked.deck}” ${between(clip)}, with no sound.`),
      clip.gaps.length > 0 && p(`It has ${count(clip.gaps.length, "gap")}, shown as black.`),
      p(OUT_OF_REACH),
    ];
    async function act(show) {
      const [bar, { start, end, ticket }] = [h("progress", { "aria-label": "Exporting" }), clip];
      show(bar);
      const advance = async () => {
        const share = await read("export/progress", { ticket }).catch(() => 0); // The export itself tells of a failure.
        if (share) bar.value = share;
      };
      const timer = setInterval(advance, PROGRESS_MS);
      const making = request("export", { ...asked, start, end, ticket }, { signal, method: "POST" });
      save(await (await making.finally(() => clearInterval(timer))).blob(), name);
    }
    return { body, act };
  });
}

export function exportLook({ look_id: look, has_picture }) {
  const files = [
    has_picture && [`looks/${look}.jpg`, `oriel-look-${look}.jpg`, "its picture, byte for byte"],
    [`looks/${look}`, `oriel-look-${look}.json`, "its text, its cost and who asked"],
  ].filter(Boolean);
  async function act() {
    for (const [path, name] of files) save(await (await request(path)).blob(), name);
  }
  const items = h("ul", {}, files.map(([, name, holds]) => `${name}: ${holds}.`).map(item));
  confirm({ title: `Export look ${look}?`, verb: "Export" }, async () => ({ body: [items, p(OUT_OF_REACH)], act }));
}

function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000); // The browser may ask where to put it first.
}

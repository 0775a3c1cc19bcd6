// The router. A view is `(root, visit)`, and a visit is `{id, query, signal, fail, retry}`.
// The signal is aborted when the user leaves. `retry()` ends the visit, and begins another once the store has changed;
// `fail(error)` does the same, with the reason on show meanwhile.

import { SignedOut, token } from "./api.js";
import { STORE, now, onPoll, onStatus, poll } from "./changes.js";
import { empty, fill, h, list } from "./dom.js";
import "./header.js";
import { liveView } from "./live.js";
import { looksView } from "./looks.js";
import { link, remember, remembered } from "./place.js";
import { playerView } from "./player.js";
import { searchView } from "./search.js";
import { sessionsView } from "./sessions.js";
import { signInForm, takeToken } from "./signin.js";

const VIEWS = new Map([
  ["live", liveView],
  ["sessions", (root, visit) => (visit.id ? playerView : sessionsView)(root, visit)],
  ["search", searchView],
  ["looks", looksView],
]);
const main = document.querySelector("main");
let leaving = new AbortController();
let waiting = true; // For a status, without which no view is shown.
let refused = null; // The token for which the form is on show.

function leave() {
  leaving.abort();
  leaving = new AbortController();
  return leaving.signal;
}

async function route() {
  const [, asked, id, query] = location.hash.match(/^#\/(\w+)(?:\/(\d+))?(?:\?(.*))?$/) ?? [];
  const name = VIEWS.has(asked) ? asked : "live";
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#/${name}` ? "page" : null;
  document.title = `${document.querySelector("nav [aria-current]").textContent} · Oriel`;
  const [signal, revision, { scroll }] = [leave(), STORE(now.status), remembered()];

  function retry() {
    const waited = leave();
    onPoll(() => (waiting ||= Boolean(now.error)), waited);
    onStatus((status) => STORE(status) !== revision && route(), waited);
  }

  function fail(error) {
    if (signal.aborted) return;
    const onward = h("a", { href: link("sessions") }, "See all sessions");
    list(main, [error.message], (message) => empty("This cannot be shown", message, " ", onward));
    retry();
  }

  try {
    await VIEWS.get(name)(main, { id: Number(id) || null, query: new URLSearchParams(query), signal, fail, retry });
    if (scroll && !signal.aborted) scrollTo(0, scroll);
  } catch (error) {
    fail(error);
  }
}

onPoll(() => {
  if (now.error instanceof SignedOut && refused !== token()) {
    [waiting, refused] = [true, token()];
    leave();
    fill(main, signInForm()).querySelector("input").focus();
  } else if (!now.error && waiting) {
    [waiting, refused] = [false, null];
    route();
  }
});

addEventListener("hashchange", ({ oldURL }) => {
  takeToken(new URL(oldURL).hash || link("live"));
  if (waiting) return;
  fill(main).focus({ preventScroll: true });
  route();
});
addEventListener("scrollend", () => main.firstChild && remember({ scroll: scrollY }));
// What is clicked does not keep the focus, or it would take the Space that is meant for the view.
addEventListener("click", (event) => event.detail && event.target.closest("button, summary")?.blur(), {
  capture: true,
});
addEventListener("unhandledrejection", (event) => event.reason.name === "AbortError" && event.preventDefault());

takeToken(link("live"));
poll();

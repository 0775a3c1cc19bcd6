// How the page hears of changes: one poll of the status, whose revisions say what has to be read again.

import { SignedOut, Unreachable, latestOnly, read } from "./api.js";

const [POLL_MS, IDLE_POLL_MS, SILENCE_MS] = [250, 1000, 4000];
const [LEAST_REST_MS, MOST_REST_MS] = [500, 4000];
const updates = new EventTarget();
let wake = () => {};

/** The last status, and the error that has kept a newer one from being had. */
export const now = { status: null, error: null };

export async function poll() {
  document.addEventListener("visibilitychange", pollNow);
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    try {
      Object.assign(now, { status: await read("status", {}, AbortSignal.timeout(SILENCE_MS)), error: null });
    } catch (error) {
      now.error = error;
    }
    updates.dispatchEvent(new Event("poll"));
    const timer = setTimeout(wake, now.error || document.hidden ? IDLE_POLL_MS : POLL_MS);
    await woken;
    clearTimeout(timer);
  }
}

export const pollNow = () => wake();

/** Calls `listener` after each poll, whatever came of it. */
export const onPoll = (listener, signal) => updates.addEventListener("poll", listener, { signal });

/** Calls `listener` with each new status. */
export const onStatus = (listener, signal) => onPoll(() => now.error || listener(now.status), signal);

export const STORE = (status) => status.revisions.store;
export const LOOKS = (status) => status.revisions.looks;
export const ERASED = (status) => status.revisions.erased;

/**
 * Runs `refresh` now, and again whenever `topic(status)` has changed, until `signal` is aborted.
 * It rests between runs, the longer the slower they are. The function returned runs it without a rest.
 */
export function follow({ signal, fail }, topic, refresh) {
  let seen = null;
  let restUntil = 0;
  const again = latestOnly(async () => {
    const began = performance.now();
    [seen, restUntil] = [topic(now.status), Infinity];
    try {
      await refresh();
    } catch (error) {
      seen = null;
      if (!(signal.aborted || error instanceof Unreachable || error instanceof SignedOut)) fail(error);
    }
    const rest = Math.max(LEAST_REST_MS, 3 * (performance.now() - began));
    restUntil = performance.now() + Math.min(rest, MOST_REST_MS);
  });
  onStatus((status) => topic(status) !== seen && performance.now() >= restUntil && again(), signal);
  queueMicrotask(again);
  return again;
}

// The recorder's state: polled once for the whole page, shown in the header, and passed to the view.

import { SignedOut, read, request } from "./api.js";
import { say } from "./dom.js";

const POLL_MS = 250;
const state = document.querySelector("#state");
const pause = document.querySelector("#pause");
const updates = new EventTarget();
let current = null;

/** Calls `listener` with the status now and after each poll, until `signal` is aborted. */
export function watchStatus(listener, signal) {
  updates.addEventListener("status", () => listener(current), { signal });
  if (current && !signal.aborted) listener(current);
}

export async function pollStatus() {
  for (;;) {
    if (!document.hidden && sessionStorage.getItem("token")) await read("status").then(show, showLost);
    await new Promise((resume) => setTimeout(resume, current ? POLL_MS : 4 * POLL_MS));
  }
}

function show(status) {
  current = status;
  const delivering = status.decks.some((deck) => deck.at !== null && !deck.stale);
  if (status.paused) label("paused", "Paused");
  else if (status.pause_reason) label("paused", status.pause_reason.replace("paused", "Paused"));
  else if (delivering) label("recording", "Recording");
  else if (status.decks.length) label("paused", "Waiting for frames");
  else label("idle", "Not recording");
  pause.hidden = !status.paused && !status.decks.length;
  say(pause, status.paused ? "Resume" : "Pause");
  updates.dispatchEvent(new Event("status"));
}

function showLost(error) {
  current = null;
  pause.hidden = true;
  label("lost", error instanceof SignedOut ? "Signed out" : "Disconnected");
  state.title = error.message;
}

function label(kind, words) {
  state.className = kind;
  state.title = "";
  say(state, words);
}

pause.addEventListener("click", async () => {
  const response = await request(current.paused ? "resume" : "pause", {}, { method: "POST" });
  show(await response.json());
});

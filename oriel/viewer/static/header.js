// The recorder's state and the Pause button, and the notice that covers the page while neither is known.

import { SignedOut, Unreachable, post, sleep } from "./api.js";
import { now, onPoll, pollNow } from "./changes.js";
import { empty, list, prose, say } from "./dom.js";

const SETTLE_MS = 700; // A second press sooner than this is part of the first.
const [state, pause, lost, trouble] = ["state", "pause", "lost", "trouble"].map((id) => document.getElementById(id));
const RECONNECT =
  "Recording may still be going on: `oriel status` tells, and `oriel pause` pauses it. " +
  "Run `oriel view` again, and this page will carry on by itself.";

function label({ status, error }) {
  if (error) return ["lost", error instanceof SignedOut ? "Signed out" : "Disconnected"];
  if (status.paused) return ["paused", "Paused"];
  if (status.pause_reason) return ["paused", status.pause_reason.replace("paused", "Paused")];
  if (status.decks.some((deck) => deck.delivering)) return ["recording", "Recording"];
  return status.decks.length ? ["paused", "Waiting for frames"] : ["idle", "Not recording"];
}

onPoll(() => {
  const [{ status, error }, [kind, words]] = [now, label(now)];
  state.className = kind;
  say(state, words);
  pause.hidden = Boolean(error) || (!status.paused && !status.decks.length);
  say(pause, status?.paused ? "Resume" : "Pause");
  // What a view showed last may have been forgotten since, or have stopped being live.
  lost.hidden = !error || error instanceof SignedOut;
  list(lost, lost.hidden ? [] : [error.message], (message) =>
    error instanceof Unreachable || error instanceof DOMException
      ? empty("The viewer is not answering", RECONNECT)
      : empty("The store cannot be read", message),
  );
  if (error) for (const dialog of document.querySelectorAll("dialog.zoom")) dialog.close();
});

pause.addEventListener("keydown", (event) => event.repeat && event.preventDefault());
pause.addEventListener("click", async (event) => {
  if (event.detail > 1 || pause.ariaDisabled) return;
  const verb = now.status.paused ? "resume" : "pause";
  [pause.ariaDisabled, trouble.hidden] = ["true", true];
  try {
    await post(verb);
    pollNow();
    await sleep(SETTLE_MS);
  } catch (error) {
    trouble.replaceChildren(...prose(`Oriel could not ${verb}. ${error.message}`));
    trouble.hidden = false;
  }
  pause.ariaDisabled = null;
});
// The failure is news only until the state changes or the viewer is lost.
new MutationObserver(() => (trouble.hidden = true)).observe(state, { childList: true });

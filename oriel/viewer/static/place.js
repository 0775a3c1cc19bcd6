// Where the user is. The address names it, and the history entry holds what else Back needs.

import { search } from "./api.js";

const WRITE_MS = 350; // Browsers limit how often the history may change.
let pending = null;
let resting = false;

/** The address of a view. */
export const link = (path, query = {}) => `#/${path}?${search(query)}`.replace(/\?$/, "");

export const remembered = () => ({ ...history.state, ...pending?.state });

/** Changes the present entry: at once, or very soon if it has just been changed. */
export function remember(state, address = pending?.address) {
  pending = { state: { ...pending?.state, ...state }, address, of: location.hash };
  if (!resting) write();
}

function write() {
  if (pending?.of === location.hash) history.replaceState(remembered(), "", pending.address);
  if (pending && !resting) {
    resting = true;
    setTimeout(() => {
      resting = false;
      write();
    }, WRITE_MS);
  }
  pending = null;
}

addEventListener("click", write, { capture: true }); // Before a link is followed.
addEventListener("popstate", () => (pending = null));

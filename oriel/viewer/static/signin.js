// Getting the token: from the printed link, from another tab of this page, or from the user.

import { keepToken, token } from "./api.js";
import { pollNow } from "./changes.js";
import { empty, h } from "./dom.js";

const tabs = new BroadcastChannel("token");

function signIn(value) {
  keepToken(value);
  pollNow();
}

/** If the address holds a token, it is taken out and `place` is put there instead. */
export function takeToken(place) {
  if (!location.hash.startsWith("#token=")) return;
  signIn(location.hash.slice("#token=".length));
  history.replaceState(null, "", place);
  tabs.postMessage(token());
}

// An empty message asks for the token.
tabs.addEventListener("message", ({ data }) => {
  if (!data && token()) tabs.postMessage(token());
  if (data && !token()) signIn(data);
});
tabs.postMessage("");

export function signInForm() {
  const field = h("input", { type: "password", "aria-label": "Token", placeholder: "Link or token", required: "" });
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(
      field.value
        .replace(/^.*#token=/, "")
        .trim()
        .split(/\s/)[0],
    );
  };
  const title = token() ? "That token is not this store's" : "This page needs the store's token";
  const panel = empty(title, "Paste the link that `oriel view` printed, or open it.");
  panel.append(h("form", { onsubmit }, field, h("button", {}, "Sign in")));
  return panel;
}

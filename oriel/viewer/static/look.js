// One look: exactly what the model was given.

import { exportLook, forgetLook, keepLook } from "./actions.js";
import { button, h, percent, prose } from "./dom.js";
import { clock, number, stamp } from "./format.js";
import { panorama } from "./panorama.js";
import { link } from "./place.js";
import { enlargeable } from "./zoom.js";

const PERSON = {
  yes: "Assumed, since it is from a camera or a stream",
  no: "No, by your settings",
  unknown: "Not checked",
};

export function lookDetail(look) {
  const picture = look.has_picture && enlargeable(`The picture of look ${look.look_id}`);
  if (picture) picture.show(`looks/${look.look_id}.jpg`, {});
  const badges = [h("span.badge", {}, look.action), look.kept && h("span.badge.kept", {}, "kept")];
  const heading = [h("h2", {}, `Look ${look.look_id}`), badges, h("span.quiet.grow", {}, clock(look.asked))];
  const tiles = (look.tiles ?? []).map((tile) => momentLink(look, tile, `${tile.ref} · ${stamp(tile.at)}`));
  const text = !look.forgotten && h("pre", {}, look.text);
  const parts = [
    loss(look) && h("p.note", {}, prose(loss(look))),
    look.world?.spacing ? panorama(look, text) : text,
    tiles.length > 0 && h("div.tiles", {}, tiles),
  ];
  const caption = h("div.caption", {}, heading, !look.forgotten && actions(look));
  return h("div", {}, caption, picture, h("div.about", {}, parts, cost(look), facts(look)));
}

function loss({ forgotten, picture_damaged, sha256, has_picture }) {
  if (forgotten) return `This look was forgotten on ${clock(forgotten)}. Only its cost and its hash remain.`;
  if (picture_damaged) return "Its picture is damaged. Run `oriel check`.";
  return sha256 && !has_picture && "Its picture has rolled over. The hash remains.";
}

function actions(look) {
  const forget = button("Forget…", () => forgetLook(look));
  forget.classList.add("danger");
  return h(
    "span.actions",
    {},
    look.session && look.at !== null && momentLink(look, look, "Go to this moment"),
    look.has_picture && button(look.kept ? "Stop keeping…" : "Keep…", () => keepLook(look)),
    button("Export…", () => exportLook(look)),
    forget,
  );
}

function momentLink(look, { at, box }, words) {
  return h("a.button", { href: link(`sessions/${look.session}`, { deck: look.decks[0], at, box }) }, words);
}

/** The picture's and the text's tokens, as shares of the tool's ceiling. */
export function meter({ cost, ceiling }) {
  const part = (name, tokens) => h(`i.${name}`, { style: { width: percent(tokens / ceiling) } });
  const range = { "aria-valuemin": 0, "aria-valuemax": ceiling, "aria-valuenow": cost.total_tokens };
  const parts = [part("image", cost.image_tokens), part("text", cost.text_tokens)];
  return h("span.meter", { role: "meter", "aria-label": "Tokens", ...range }, parts);
}

function cost(look) {
  const { total_tokens, image_tokens, text_tokens, budget, model } = look.cost;
  const key = (name, words) => h("span.quiet", {}, h(`i.dot.${name}`), words);
  const lowered = budget < look.ceiling ? `, and a budget of ${number(budget)}` : "";
  const words = h(
    "span.grow",
    {},
    h("strong", {}, number(total_tokens)),
    ` tokens at most, of a ceiling of ${number(look.ceiling)}${lowered}`,
  );
  const keys = [key("image", `picture ${number(image_tokens)}`), key("text", `text ${number(text_tokens)}`)];
  return h("div.cost", {}, h("p", {}, words, keys, h("span.quiet", {}, `priced for ${model}`)), meter(look));
}

function facts(look) {
  const rows = [
    ["Client", look.client],
    ["Arguments", !look.forgotten && h("code", {}, JSON.stringify(look.arguments))],
    ["Shows a person", look.has_picture && PERSON[look.shows_person]],
    ["Picture's SHA-256", look.sha256 && h("code", {}, look.sha256)],
  ];
  return h(
    "dl",
    {},
    rows.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]),
  );
}

import { read } from "./api.js";
import { LOOKS, follow } from "./changes.js";
import { choices, fill, h, list, percent, say } from "./dom.js";
import { compact, count, number } from "./format.js";
import { remember, remembered } from "./place.js";

const TIME = { hour: "numeric", minute: "2-digit" };
const DAY = { month: "short", day: "numeric" };
const PERIODS = {
  Hour: { words: "in the last hour", bars: 60, step: 60, label: TIME },
  Today: { words: "today", step: 1800, label: TIME },
  "24 h": { words: "in the last 24 hours", bars: 48, step: 1800, label: TIME },
  Week: { words: "in the last week", bars: 56, step: 3 * 3600, label: { weekday: "short", hour: "numeric" } },
  Month: { words: "in the last month", bars: 30, step: 86400, label: DAY },
};
const AXIS_LABELS = 4;

/** Tokens over time and by client. It opens on the shortest period that holds the time `newest`. */
export function spendChart(visit, newest, chooseClient) {
  const names = Object.keys(PERIODS);
  const holding = names.find((name) => spanOf(PERIODS[name]).start <= new Date(newest) / 1000);
  let chosen = remembered().period ?? holding ?? names.at(-1);
  const [total, summary, ever] = [h("strong"), h("span"), h("span.quiet")];
  const [plot, clients] = [h("div.plot", { role: "img" }), h("div.rows", { role: "group", "aria-label": "By client" })];

  // Time passing moves the period as well as looks do.
  const topic = (status) => `${LOOKS(status)} ${spanOf(PERIODS[chosen]).start}`;
  const refresh = follow(visit, topic, async () => {
    const { words, step, label } = PERIODS[chosen];
    const { start, end } = spanOf(PERIODS[chosen]);
    const spend = await read("spend", { start, end, step }, visit.signal);
    const bars = Array.from({ length: Math.ceil((end - start) / step) }, (_, index) => ({
      when: new Date((start + index * step) * 1000).toLocaleString([], label),
      ...(spend.bars[index] ?? { looks: 0, tokens: 0 }),
    }));
    const sum = (field) => bars.reduce((all, bar) => all + bar[field], 0);
    say(total, number(sum("tokens")));
    say(summary, `tokens at most, for ${count(sum("looks"), "look")} ${words}`);
    say(ever, `${number(spend.tokens)} for ${count(spend.looks, "look")} in all`);
    fill(plot, drawn(bars)).ariaLabel = `Spend over time: ${total.textContent} ${summary.textContent}`;
    list(
      clients,
      spend.clients,
      (spent) => clientRow(spent, chooseClient),
      ({ client }) => client,
    );
  });

  const periods = choices("Period", names, chosen, (period) => {
    remember({ period: (chosen = period) });
    refresh();
  });
  const totals = h("div.totals", {}, total, summary, ever);
  const byClient = h("div.clients", {}, h("h2", {}, "By client"), clients);
  return h("section.card.spend", {}, h("div.summary", {}, totals, periods), plot, byClient);
}

function clientRow({ client }, choose) {
  const [looks, tokens] = [h("span.quiet"), h("span.tokens")];
  const about = { type: "button", title: `List the looks of ${client}`, onclick: () => choose(client) };
  function update(spent) {
    say(looks, count(spent.looks, "look"));
    say(tokens, number(spent.tokens));
  }
  return Object.assign(h("button.row", about, h("span.grow", {}, client), looks, tokens), { update });
}

/** In Unix time. Bars begin on round local times and the last holds now; a period with no number of them is today. */
function spanOf({ bars, step }) {
  if (!bars) return { start: new Date().setHours(0, 0, 0, 0) / 1000, end: new Date().setHours(24, 0, 0, 0) / 1000 };
  const zone = -new Date().getTimezoneOffset() * 60;
  const end = (Math.floor((Date.now() / 1000 + zone) / step) + 1) * step - zone;
  return { start: end - bars * step, end };
}

function drawn(bars) {
  const most = Math.max(100, ...bars.map((bar) => bar.tokens));
  const unit = 10 ** Math.floor(Math.log10(most));
  const top = Math.ceil(most / unit) * unit;
  const columns = bars.map(({ when, looks, tokens }) => {
    const height = tokens ? `max(2px, ${percent(tokens / top)})` : "0";
    return h(
      "div.bar",
      { title: `${when}: ${count(tokens, "token")}, ${count(looks, "look")}` },
      h("i", { style: { height } }),
    );
  });
  const labelled = Array.from({ length: AXIS_LABELS }, (_, index) =>
    Math.round((index * (bars.length - 1)) / (AXIS_LABELS - 1)),
  );
  return [
    h(
      "div.scale",
      {},
      [top, top / 2, 0].map((value) => h("span", {}, compact(value))),
    ),
    h("div.bars", {}, columns),
    h(
      "div.times",
      {},
      labelled.map((index) => h("span", {}, bars[index].when)),
    ),
  ];
}

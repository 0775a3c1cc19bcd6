export const number = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const compact = (value) => value.toLocaleString("en", { notation: "compact" });

/** Session time, in a form that `at` accepts: 1:07.500 or 1:02:03.000. */
export function stamp(seconds, digits = 3) {
  const whole = new Date(Math.round(seconds * 1000)).toISOString();
  const hours = Math.floor(seconds / 3600);
  const minutes = hours ? `${hours}:${whole.slice(14, 16)}` : Number(whole.slice(14, 16));
  return `${minutes}:${whole.slice(17, digits ? 20 + digits : 19)}`;
}

export const clock = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

/** A date and time for a row, which has the year only if that is another. */
export function briefly(time) {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const parts = { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
  return date.toLocaleString([], parts);
}

/** Sorted ids, as in "4, 7–9". */
export function runs(ids) {
  const starts = ids.filter((id, index) => ids[index - 1] !== id - 1);
  const ends = ids.filter((id, index) => ids[index + 1] !== id + 1);
  return starts.map((start, index) => (start === ends[index] ? start : `${start}–${ends[index]}`)).join(", ");
}

/** What a person would call each kind of mark, in the order of a timeline's lanes. */
export const KINDS = {
  scene: "Scene",
  window: "Window",
  motion: "Motion",
  local: "Change",
  flash: "Flash",
  glitch: "Glitch",
  said: "Speech",
  subtitle: "Subtitle",
  look: "Look",
};

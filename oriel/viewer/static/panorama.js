// A look at a world deck, drawn from the very text that the model was given: one cell per ray.

import { choices, h, onKeys, percent, say } from "./dom.js";

const [COLUMNS, ROWS, REACH, DIMMING] = [48, 37, 32, 0.7];
const HINT = "Point at a cell for its token";

/** `text` is the element with the raw text, which the switch shows instead. */
export function panorama({ text: said, world }, text) {
  const rows = cellsOf(said, world);
  const readout = h("output.grow", {}, HINT);
  const grid = h("div.cells", { tabindex: 0, role: "img", "aria-label": "The panorama. Arrow keys choose a cell." });
  const square = (cell, x) => h("i", { style: { background: paint(cell, world.legend), gridColumn: x + 1 } });
  const cells = rows.map((row) => row.map(square));
  let [y, x] = [rows.length >> 1, 0];

  function choose(row, column) {
    if (!rows[row]?.[column]) return;
    cells[y][x].classList.remove("chosen");
    [y, x] = [row, column];
    cells[y][x].classList.add("chosen");
    say(readout, described(rows[y][x], world.legend));
  }
  const move = (down, right) => () => choose(y + down, x + right);
  const keys = { ArrowUp: move(-1, 0), ArrowDown: move(1, 0), ArrowLeft: move(0, -1), ArrowRight: move(0, 1) };
  grid.addEventListener("keydown", onKeys(keys));
  cells.forEach((row, y) => row.forEach((cell, x) => cell.addEventListener("pointermove", () => choose(y, x))));
  grid.append(...cells.flat());

  const bearings = columnsOf(world).map((column) => h("span", {}, "NESW"[column / (COLUMNS / 4)]));
  const rare = String(world.spacing) === "1,1" ? [] : rareOf(said, world, rows);
  const pins = rare
    .toReversed()
    .map(({ style, words }) => h("i.pin", { style, onpointermove: () => say(readout, words) }));
  const listed = rare.map(({ style: { background }, words }) =>
    h("li", {}, h("i.pin", { style: { background } }), words),
  );
  const drawing = h(
    "div.drawing",
    {},
    h("div.bearings", {}, bearings),
    h("div.pinned", {}, grid, pins),
    legend(world.legend),
    rare.length > 0 && h("ul.rare", { "aria-label": "Rare blocks" }, listed),
  );
  function show(name) {
    [drawing.hidden, readout.hidden, text.hidden] = [name === "Text", name === "Text", name !== "Text"];
  }
  show("Panorama");
  const form = choices("Form", ["Panorama", "Text"], "Panorama", show);
  return h("div.panorama", {}, h("div.line", {}, form, readout), drawing, text);
}

function columnsOf({ sector: [left, , right], spacing: [step] }) {
  return Array.from({ length: Math.ceil((right - left) / step) }, (_, index) => (left + index * step) % COLUMNS);
}

/** By row and column. A printed cell holds until the next, and a pole is one ray all the way round. */
function cellsOf(text, world) {
  const lines = text.split("\n").filter((line) => /^[-+]?\d+: /.test(line));
  return lines.map((line) => {
    const printed = new Map([...line.matchAll(/ (\S*[a-z])(\d+)(\d\d)/g)].map((found) => [Number(found[3]), found]));
    let [[, words, row]] = printed.values();
    return columnsOf(world).map((column) => {
      words = printed.get(column)?.[1] ?? words;
      const id = row + String(row % (ROWS - 1) ? column : 0).padStart(2, "0");
      return { token: words + id, row: Number(row), layers: layersOf(words) };
    });
  });
}

function layersOf(words) {
  const layers = words.split("/").map((layer) => /^([a-z?]+)(\d*)/.exec(layer));
  return layers.map(([, code, metres]) => ({ code, metres }));
}

/** The blocks that are listed apart, which a coarse grid may pass by, each placed among the printed rays. */
function rareOf(text, { sector: [left], spacing: [columnStep, rowStep], legend }, rows) {
  const line = text.split("\n").find((one) => one.startsWith("rare: ")) ?? "";
  const among = (steps, cells) => percent(Math.max(0, Math.min((steps + 0.5) / cells, 1)));
  return [...line.matchAll(/ (\S*[a-z])(\d+)(\d\d) at ([-\d,]+)/g)].map(([, words, row, column, position]) => {
    const layers = layersOf(words);
    const style = {
      left: among(((((column - left) % COLUMNS) + COLUMNS) % COLUMNS) / columnStep, rows[0].length),
      top: among((row - rows[0][0].row) / rowStep, rows.length),
      background: legend[layers[0].code].colour,
    };
    return { style, words: `${described({ token: words + row + column, layers }, legend)}, block ${position}` };
  });
}

/** The nearest layer over what ends the ray, each darker with distance. */
function paint({ layers }, legend) {
  const shaded = ({ code, metres }) => {
    const dimmed = code === "?" ? 0 : DIMMING * Math.min(metres / REACH, 1);
    return `color-mix(in srgb, black ${100 * dimmed}%, ${legend[code].colour})`;
  };
  return `color-mix(in srgb, ${shaded(layers[0])} 65%, ${shaded(layers.at(-1))})`;
}

function described({ token, layers }, legend) {
  const parts = layers.map(({ code, metres }) => nameOf(legend[code]) + (metres ? ` at ${metres} m` : ""));
  return `${token} · ${parts.join(", then ")}`;
}

function legend(kinds) {
  const key = (kind) => h("span.quiet", {}, h("i", { style: { background: kind.colour } }), nameOf(kind));
  return h("div.kinds", {}, Object.values(kinds).map(key));
}

const nameOf = (kind) => kind.name || `nothing within ${REACH} m`;

// Added to page.html: each glitch is put on and taken off again, and `show` draws one frame of a plan.
const inView = selector =>
  [...document.querySelectorAll(selector)].find(part => {
    const {top, bottom} = part.getBoundingClientRect();
    return top > 60 && bottom < innerHeight - 70;
  });
const styled = (part, style) => (Object.assign(part.style, style), () => Object.keys(style).forEach(name => (part.style[name] = "")));
const flip = () => (document.documentElement.dataset.bsTheme = document.documentElement.dataset.bsTheme == "dark" ? "light" : "dark");

const GLITCHES = {
  unstyled() {
    const [sheet, top] = [document.styleSheets[0], scrollY];
    sheet.disabled = true;
    return () => ((sheet.disabled = false), scrollTo({top, behavior: "instant"}));
  },
  shift: () => styled(document.querySelector("main"), {translate: "0 48px"}),
  nudge: way => styled(inView(way < 0.5 ? "p" : "table"), {translate: way % 0.5 < 0.25 ? "8px 0" : "0 8px"}),
  blank: () => styled(inView("table"), {visibility: "hidden"}),
  theme: () => (flip(), flip),
  overlay(way) {
    const veil = add(document.body, "div", "position-fixed top-0 w-100 h-100");
    veil.style.cssText = `z-index: 2000; background: rgb(128 128 128 / ${0.25 + way / 2})`;
    return () => veil.remove();
  },
};

let undo;
function show({top, typed, caretOn, pointer, turn, glitch, way}) {
  if (undo && !glitch) undo = void undo();
  scrollTo({top, behavior: "instant"});
  note.textContent = typed;
  caret.classList.toggle("invisible", !caretOn);
  arrow.style.translate = `${pointer[0]}px ${pointer[1]}px`;
  spinner.style.rotate = `${turn}deg`;
  if (glitch && !undo) undo = GLITCHES[glitch](way);
}

document.documentElement.style.overflowAnchor = "none";
document.body.insertAdjacentHTML("beforeend", `
  <svg id="arrow" width="14" height="22" style="position: fixed; left: 0; top: 0; z-index: 3000">
    <path d="M1 1v17l4-4 3 7 3-1-3-7h5z" stroke="white"/></svg>
  <div id="spinner" style="position: fixed; right: 110px; top: 6px; width: 28px; height: 28px; z-index: 1500;
    border: 4px solid #0d6efd; border-right-color: transparent; border-radius: 50%"></div>`);

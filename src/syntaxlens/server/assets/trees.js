// The view of trees: a panel for each model and, for a run, its head map and its sentences.

// Fills a panel. Its pictures stay scrolled as they were while they are of the same sentence.
function keepingScroll() {
  let [sentence, places] = [null, []];
  return (panel, html) => {
    const frames = findAll(".scroll", panel);
    if (frames.length) places = frames.map((frame) => [frame.scrollLeft, frame.scrollTop]);
    const focused = frames.indexOf(document.activeElement);
    show(panel, html);
    const tree = find("svg.tree", panel);
    tree.style.setProperty("--width", `${tree.getAttribute("width")}px`);
    if (tree.ariaLabel !== sentence) [sentence, places] = [tree.ariaLabel, []];
    findAll(".scroll", panel).forEach((frame, index) => {
      if (places[index]) frame.scrollTo(...places[index]);
      if (index === focused) frame.focus({ preventScroll: true });
    });
  };
}

const panels = new Map();
const [map, sentences] = ["#map", "#sentences"].map((id) => new Slot(find(id)));

const readingQuery = (side) => ({ model: state[side.model], run: state.run, ...readingOf(side) });

function drawTrees() {
  find(".sides").dataset.size = state.size;
  const source = state.sentence === "" ? pick("text", "tokenized") : pick("sentence", "score");
  const sides = SIDES.filter((side) => !cardOf(side).hidden);
  const loads = sides.map((side) => panels.get(side).load("panel", { ...readingQuery(side), ...source, ...pick("unit") }));
  return Promise.all([...loads, state.run !== "" && drawRun()]);
}

async function drawRun() {
  const download = setup.runs[state.run]?.chart;
  const href = `api/map.svg?${new URLSearchParams(pick("run", "score"))}`;
  Object.assign(find("#map-download"), { href, download, hidden: !download });
  markSentence();
  await Promise.all([
    map.load("map", pick("run", "score")).then(() => markHead(map.element, cellName())),
    sentences.load("sentences", { ...readingQuery(FIRST), ...pick("order", "page") }),
  ]);
  markSentence();
  find("#earlier").disabled = Number(state.page) === 0;
  find("#later").disabled = !find("#sentences [data-more]");
}

function markSentence() {
  for (const line of findAll(".sentence")) line.ariaPressed = line.value === state.sentence;
}

function typeSentence(event) {
  event.preventDefault();
  const reading = showsSaved() ? modelOf(FIRST).start : {}; // a run has no tree for it
  update({ text: find("#text").value, tokenized: `${find("#tokenized").checked}`, sentence: "", ...reading });
}

// In a narrow window the list is far below the panel.
async function chooseSentence(sentence) {
  find("#text").value = "";
  await update({ sentence });
  const panel = find("#first");
  const { top } = panel.getBoundingClientRect();
  if (top >= 0 && top < innerHeight / 2) return;
  panel.scrollIntoView({ block: "start" });
}

function watchTrees() {
  for (const side of SIDES) {
    panels.set(side, new Slot(find(`#${side.id}`), keepingScroll()));
    linkPictures(find(`#${side.id}`));
  }
  find("#ask").addEventListener("submit", typeSentence);
  find("#tokenized").addEventListener("change", (event) => {
    if (find("#text").value) typeSentence(event);
    else update({ tokenized: `${event.target.checked}` });
  });
  find("#earlier").addEventListener("click", () => update({ page: `${state.page - 1}` }));
  find("#later").addEventListener("click", () => update({ page: `${Number(state.page) + 1}` }));
  sentences.element.addEventListener("click", ({ target }) => {
    const line = target.closest(".sentence");
    if (line) chooseSentence(line.value);
    if (target.matches("#back-to-run")) update(backToRun());
  });
  for (const button of findAll("#runs button")) button.addEventListener("click", () => update(chooseRun(button.value)));
  watchHeadMap(map.element, (name) => update(chooseCell(name)));
}

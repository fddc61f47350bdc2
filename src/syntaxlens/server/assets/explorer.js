// The explorer's state lives in the address. Every change goes through `update`, which redraws.

async function ask(address) {
  const response = await fetch(address).catch(() => {
    throw new Error("The explorer does not answer. Is `syntaxlens explore` still running?");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

function showError(element, { message }) {
  const line = Object.assign(document.createElement("p"), { className: "caveat error", role: "alert" });
  line.textContent = message;
  element.replaceChildren(line);
}

// A part of the page that shows what an address answers. It has one request open at a time and
// then asks for the latest wish, so a dragged slider builds no queue.
class Slot {
  constructor(element, after = () => {}) {
    Object.assign(this, { element, after, wanted: null, shown: null, loading: null });
  }

  load(path, query) {
    this.wanted = `api/${path}?${new URLSearchParams(query)}`;
    return (this.loading ??= this.catchUp().finally(() => (this.loading = null)));
  }

  async catchUp() {
    let tried = this.shown;
    while (tried !== this.wanted) {
      tried = this.wanted;
      this.element.ariaBusy = true;
      try {
        show(this.element, await ask(tried));
        this.shown = tried;
      } catch (error) {
        showError(this.element, error);
        this.shown = null;
      }
    }
    this.element.ariaBusy = false;
    this.after();
  }
}

const setup = await ask("api/setup").then(JSON.parse, (error) => {
  showError(find("#first"), error);
  find("#first").ariaBusy = false;
  throw error;
});
const control = (name) => find(`[name=${name}]`);
const pick = (...names) => Object.fromEntries(names.filter((name) => state[name] !== "").map((name) => [name, state[name]]));

function readAddress() {
  const given = Object.fromEntries(new URLSearchParams(location.search));
  return { ...setup.start, ...("text" in given && { sentence: "" }), ...given };
}

let state = readAddress();
let playing = null;
const showsSaved = () => state.method === setup.saved && state.recipe === "";

// The cell of the run's map that the controls stand on, if they read attention as the run did.
function cellName() {
  const run = setup.runs[state.run];
  if (!run || (state.recipe !== run.start.recipe && !showsSaved()) || state.view !== run.start.view) return null;
  if (state.method !== run.start.method && !showsSaved()) return null;
  return state.view === "heads" ? `${state.layer}.${state.head}` : `${state.layer}`;
}

const panels = findAll(".panel").map((panel) => new Slot(panel));
const map = new Slot(find("#map"), () => markHead(find("#map"), cellName()));
const sentences = new Slot(find("#sentences"), () => {
  for (const line of findAll(".sentence")) line.ariaPressed = line.value === state.sentence;
  find("#earlier").disabled = Number(state.page) === 0;
  find("#later").disabled = !find("#sentences [data-more]");
});

function fill(name, labels, { values = labels.keys(), none } = {}) {
  const options = [...values].map((value, index) => new Option(labels[index], value));
  control(name).replaceChildren(...(none ? [new Option(none, "")] : []), ...options);
}

function drawControls() {
  const run = setup.runs[state.run];
  const shape = (showsSaved() ? run : setup.models[state.model]) ?? { layers: 1, heads: 1 };
  control("layer").max = Math.max(shape.layers - 1, ...(setup.recipeLayers[state.recipe] ?? []));
  control("head").max = shape.heads - 1;
  if (run && control("score").dataset.run !== state.run) fill("score", run.scores);
  control("score").dataset.run = state.run;
  for (const input of findAll("main [name], aside [name]")) input.value = state[input.name];
  find("#tokenized").checked = state.tokenized === "true";

  const noHeads = showsSaved() && !run?.hasMap;
  control("method").disabled = state.recipe !== "" || !setup.models.length;
  for (const name of ["unit", "model", "beside"]) control(name).disabled = showsSaved();
  control("view").disabled = showsSaved();
  control("layer").disabled = find("#play").disabled = noHeads;
  control("head").disabled = noHeads || state.view !== "heads";
  find("#layer-number").textContent = noHeads ? "" : state.layer;
  find("#head-number").textContent = control("head").disabled ? "" : state.head;
  find("#play").textContent = playing ? "Stop" : "Play";
}

function draw() {
  drawControls();
  const source = state.sentence === "" ? ["text", "tokenized"] : ["sentence"];
  const query = pick(...source, "run", "recipe", "method", "view", "layer", "head", "unit");
  const loads = [panels[0].load("panel", { ...query, ...pick("model") })];
  panels[1].element.hidden = state.beside === "" || showsSaved();
  if (!panels[1].element.hidden) loads.push(panels[1].load("panel", { ...query, model: state.beside }));
  if (setup.runs.length) {
    find("#map-download").href = `api/map.svg?${new URLSearchParams(pick("run", "score"))}`;
    loads.push(map.load("map", pick("run", "score")));
    loads.push(sentences.load("sentences", pick("run", "layer", "head", "order", "page")));
  }
  return Promise.all(loads);
}

// A new sentence is a step that the browser's Back button undoes; a moved slider is not.
function update(change) {
  const isStep = ["text", "sentence"].some((name) => name in change && change[name] !== state[name]);
  state = { ...state, ...change };
  if (isStep) showText();
  const changed = Object.entries(state).filter(([name, value]) => value !== "" || setup.start[name] !== "");
  history[isStep ? "pushState" : "replaceState"](null, "", `?${new URLSearchParams(changed)}`);
  return draw();
}

const showText = () => (find("#text").value = state.sentence === "" ? state.text : "");

// What else has to change with a control, so that the state stays one that can be drawn.
function consequences(name, value) {
  if (name === "run") return setup.runs[value].start;
  if (name === "recipe" && value !== "") return setup.recipes[value];
  if (name === "recipe" && state.method === setup.saved) return {};
  if (["order", "layer", "head"].includes(name)) return { page: "0" };
  if (value === setup.saved) return { view: setup.runs[state.run].start.view, sentence: state.sentence || "0" };
  if (!["model", "method", "recipe"].includes(name)) return {};
  const { layers, heads } = setup.models[name === "model" ? value : state.model];
  return { layer: `${Math.min(state.layer, layers - 1)}`, head: `${Math.min(state.head, heads - 1)}` };
}

async function play() {
  const turn = (playing = playing ? null : {});
  const last = Number(control("layer").max);
  for (let layer = state.layer >= last ? 0 : Number(state.layer) + 1; turn && playing === turn; layer++) {
    if (layer === last) playing = null;
    await update({ layer: `${layer}`, page: "0" });
    await new Promise((resume) => setTimeout(resume, 700));
  }
  drawControls();
}

fill("method", setup.methods, { values: setup.methods });
fill("view", setup.views, { values: setup.views });
const recipes = Object.keys(setup.recipes);
fill("recipe", recipes, { values: recipes, none: "none" });
fill("model", setup.models.map(({ name }) => name));
fill("beside", setup.models.map(({ name }) => name), { none: "nothing" });
fill("run", setup.runs.map(({ name }) => name));
const unused = { recipe: !recipes.length, unit: !setup.models.length, model: setup.models.length < 2, beside: setup.models.length < 2, run: setup.runs.length < 2 };
for (const [name, hidden] of Object.entries(unused)) control(name).closest("label").hidden = hidden;
find("aside").hidden = !setup.runs.length;
find("#ask").hidden = !setup.models.length;

find(".workspace").addEventListener("input", ({ target: { name, value } }) => {
  playing = null;
  update({ [name]: value, ...consequences(name, value) });
});
function submit(event) {
  event.preventDefault();
  const method = "split"; // a run has no tree for a typed sentence
  const reading = showsSaved() ? { method, ...consequences("method", method) } : {};
  update({ text: find("#text").value, tokenized: `${find("#tokenized").checked}`, sentence: "", ...reading });
}
find("#ask").addEventListener("submit", submit);
find("#tokenized").addEventListener("change", (event) => find("#text").value && submit(event));
find("#play").addEventListener("click", play);
find("#earlier").addEventListener("click", () => update({ page: `${state.page - 1}` }));
find("#later").addEventListener("click", () => update({ page: `${Number(state.page) + 1}` }));
find("#sentences").addEventListener("click", ({ target }) => {
  const line = target.closest(".sentence");
  if (line) update({ sentence: line.value });
});
watchHeadMap(find("#map"), (name) => {
  const [layer, head = state.head] = name.split(".");
  const { method, view, recipe } = setup.runs[state.run].start;
  const sentence = method === setup.saved ? state.sentence || "0" : state.sentence;
  update({ recipe, method, view, layer, head, sentence, page: "0" });
});
addEventListener("popstate", () => {
  state = readAddress();
  showText();
  draw();
});
for (const { element } of panels) linkPictures(element);
showText();
draw();

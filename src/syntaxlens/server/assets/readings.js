// A reading is how one model's attention is read. Each side of the page has its own in the state.
// This file knows what else must change with a control, so that the state can still be drawn.

const READING = ["recipe", "method", "view", "layer", "head"];
const FIRST = { id: "first", model: "model", prefix: "" };
const SECOND = { id: "second", model: "beside", prefix: "beside_" };
const SIDES = [FIRST, SECOND];

const modelOf = (side) => setup.models[state[side.model]];
const readingOf = (side, values = state) => Object.fromEntries(READING.map((name) => [name, values[side.prefix + name]]));
const onSide = (side, values) => Object.fromEntries(Object.entries(values).map(([name, value]) => [side.prefix + name, value]));
const isSaved = ({ method, recipe }) => method === setup.saved && recipe === "";
const showsSaved = () => isSaved(readingOf(FIRST));

// The layers that a reading can stand on.
function layersOf(reading, model) {
  if (isSaved(reading)) return setup.runs[state.run]?.scanned ?? [0];
  const own = setup.recipeLayers[reading.recipe];
  return own?.length ? own : (model?.attending ?? [0]);
}

// The nearest reading that a model can give.
function suited(reading, model) {
  if (reading.recipe !== "" && !(reading.recipe in model.recipes)) return model.start;
  const method = reading.method === setup.saved ? model.plain.method : reading.method;
  const layers = layersOf({ ...reading, method }, model);
  const layer = layers.findLast((layer) => layer <= reading.layer) ?? layers[0];
  return { ...reading, method, layer: `${layer}`, head: `${Math.min(reading.head, model.heads - 1)}` };
}

function withFollower(values) {
  const model = setup.models[values.beside];
  if (values.follow !== "true" || !model) return values;
  return { ...values, ...onSide(SECOND, suited(readingOf(FIRST, values), model)) };
}

// A recipe moves the view, layer and head to its own. `before` keeps them until it is left.
function chooseRecipe(side, recipe) {
  const [now, model, kept] = [readingOf(side), modelOf(side), state[`${side.prefix}before`]];
  if (recipe !== "") {
    const before = now.recipe === "" ? [now.view, now.layer, now.head].join(" ") : kept;
    return onSide(side, { ...model.recipes[recipe], before });
  }
  const [view, layer, head] = kept.split(" ");
  const restored = { ...now, recipe, ...(kept === "" ? model.plain : { view, layer, head }) };
  const isDrawable = isSaved(restored) && state.sentence !== "";
  return onSide(side, { ...(isDrawable ? restored : suited(restored, model)), before: "" });
}

function chooseMethod(side, method) {
  if (method !== setup.saved) return onSide(side, suited({ ...readingOf(side), method }, modelOf(side)));
  const { view, layer, head } = setup.runs[state.run].start;
  const place = view === state.view ? {} : { view, layer, head };
  return { method, ...place, sentence: state.sentence || "0" };
}

function chooseModel(side, index) {
  const model = setup.models[index];
  const reading = model ? suited(readingOf(side), model) : {};
  return { [side.model]: index, ...onSide(side, { ...reading, before: "", masked: "" }) };
}

// The run's own reading, on the first side. If its model was on the second, the two change places.
function readingOfRun(run) {
  const { model = state.model } = run.start;
  const own = { ...readingOf(FIRST, run.start), model, before: "" };
  if (model === state.model) return own;
  const other = model === state.beside ? chooseModel(SECOND, state.model) : {};
  return { ...other, ...own, masked: "" };
}

// A typed sentence stays, and so does a treebank's if the other run has the same sentences.
// The example that the page opens on gives way to the run's first sentence.
function chooseRun(index) {
  const [run, earlier] = [setup.runs[index], setup.runs[state.run]];
  const isExample = !earlier && state.text === setup.opening.text;
  const isTyped = state.sentence === "" && !isExample;
  const sentence = isTyped || run.sentences === earlier?.sentences ? state.sentence : "0";
  const reading = isTyped && isSaved(run.start) ? {} : readingOfRun(run);
  // Two models that open on the same parser are still read alike in the first run that is chosen.
  const areAlike = READING.every((name) => state[name] === state[SECOND.prefix + name]);
  const follow = !earlier && areAlike ? "true" : state.follow;
  return { run: index, score: run.start.score, page: "0", sentence, follow, ...reading };
}

// The chosen run's own trees, at its best head.
function backToRun() {
  const run = setup.runs[state.run];
  const sentence = isSaved(run.start) ? state.sentence || "0" : state.sentence;
  return { ...readingOfRun(run), sentence, page: "0" };
}

function chooseCell(name) {
  const [layer, head = state.head] = name.split(".");
  return { ...backToRun(), layer, head };
}

// The cell of the run's map that the first side stands on, if it reads attention as the run did.
function cellName() {
  const start = setup.runs[state.run]?.start;
  const decisive = ["model", "view", "recipe", ...(state.recipe === "" ? ["method"] : [])];
  if (!start || !(showsSaved() || decisive.every((name) => state[name] === start[name]))) return null;
  return state.view === "heads" ? `${state.layer}.${state.head}` : `${state.layer}`;
}

// All that changes when the control of this name gets this value.
function changeOf(name, value) {
  const side = name.startsWith(SECOND.model) ? SECOND : FIRST;
  const own = name.replace(side.prefix, "");
  if (name === "run") return chooseRun(value);
  if (name === side.model) return chooseModel(side, value);
  if (name === "order") return { order: value, page: "0" };
  if (!READING.includes(own)) return { [name]: value };
  const choose = { recipe: chooseRecipe, method: chooseMethod }[own];
  const change = choose ? choose(side, value) : { [name]: value };
  return { ...change, ...(side === FIRST ? { page: "0" } : { follow: "false" }) };
}

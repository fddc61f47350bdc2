// The controls: what they offer, and their look for the state.

const control = (name) => find(`[name=${name}]`);
const cardOf = (side) => find(`#${side.id}-side`);

// A list is filled only when it changes, so that an open one stays open.
function offer(name, labels, { values = [...labels.keys()], none } = {}) {
  const [select, offered] = [control(name), JSON.stringify(labels)];
  if (select.dataset.offered === offered) return;
  select.dataset.offered = offered;
  const options = values.map((value, index) => new Option(labels[index], value));
  select.replaceChildren(...(none ? [new Option(none, "")] : []), ...options);
}

function buildControls() {
  for (const side of SIDES) {
    const card = cardOf(side);
    card.append(find("#side").content.cloneNode(true));
    for (const input of findAll("[name]", card)) input.name = side.prefix + input.name;
    find(".panel", card).id = side.id;
    find(".play", card).id = `${side.prefix}play`;
    offer(`${side.prefix}view`, setup.views, { values: setup.views });
  }
  const names = setup.models.map(({ name }) => name);
  offer("model", names);
  offer("beside", names, { none: "nothing" });
  offer("run", setup.runs.map(({ name }) => name));
  setup.runs.forEach(({ name, title }, value) => {
    const button = { className: "button", textContent: name, title, value };
    find("#runs").append(Object.assign(document.createElement("button"), button));
  });
}

function drawSide(side) {
  const [card, model, reading] = [cardOf(side), modelOf(side), readingOf(side)];
  const [recipe, method, view, layer, head] = READING.map((name) => control(side.prefix + name));
  const [saved, run] = [isSaved(reading), setup.runs[state.run]];
  const recipes = Object.keys(model?.recipes ?? {});
  offer(recipe.name, recipes, { values: recipes, none: "none" });
  recipe.closest("label").hidden = !recipes.length;
  const methods = setup.methods.filter((name) => name !== setup.saved || (run && side === FIRST));
  offer(method.name, methods, { values: methods });
  layer.max = layersOf(reading, model).at(-1);
  head.max = ((saved ? run : model)?.heads ?? 1) - 1;

  method.disabled = reading.recipe !== "" || !model;
  view.disabled = saved;
  layer.disabled = find(".play", card).disabled = saved && !run?.hasMap;
  head.disabled = layer.disabled || reading.view !== "heads";
  find(".layer-number", card).textContent = layer.disabled ? "" : reading.layer;
  find(".head-number", card).textContent = head.disabled ? "" : reading.head;
  find(".play", card).textContent = playing?.side === side ? "Stop" : "Play";
}

// What is being typed stays until the state itself has another text for the field.
function showText(field, text) {
  if (field.dataset.shown !== text) field.value = field.dataset.shown = text;
}

function drawControls() {
  const [models, trees] = [setup.models.length, state.tab !== "pair" || !setup.models.length];
  const alone = state.beside === "" || (trees && showsSaved());
  for (const part of findAll("[data-tab]")) part.hidden = (part.dataset.tab === "trees") !== trees;
  for (const tab of findAll("#tabs button")) tab.ariaPressed = (tab.value === "trees") === trees;
  find("#tabs").hidden = !models;
  find("#ask").hidden ||= !models;
  find("#runs").hidden ||= state.run !== "" || !setup.runs.length;
  find("aside").hidden ||= state.run === "";
  cardOf(SECOND).hidden = alone;
  const unused = { model: models < 2, beside: models < 2, follow: alone || !trees, unit: !models || !trees, run: setup.runs.length < 2 };
  for (const [name, hidden] of Object.entries(unused)) control(name).closest("label").hidden = hidden;
  for (const name of ["unit", "model", "beside"]) control(name).disabled = trees && showsSaved();

  SIDES.forEach(drawSide);
  offer("score", setup.runs[state.run]?.scores ?? []);
  for (const input of findAll("select[name], [type=range]")) input.value = state[input.name];
  control("follow").checked = state.follow === "true";
  find("#tokenized").checked = state.tokenized === "true";
  showText(find("#text"), state.sentence === "" ? state.text : "");
  for (const name of ["good", "bad"]) showText(find(`#${name}`), state[name]);
}

function watchControls() {
  let drag = {};
  document.addEventListener("input", ({ target }) => {
    if (!target.name) return;
    const value = target.type === "checkbox" ? `${target.checked}` : target.value;
    update(changeOf(target.name, value), target.type === "range" ? drag : {});
  });
  document.addEventListener("change", () => (drag = {}));
  for (const tab of findAll("#tabs button")) tab.addEventListener("click", () => update({ tab: tab.value }));
}

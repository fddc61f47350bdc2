// The page's one state, which its address mirrors. All values are text. Every change goes through
// `update`, and is a step that the browser's Back button undoes.

let state = null;
let lastGesture = null;

const pick = (...names) => Object.fromEntries(names.map((name) => [name, state[name]]));

function readAddress() {
  const given = location.search ? Object.fromEntries(new URLSearchParams(location.search)) : setup.opening;
  const implied = { ...setup.runs[given.run]?.start };
  if ("text" in given) implied.sentence = "";
  if ("method" in given) implied.recipe = "";
  // A link with one set of controls means them for both models.
  if (READING.some((name) => name in given) && !("beside_layer" in given)) implied.follow = "true";
  state = withFollower({ ...setup.start, ...implied, ...given });
  lastGesture = null;
}

function addressOf(values) {
  const said = Object.entries(values).filter(([name, value]) => value !== "" || setup.start[name] !== "");
  return `?${new URLSearchParams(said)}`;
}

// gesture: the changes of one gesture, such as a drag or a turn of Play, make one step together.
function update(change, gesture = {}) {
  const before = addressOf(state);
  state = withFollower({ ...state, ...change });
  if (addressOf(state) !== before) {
    history[gesture === lastGesture ? "replaceState" : "pushState"](null, "", addressOf(state));
    lastGesture = gesture;
  }
  return draw();
}

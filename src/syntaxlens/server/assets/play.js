// Play steps one side through its layers. A whole turn is one step in the browser's history.

const PAUSE = 700; // milliseconds at each layer
let playing = null;

async function play(side) {
  const turn = (playing = { side });
  const reading = readingOf(side);
  const layers = layersOf(reading, modelOf(side));
  const later = layers.filter((layer) => layer > reading.layer);
  for (const layer of later.length ? later : layers) {
    if (playing !== turn) return;
    if (layer === layers.at(-1)) playing = null;
    await update(changeOf(`${side.prefix}layer`, `${layer}`), turn);
    await new Promise((resume) => setTimeout(resume, PAUSE));
  }
}

function stopPlaying() {
  playing = null;
  for (const button of findAll(".play")) button.textContent = "Play";
}

function watchPlay() {
  for (const side of SIDES) {
    find(".play", cardOf(side)).addEventListener("click", () => (playing?.side === side ? stopPlaying() : play(side)));
  }
  // Any other action stops it, before that action's own listeners run.
  for (const type of ["click", "keydown", "input", "submit", "popstate"]) {
    addEventListener(type, ({ target }) => target.matches?.(".play") || stopPlaying(), { capture: true });
  }
  // A press on a list or a slider gives no click until it ends.
  addEventListener("pointerdown", ({ target }) => target.matches("select, input") && stopPlaying(), { capture: true });
}

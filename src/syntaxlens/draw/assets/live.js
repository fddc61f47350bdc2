// A scan's live head map. Its pieces are many and alike, so they travel as one gzip stream.

const live = find(".live");
const bytes = Uint8Array.from(atob(live.dataset.packed), (letter) => letter.charCodeAt(0));
const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
const { names, first, maps, figures, examples } = await new Response(stream).json();
const [map, score] = [find(".map", live), find("select", live)];
let chosen = names[first];

function chooseHead(name) {
  const index = names.indexOf((chosen = name));
  markHead(live, name);
  show(find(".figures", live), figures[index]);
  const trees = examples.map((drawings) => drawings[index]);
  show(find(".examples", live), trees.join(""));
  find(".undrawn", live).hidden = !trees.includes("");
}

function chooseScore() {
  show(map, maps[score.selectedIndex]);
  markHead(map, chosen);
}

if (map) {
  score.addEventListener("change", chooseScore);
  watchHeadMap(map, chooseHead);
  chooseScore();
}
chooseHead(chosen);
live.ariaBusy = false;

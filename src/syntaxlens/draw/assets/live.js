// A scan's live head map. Its pieces are many and alike, so they travel as one gzip stream.

const live = find(".live");
const bytes = Uint8Array.from(atob(live.dataset.packed), (letter) => letter.charCodeAt(0));
const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
const { names, first, maps, figures, examples, choices, halo } = await new Response(stream).json();
const [map, score] = [find(".map", live), find("select", live)];
let head = first;

// Name the chosen score above the head's table, and bring its row into view.
function showFigures({ title, row, column }) {
  const panel = find(".figures", live);
  show(panel, figures[head]);
  const line = find("tbody", panel).rows[row];
  line.ariaCurrent = true;
  const [summary, scroller] = [document.createElement("p"), line.closest(".scroll")];
  summary.className = "chosen-score";
  summary.textContent = `${title}: ${line.cells[column].textContent}`;
  scroller.before(summary);
  scroller.scrollTop = line.offsetTop - scroller.clientHeight / 2;
}

// Put a halo under the lines of the chosen label, and its count into the title.
function stress(drawing, { name, lines, found, gold }, slug) {
  for (const line of findAll("g[data-tokens]", drawing)) {
    if (!lines.includes(line.dataset.tokens)) continue;
    line.insertAdjacentHTML("beforebegin", halo);
    find("path", line.previousSibling).setAttribute("d", find("path", line).getAttribute("d"));
  }
  find("h3", drawing).append(gold ? `; ${name} (highlighted): ${found[head]} of ${gold}` : `; ${name}: none in gold`);
  const { dataset } = find("[data-download]", drawing);
  dataset.download = dataset.download.replace(/\.svg$/, () => `_${slug}.svg`);
}

function draw() {
  const choice = choices[score.selectedIndex];
  markHead(live, names[head]);
  showFigures(choice);
  const trees = examples.map((drawings) => drawings[head]);
  show(find(".examples", live), trees.join(""));
  find(".undrawn", live).hidden = !trees.includes("");
  const drawings = findAll(".examples .drawing", live);
  find(".remark", live).textContent = drawings.length ? choice.remark : "";
  drawings.forEach((drawing, index) => {
    if (choice.examples.length) stress(drawing, choice.examples[index], choice.slug);
    find("[data-download]", drawing).dataset.caveat += ` ${choice.remark}`;
  });
}

function chooseScore() {
  if (map) show(map, maps[score.selectedIndex]);
  draw();
}

score.addEventListener("change", chooseScore);
if (map) {
  watchHeadMap(map, (name) => {
    head = names.indexOf(name);
    draw();
  });
}
chooseScore();
live.ariaBusy = false;

// What the report and the explorer share. All pictures come ready drawn and escaped from Python.

const find = (selector, root = document) => root.querySelector(selector);
const findAll = (selector, root = document) => [...root.querySelectorAll(selector)];

// Fill an element. A drawing shrinks to fit while it stays readable, and past that it scrolls.
function show(element, html) {
  element.innerHTML = html;
  for (const svg of findAll(".drawing svg", element)) {
    const width = svg.width.baseVal.value;
    svg.style.minWidth = `${0.72 * width}px`;
    svg.closest(".drawing").style.flexBasis = `${0.8 * width}px`;
  }
}

// Mark the chosen cell, and make it the map's one stop for the Tab key.
function markHead(map, name) {
  const cells = findAll(".head-map button", map);
  const chosen = cells.find((cell) => cell.value === name);
  for (const cell of cells) {
    cell.setAttribute("aria-pressed", cell === chosen);
    cell.tabIndex = cell === (chosen ?? cells[0]) ? 0 : -1;
  }
}

// Call `choose` with a cell's name when it is clicked or reached with the arrow keys.
function watchHeadMap(map, choose) {
  map.addEventListener("click", ({ target }) => {
    if (target.matches(".head-map button")) choose(target.value);
  });
  map.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
    if (!move || !event.target.matches(".head-map button")) return;
    event.preventDefault();
    let [row, column] = event.target.dataset.place.split(" ").map(Number);
    let cell;
    do {
      [row, column] = [row + move[0], column + move[1]];
      cell = find(`[data-place="${row} ${column}"]`, map);
    } while (cell?.disabled);
    cell?.focus();
    cell?.click();
  });
}

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-download]")) return;
  const svg = find("svg", target.closest(".drawing")).cloneNode(true);
  svg.removeAttribute("style");
  for (const highlight of findAll(".block", svg)) highlight.remove();
  const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(file),
    download: target.dataset.download,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
});

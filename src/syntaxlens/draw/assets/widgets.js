// What the report and the explorer share. All that they show comes ready drawn and escaped from Python.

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
  const scanned = cells.filter((cell) => !cell.disabled);
  const chosen = scanned.find((cell) => cell.value === name);
  for (const cell of cells) {
    cell.setAttribute("aria-pressed", cell === chosen);
    cell.tabIndex = cell === (chosen ?? scanned[0]) ? 0 : -1;
  }
}

const placeOf = (cell) => cell.dataset.place.split(" ").map(Number);

// Sideways, the row's next scanned cell. Up or down, the nearest in the next row that has any,
// since the heads of a partial scan need share no row or column.
function neighbour(map, from, [down, right]) {
  const [row, column] = placeOf(from);
  const ahead = findAll(".head-map button:enabled", map)
    .map((cell) => ({ cell, rows: placeOf(cell)[0] - row, columns: placeOf(cell)[1] - column }))
    .filter(({ rows, columns }) => (down ? rows * down > 0 : rows === 0 && columns * right > 0));
  ahead.sort((a, b) => Math.abs(a.rows) - Math.abs(b.rows) || Math.abs(a.columns) - Math.abs(b.columns));
  return ahead[0]?.cell;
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
    const cell = neighbour(map, event.target, move);
    cell?.focus();
    cell?.click();
  });
}

// Downloads are on white in any theme: their colours are attributes, and the page's styles stay behind.

const SAVED = { ink: "#1f2933", muted: "#66727f", font: "Helvetica, Arial, 'Liberation Sans', sans-serif" };

function svgElement(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function drawingAlone(drawing) {
  const svg = find("svg", drawing).cloneNode(true);
  svg.removeAttribute("style");
  for (const highlight of findAll(".block", svg)) highlight.remove();
  return svg;
}

// Every cell gets its score, so the picture needs no scale.
function headMapAlone(map) {
  const [wide, high, left, top] = [38, 26, 44, 4];
  const label = (text, x, y, look) => svgElement("text", { x, y: y + 4, fill: SAVED.muted, ...look }, text);
  const rows = findAll(".row", map).map((row) => row.textContent);
  const columns = findAll(".column", map).length;
  const [right, bottom] = [left + columns * wide, top + rows.length * high];
  const cells = [];
  for (const cell of findAll("[data-place]", map)) {
    const [row, column] = placeOf(cell);
    const [x, y] = [left + column * wide, top + row * high];
    cells.push(svgElement("rect", { x, y, width: wide - 1, height: high - 1, fill: cell.style.backgroundColor || "#f6f7f9" }));
    if (cell.disabled) continue;
    cells.push(label(cell.dataset.score, x + wide / 2, y + high / 2, { fill: cell.style.color, "data-name": cell.value }));
    if (cell.matches(".best")) cells.push(label("★", x + wide - 6, y + 4, { fill: "#ffd23f", stroke: SAVED.ink, "stroke-width": 0.5 }));
  }
  const hasHeads = rows[0] !== "";
  const axes = [
    ...rows.map((name, row) => label(name, left - 10, top + (row + 0.5) * high)),
    ...Array.from({ length: columns }, (_, column) => label(column, left + (column + 0.5) * wide, bottom + 8)),
    label(hasHeads ? "Head" : "Layer", (left + right) / 2, bottom + 24),
    label(hasHeads ? "Layer" : "", -(top + bottom) / 2, 14, { transform: "rotate(-90)" }),
  ];
  const look = { width: right + 10, height: bottom + 34, "font-size": 11, "text-anchor": "middle" };
  return svgElement("svg", look, ...cells, ...axes);
}

// The picture under its heading and over its notes, which are wrapped to its width.
function captioned(picture, heading, notes) {
  const [margin, ruler] = [10, document.createElement("canvas").getContext("2d")];
  const parts = [];
  let [width, height] = [Math.max(picture.width.baseVal.value, 420), margin / 2];
  function write(text, size, fill) {
    ruler.font = `${size}px ${SAVED.font}`;
    const room = (line) => 1.05 * ruler.measureText(line).width + 2 * margin;
    const lines = [];
    for (const word of text.split(/\s+/).filter(Boolean)) {
      if (lines.length && room(`${lines.at(-1)} ${word}`) <= width) lines.push(`${lines.pop()} ${word}`);
      else lines.push(word);
    }
    for (const line of lines) {
      [width, height] = [Math.max(width, Math.ceil(room(line))), height + size + 3];
      parts.push(svgElement("text", { x: margin, y: height, "font-size": size, fill }, line));
    }
  }
  write(heading, 13, SAVED.ink);
  picture.setAttribute("y", (height += 5));
  height += picture.height.baseVal.value;
  for (const note of notes) write(note, 10, SAVED.muted);
  height += margin;
  const paper = svgElement("rect", { width, height, fill: "#ffffff" });
  return svgElement("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": SAVED.font }, paper, picture, ...parts);
}

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-download]")) return;
  const holder = target.closest(".drawing, .map-picture");
  const picture = holder.matches(".drawing") ? drawingAlone(holder) : headMapAlone(holder);
  const notes = [find(".caption", holder)?.textContent, target.dataset.about, target.dataset.caveat];
  const svg = captioned(picture, find("h3", holder).textContent, notes.filter(Boolean));
  const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(file),
    download: target.dataset.download,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
});

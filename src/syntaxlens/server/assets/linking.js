// Pointing at a span or an edge lights up its cells of the matrix, and pointing at a cell its words.

// data-tokens is "2-5" for a span, both ends included, and "2 5" for an edge.
function rangesOf(part) {
  const [first, second] = part.dataset.tokens.split(/[- ]/).map(Number);
  return part.dataset.tokens.includes("-") ? [[first, second]] : [[first, first], [second, second]];
}

function unlight(panel) {
  for (const block of findAll(".block", panel)) block.remove();
  for (const part of findAll(".lit", panel)) part.classList.remove("lit");
}

const ownersOf = (cells) => cells.dataset.owners.split(" ").map(Number);

// One range of tokens is a block on the diagonal; two are the cells between them, both ways.
function light(panel, ranges, part) {
  unlight(panel);
  part?.classList.add("lit");
  for (const word of findAll("text[data-tokens]", panel)) {
    const token = parseInt(word.dataset.tokens);
    if (ranges.some(([first, last]) => first <= token && token <= last)) word.classList.add("lit");
  }
  const cells = find(".cells", panel);
  if (!cells) return;
  const extents = ranges.map(([first, last]) => {
    const inside = ownersOf(cells).map((owner) => first <= owner && owner <= last);
    return [inside.indexOf(true), inside.lastIndexOf(true) + 1];
  });
  if (extents.some(([start]) => start < 0)) return;
  extents.forEach(([top, bottom], index) => {
    const [left, right] = extents.at(index - 1);
    const block = document.createElementNS(cells.namespaceURI, "rect");
    const shape = { class: "block", x: left, y: top, width: right - left, height: bottom - top };
    for (const [name, value] of Object.entries(shape)) block.setAttribute(name, value);
    cells.append(block);
  });
  if (part?.closest("svg.tree")) reveal(find(".block", cells));
}

// Not scrollIntoView, which would move the page, and with it the tree under the pointer.
function reveal(block) {
  const frame = block.closest(".scroll");
  const [inner, outer] = [block, frame].map((element) => element.getBoundingClientRect());
  const lack = (start, end) => Math.min(inner[start] - outer[start], Math.max(0, inner[end] - outer[end]));
  frame.scrollBy(lack("left", "right"), lack("top", "bottom"));
}

function linkPictures(panel) {
  panel.addEventListener("pointerleave", () => unlight(panel));
  panel.addEventListener("pointermove", ({ target, clientX, clientY }) => {
    const [part, cells] = [target.closest("[data-tokens]"), target.closest(".cells")];
    if (part) return light(panel, rangesOf(part), part);
    if (!cells) return unlight(panel);
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(cells.getScreenCTM().inverse());
    const tokens = [y, x].map((place) => ownersOf(cells)[Math.floor(place)]);
    const words = [...new Set(tokens.filter((token) => token >= 0))];
    light(panel, words.map((token) => [token, token]));
    if (tokens.some((token) => !(token >= 0))) find(".block", panel)?.remove();
  });
  // With the tree in focus, the up and down keys walk through its spans and edges.
  panel.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const parts = findAll(".tree g[data-tokens]", event.target);
    if (!step || !parts.length) return;
    event.preventDefault();
    const now = parts.findIndex((part) => part.classList.contains("lit"));
    const part = parts.at((Math.max(now, step > 0 ? -1 : 0) + step) % parts.length);
    light(panel, rangesOf(part), part);
    part.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}

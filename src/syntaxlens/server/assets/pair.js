// The view of a pair: each model's scores for two sentences, and its heads, which a click masks.

const pairSlots = new Map();
const maskedOn = (side) => state[`${side.prefix}masked`].split(",").filter(Boolean);

function markMasked(side) {
  const [card, masked] = [cardOf(side), maskedOn(side)];
  const cells = findAll(".masks button", card);
  const stop = cells.find((cell) => cell === document.activeElement) ?? cells[0]; // of the Tab key
  for (const cell of cells) {
    cell.ariaPressed = masked.includes(cell.value);
    cell.tabIndex = cell === stop ? 0 : -1;
  }
  if (!cells.length) return;
  find(".unmask", card).disabled = !masked.length;
  // In a narrow window, the sentence that gives the margin is out of sight.
  const margin = find(".scores[aria-busy=true]", card) ? "…" : find(".margin", card)?.textContent;
  find("output", card).value = margin ? `Margin ${margin}` : "";
}

async function drawPairOn(side) {
  const { scores, heads } = pairSlots.get(side);
  const pair = () => ({ model: state[side.model], ...pick("good", "bad") });
  const scoring = scores.load("pair", { ...pair(), masked: maskedOn(side).join(",") });
  markMasked(side);
  const isScored = await scoring;
  // The heads would only repeat the error, unless it lies in a mask that they can undo.
  heads.element.hidden = !isScored && !maskedOn(side).length;
  if (!heads.element.hidden) await heads.load("pair/heads", pair());
  markMasked(side);
}

const drawPair = () => Promise.all(SIDES.filter((side) => !cardOf(side).hidden).map(drawPairOn));

function toggleMask(side, head) {
  const masked = maskedOn(side);
  const toggled = masked.includes(head) ? masked.filter((other) => other !== head) : [...masked, head];
  update(onSide(side, { masked: toggled.join(",") }));
}

function watchPair() {
  for (const side of SIDES) {
    const [scores, heads] = [".scores", ".heads"].map((name) => new Slot(find(name, cardOf(side))));
    pairSlots.set(side, { scores, heads });
    // The arrow keys only move. They click from a script, which tells them from the user's clicks.
    watchHeadMap(heads.element, () => markMasked(side));
    heads.element.addEventListener("click", ({ target, isTrusted }) => {
      if (target.matches(".unmask")) update(onSide(side, { masked: "" }));
      else if (isTrusted && target.matches(".masks button")) toggleMask(side, target.value);
    });
  }
  find("#ask-pair").addEventListener("submit", (event) => {
    event.preventDefault();
    update({ good: find("#good").value, bad: find("#bad").value });
  });
}

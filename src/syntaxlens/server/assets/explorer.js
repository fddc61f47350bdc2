// Puts the page together, and draws it for the state.

function draw() {
  drawControls();
  return state.tab === "pair" && setup.models.length ? drawPair() : drawTrees();
}

function openAddress() {
  readAddress();
  draw();
}

buildControls();
for (const watch of [watchPlay, watchControls, watchTrees, watchPair]) watch();
addEventListener("popstate", openAddress);
openAddress();

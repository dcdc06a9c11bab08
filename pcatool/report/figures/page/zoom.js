// Zooming and moving the scores. A plain wheel must still scroll the page, and so must a finger until they are zoomed.

let zoom = null; // The ends of the two axes.
let addressTimer;

function showZoom(ends) {
  zoom = ends;
  document.getElementById("scores")?.classList.toggle("zoomed", Boolean(zoom));
  drawn.get("scores")?.view.signal("zoom", zoom).resize().runAsync();
}

// Browsers limit how often the address may change.
function setZoom(ends) {
  showZoom(ends);
  clearTimeout(addressTimer);
  addressTimer = setTimeout(writeAddress, 100);
}

const shownEnds = () => zoom ?? ["x", "y"].map(axis => drawn.get("scores").view.scale(axis).domain());

// `about` is the place that stays, as shares of the two axes.
function zoomBy(factor, about = [0.5, 0.5]) {
  setZoom(shownEnds().map(([low, high], axis) => {
    const middle = low + about[axis] * (high - low);
    return [low, high].map(end => middle + (end - middle) * factor);
  }));
}

function sharesAt({ clientX, clientY }) {
  const { view } = drawn.get("scores");
  const picture = document.querySelector("#scores :is(svg, canvas)");
  const box = picture.getBoundingClientRect();
  const [left, top] = view.origin().map(side => side + view.padding().left);
  const scale = box.width / (picture.viewBox?.baseVal.width ?? picture.width / devicePixelRatio);
  return [((clientX - box.left) / scale - left) / view.width(), 1 - ((clientY - box.top) / scale - top) / view.height()];
}

function setUpZoom() {
  const chart = document.getElementById("scores");
  if (!chart) return;
  const actions = { in: () => zoomBy(0.6), out: () => zoomBy(1 / 0.6), reset: () => setZoom(null) };
  for (const button of document.querySelectorAll("[data-zoom]")) button.onclick = () => drawing.then(actions[button.dataset.zoom]);
  chart.ondblclick = actions.reset;
  chart.addEventListener("wheel", event => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomBy(event.deltaY > 0 ? 1.15 : 1 / 1.15, sharesAt(event));
  }, { passive: false });

  let drag = null;
  chart.onpointerdown = event => {
    if (event.pointerType === "mouse" || zoom) drag = { from: sharesAt(event), ends: shownEnds() };
  };
  addEventListener("pointerup", () => { drag = null; });
  addEventListener("pointermove", event => {
    const moved = drag && sharesAt(event).map((share, axis) => share - drag.from[axis]);
    if (!moved || (!drag.hasBegun && Math.hypot(...moved) < 0.01)) return;
    drag.hasBegun = true;
    setZoom(drag.ends.map(([low, high], axis) => [low, high].map(end => end - moved[axis] * (high - low))));
  });
}

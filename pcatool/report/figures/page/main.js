// The controls are the page's only state: whatever they say is drawn.

// Children that are strings become text, never markup.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const controls = document.getElementById("controls");
const labels = JSON.parse(document.getElementById("label-data").textContent);
const report = await unpacked(document.getElementById("packed").textContent);
const axisMenus = [controls.x, controls.y].filter(Boolean);
let drawing = Promise.resolve();
let lastPlane = controls.dataset.plane;

function currentChoice() {
  const color = labels[controls.color?.value];
  return {
    plane: axisMenus.map(menu => menu.value).join() || controls.dataset.plane,
    color,
    shape: labels[controls.shape?.value],
    ellipses: (controls.ellipses?.checked && color?.color.ellipses) || [],
  };
}

function redraw() {
  // Choosing the other axis's component swaps the two.
  if (controls.y && controls.x.value === controls.y.value) [controls.y.value, controls.x.value] = lastPlane.split(",");
  const choice = currentChoice();
  lastPlane = choice.plane;
  if (controls.ellipses) controls.ellipses.disabled = !choice.color?.color.ellipses.length;
  delete document.body.dataset.drawn;
  const charts = { ...report.fixed, ...report.views[choice.plane].charts };
  const turn = drawing = drawing.then(async () => {
    for (const { id } of document.querySelectorAll(".chart")) if (turn === drawing) await drawChart(id, charts[id], choice);
    if (turn === drawing) document.body.dataset.drawn = "all";
  }).catch(console.error);
}

controls.addEventListener("change", ({ target }) => target === controls.search || redraw());
narrow.addEventListener("change", redraw);
addEventListener("pageshow", redraw); // A browser may put the controls back as they were.
for (const button of document.querySelectorAll("[data-save]")) {
  button.onclick = () => drawing.then(() => saveChart(button.dataset.chart, button.dataset.save));
}
report.tables.forEach(setUpTable);
setUpPinning();
redraw();

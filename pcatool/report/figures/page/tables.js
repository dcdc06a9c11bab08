// Tables that sort and copy.

const FIRST_ROWS = 15;
const STYLES = {
  count: value => String(value),
  number: value => String(Number(value.toPrecision(4))),
  fixed: value => value.toFixed(3),
  share: value => `${(100 * value).toFixed(1)}%`,
};
const byText = new Intl.Collator("en", { numeric: true }).compare;

function setUpTable({ name, columns, rows, pins = [] }) {
  const section = document.getElementById(`${name}-table`);
  const [table, more, copy, copyShown, note] = ["table", ".more", ".copy", ".copy-shown", ".note"].map(part => section.querySelector(part));
  const headings = columns.map(([title, style], at) =>
    element("th", { className: style, scope: "col" }, element("button", { onclick: () => sortBy(at) }, title)));
  const body = element("tbody");
  const lines = rows.map((cells, at) => ({ cells, what: pins[at] }));
  let showsAll = false;
  const shownLines = () => (showsAll ? lines : lines.slice(0, FIRST_ROWS));

  function rowOf({ cells, what }) {
    const cell = (value, at) => element("td", { className: columns[at][1] }, value === null ? "" : (STYLES[columns[at][1]] ?? String)(value));
    const pinning = what ? { tabIndex: 0, onclick: () => pin(what), onkeydown: ({ key }) => { if (key === "Enter") pin(what); } } : {};
    return element("tr", pinning, ...cells.map(cell));
  }

  function fill() {
    const shown = shownLines();
    body.replaceChildren(...shown.map(rowOf));
    more.hidden = lines.length <= FIRST_ROWS;
    more.textContent = showsAll ? "Show fewer" : "Show all";
    copyShown.hidden = shown.length === lines.length;
    const which = `${shown.length} of ${lines.length.toLocaleString("en")} lines are shown.`;
    note.textContent = copyShown.hidden ? "" : which;
  }

  function sortBy(at) {
    const style = columns[at][1];
    const isText = style === "text" || style === "prose";
    const before = headings[at].getAttribute("aria-sort");
    const sign = (before ? before === "descending" : !(style in STYLES)) ? 1 : -1;
    const key = ({ cells, what }) => (style === "date" ? report.datasets.points[what.row].time : cells[at]);
    const compare = isText ? byText : (a, b) => a - b;
    lines.sort((one, other) => {
      const [a, b] = [key(one), key(other)];
      return a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b);
    });
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[at].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    fill();
  }

  async function copyOut(button, chosen) {
    const caption = button.dataset.caption ??= button.textContent;
    const cells = [columns.map(([title]) => title), ...chosen.map(line => line.cells)];
    const text = cells.map(row => row.map(forSpreadsheet).join("\t")).join("\n");
    button.textContent = await navigator.clipboard?.writeText(text).then(() => "Copied", () => null) ?? copyBySelection(text);
    setTimeout(() => { button.textContent = caption; }, 1500);
  }

  more.onclick = () => { showsAll = !showsAll; fill(); };
  copy.onclick = () => copyOut(copy, lines);
  copyShown.onclick = () => copyOut(copyShown, shownLines());
  table.append(element("thead", {}, element("tr", {}, ...headings)), body);
  table.hidden = copy.hidden = !lines.length;
  fill();
}

// A spreadsheet would run a text that starts like a formula, and read on past one that starts with a quote.
function forSpreadsheet(value) {
  return typeof value === "string" && /^[=+\-@"]/.test(value) ? `'${value}` : value;
}

// A page served over plain HTTP has no clipboard interface.
function copyBySelection(text) {
  const area = document.body.appendChild(element("textarea", { value: text, style: "position: fixed; top: 0; opacity: 0" }));
  area.select();
  const isCopied = document.execCommand("copy");
  area.remove();
  return isCopied ? "Copied" : "Not allowed";
}

// Tables that sort and copy.

const FIRST_ROWS = 15;
const STYLES = {
  text: value => value,
  count: value => String(value),
  number: value => String(Number(value.toPrecision(4))),
  fixed: value => value.toFixed(3),
  share: value => `${(100 * value).toFixed(1)}%`,
};
const byText = new Intl.Collator("en", { numeric: true }).compare;

function setUpTable({ name, columns, rows }) {
  const section = document.getElementById(`${name}-table`);
  const [table, more, copy, note] = ["table", ".more", ".copy", ".note"].map(part => section.querySelector(part));
  const headings = columns.map(([title, style], at) =>
    element("th", { className: style, scope: "col" }, element("button", { onclick: () => sortBy(at) }, title)));
  const body = element("tbody");
  let showsAll = false;

  function fill() {
    const shown = showsAll ? rows : rows.slice(0, FIRST_ROWS);
    const cell = (value, at) => element("td", { className: columns[at][1] }, value === null ? "" : STYLES[columns[at][1]](value));
    body.replaceChildren(...shown.map(row => element("tr", {}, ...row.map(cell))));
    more.hidden = rows.length <= FIRST_ROWS;
    more.textContent = showsAll ? "Show fewer" : "Show all";
    note.textContent = shown.length < rows.length ? `${shown.length} of ${rows.length.toLocaleString("en")} lines are shown.` : "";
  }

  function sortBy(at) {
    const isText = columns[at][1] === "text";
    const before = headings[at].getAttribute("aria-sort");
    const sign = (before ? before === "descending" : isText) ? 1 : -1;
    const compare = isText ? byText : (a, b) => a - b;
    rows.sort(({ [at]: a }, { [at]: b }) => (a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b)));
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[at].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    fill();
  }

  more.onclick = () => { showsAll = !showsAll; fill(); };
  copy.onclick = async () => {
    const lines = [columns.map(([title]) => title), ...rows].map(row => row.map(forSpreadsheet).join("\t"));
    copy.textContent = await navigator.clipboard?.writeText(lines.join("\n")).then(() => "Copied", () => null) ?? copyBySelection(lines.join("\n"));
    setTimeout(() => { copy.textContent = "Copy"; }, 1500);
  };
  table.append(element("thead", {}, element("tr", {}, ...headings)), body);
  table.hidden = copy.hidden = !rows.length;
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

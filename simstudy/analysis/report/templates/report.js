// A click on a heading sorts its table. Empty cells go last in either direction.
const collator = new Intl.Collator("en", { numeric: true });

function sortKey(cell) {
  const text = cell.textContent.trim();
  if (cell.tagName === "TH") return text === "" || isNaN(text) ? text : Number(text);
  if (text.startsWith("<")) return 0;
  return text === "" ? "" : parseFloat(text.replace("inf", "Infinity"));
}

function compare(a, b, sign) {
  if (a === "" || b === "") return (a === "") - (b === "");
  if (typeof a !== typeof b) return typeof a === "number" ? -sign : sign;
  return sign * (typeof a === "number" ? (a > b) - (a < b) : collator.compare(a, b));
}

for (const heading of document.querySelectorAll("table.sortable thead th")) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const body = heading.closest("table").tBodies[0];
    const rows = [...body.rows].map((row) => [sortKey(row.cells[heading.cellIndex]), row]);
    rows.sort((a, b) => compare(a[0], b[0], sign));
    body.replaceChildren(...rows.map((pair) => pair[1]));
  });
}

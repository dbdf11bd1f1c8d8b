// Tables sort, filter and download by their values, of which the page shows only some, rounded.
const collator = new Intl.Collator("en", { numeric: true });
const { maxRows, prose } = document.body.dataset;

function compare(a, b) {
  const [x, y] = [parseFloat(a), parseFloat(b)];
  return (isNaN(x) || isNaN(y) ? 0 : x - y) || collator.compare(a, b);
}

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  // A spreadsheet would run text that starts like a formula.
  const text = /^(?![-+]?[\d.]+$)[-=+@\t\r]/.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function rowElement({ cells, isControl }) {
  const row = document.createElement("tr");
  row.classList.toggle("control", isControl);
  for (const [text, interval] of cells) {
    const cell = row.insertCell();
    cell.textContent = text;
    cell.classList.toggle("prose", text.length > prose);
    if (interval) cell.append(" ", Object.assign(document.createElement("span"), { textContent: interval }));
  }
  return row;
}

for (const table of all(".table")) {
  const filter = table.querySelector("input");
  let data, order;

  const chosenRows = () => {
    data ??= dataOf(table);
    const words = filter.value.toLowerCase().split(/\s+/);
    const rows = data.rows.filter(({ cells, selectors }) => {
      const text = cells.flat().join(" ").toLowerCase();
      return isPrinting || (!selectors.some((n) => hidden.has(n)) && words.every((word) => text.includes(word)));
    });
    if (!order) return rows;
    const value = (row) => row.values[data.places[order.column]] ?? "";
    // Empty cells go last in either direction.
    return rows.sort((a, b) => (value(a) === "") - (value(b) === "") || order.sign * compare(value(a), value(b)));
  };

  const redraw = () => {
    if (!data && !hidden.size && !filter.value && !order) return;
    const rows = chosenRows().slice(0, maxRows);
    table.querySelector("tbody").replaceChildren(...rows.map(rowElement));
    table.querySelector(".count").textContent = rows.length < data.total ? `${rows.length} of ${data.total} rows` : "";
  };

  addEventListener("redraw", redraw);
  filter.addEventListener("input", redraw);
  for (const heading of all("th", table)) {
    heading.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      order = { column: heading.cellIndex, sign };
      redraw();
    });
  }
  table.querySelector(".download").addEventListener("click", () => {
    const rows = chosenRows().map((row) => row.values);
    const lines = [data.headings, ...rows].map((row) => row.map(csvCell).join(",") + "\n");
    download(`${table.dataset.name}.csv`, lines.join(""), "text/csv;charset=utf-8");
  });
}

for (const input of document.querySelectorAll("input")) {
  input.oninput = () => {
    const words = input.value.toLowerCase().split(" ");
    const rows = [...input.parentNode.querySelector("tbody").rows];
    for (const row of rows) {
      const text = [...row.cells].map(cell => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every(word => text.includes(word));
    }
    const visibleCount = rows.filter(row => !row.hidden).length;
    input.nextElementSibling.value = input.value ? `${visibleCount} of ${rows.length} rows` : "";
  };
}

const compareText = new Intl.Collator("en", {numeric: true}).compare;

// Return the value of a cell such as "3/10", "1,200", "45%" or "≤ 0.001", and NaN for text.
function parseNumber(text) {
  const numeral = text.replace(/^[≤≥<>]\s*/, "").replace(/,(?=\d{3})/g, "");
  const fraction = numeral.match(/^(-?\d+)\/(\d+)$/);
  return fraction ? fraction[1] / fraction[2] : parseFloat(numeral);
}

// Numbers go before text.
function compareCells(a, b) {
  const [x, y] = [parseNumber(a), parseNumber(b)];
  return isNaN(x) - isNaN(y) || x - y || compareText(a, b);
}

function sortByColumn(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const rows = [...body.rows].map(row => [row.cells[heading.cellIndex].textContent, row]);
  // Empty cells go last, in both sort directions.
  rows.sort(([a], [b]) => !a - !b || sign * compareCells(a, b));
  body.replaceChildren(...rows.map(([, row]) => row));
}

for (const heading of document.querySelectorAll("th[scope=col]")) {
  heading.onclick = () => sortByColumn(heading);
  heading.onkeydown = event => {
    if (event.key === "Enter" || event.key === " ") {
      event.preventDefault();
      sortByColumn(heading);
    }
  };
}

function updateScrollState(region) {
  const hiddenWidth = region.scrollWidth - region.clientWidth;
  region.previousElementSibling.hidden = hiddenWidth <= 1;
  region.classList.toggle("overflowing", hiddenWidth > 1);
  region.classList.toggle("more-columns", hiddenWidth - region.scrollLeft > 1);
}

function updateKeyOffsets(region) {
  let offset = 0;
  for (const heading of region.firstElementChild.querySelectorAll("th.key")) {
    region.style.setProperty(`--key-offset-${heading.cellIndex}`, `${offset}px`);
    offset += heading.getBoundingClientRect().width;
  }
}

const regions = document.querySelectorAll(".scroll");

for (const region of regions) {
  const observer = new ResizeObserver(() => requestAnimationFrame(() => {
    updateScrollState(region);
    updateKeyOffsets(region);
  }));
  observer.observe(region);
  observer.observe(region.firstElementChild);
  region.onscroll = () => updateScrollState(region);
}

function copyColumns(table, columns) {
  const copy = table.cloneNode(true);
  copy.className = "print-block";
  for (const row of copy.rows) {
    let end = 0;
    for (const cell of [...row.cells]) {
      const start = end;
      end += cell.colSpan;
      const span = columns.filter(column => start <= column && column < end).length;
      if (span === 0) cell.remove();
      else cell.colSpan = span;
    }
  }
  return copy;
}

// In print, a wide table is replaced by blocks of its columns, as it is now sorted and filtered.
function updatePrintBlocks(isPrinting) {
  for (const block of document.querySelectorAll(".print-block")) block.remove();
  if (!isPrinting) return;
  for (const region of regions) {
    const blocks = JSON.parse(region.dataset.printBlocks);
    const table = region.firstElementChild;
    if (blocks.length > 1) region.append(...blocks.map(columns => copyColumns(table, columns)));
  }
}

onbeforeprint = () => updatePrintBlocks(true);
onafterprint = () => updatePrintBlocks(false);
matchMedia("print").onchange = event => updatePrintBlocks(event.matches);

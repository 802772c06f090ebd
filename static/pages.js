// After a refusal, keyboard and screen-reader users start at the summary of what went wrong.
document.querySelector("[data-focus]")?.focus();

addEventListener("click", ({ target }) => target.matches("[data-print]") && print());

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("details[data-printed]")) folded.open = true;
});

// On a phone, a stacked table shows its column's heading in each cell.
function headStackedCells() {
  for (const table of document.querySelectorAll("table.stacked")) {
    const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
    for (const row of table.tBodies[0].rows) {
      let column = 0;
      for (const cell of row.cells) {
        if (cell.matches("td") && cell.colSpan === 1) cell.dataset.heading = headings[column];
        column += cell.colSpan;
      }
    }
  }
}
headStackedCells();
addEventListener("htmx:afterSettle", headStackedCells);

// A table that is wider than the screen scrolls in its own box, which a keyboard must be able to reach.
function reachWideTables() {
  for (const box of document.querySelectorAll("main :is(.card, .overflow-auto, .work, table, pre)")) {
    if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
  }
}
for (const name of ["load", "resize", "toggle", "htmx:afterSettle"]) addEventListener(name, reachWideTables, true);

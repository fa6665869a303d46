"use strict";

// On a phone, a table that is wider than its card shows each row as a block, with its column's name over each cell.
// Without this script, such a table scrolls sideways.
{
  const phone = matchMedia("(max-width: 600px)");

  function labelCells(table) {
    const headings = [...(table.tHead?.rows[0].cells ?? [])].flatMap((cell) => Array(cell.colSpan).fill(cell));
    for (const row of table.querySelectorAll(":scope > :is(tbody, tfoot) > tr")) {
      let column = 0;
      for (const cell of row.cells) {
        const heading = headings[column];
        const needsLabel = cell.matches("td") && cell.colSpan === 1 && heading && !heading.querySelector(".unseen");
        if (needsLabel) cell.dataset.label = heading.textContent.trim();
        else delete cell.dataset.label;
        column += cell.colSpan;
      }
    }
  }

  // A table keeps its blocks until the window is wide again, so that a refresh does not switch it back and forth.
  function fitTables() {
    for (const table of document.querySelectorAll(".scroll > table")) {
      const overflows = () => table.parentElement.scrollWidth > table.parentElement.clientWidth;
      table.toggleAttribute("data-blocks", phone.matches && (table.hasAttribute("data-blocks") || overflows()));
      if (table.hasAttribute("data-blocks")) labelCells(table);
    }
  }

  // The server knows nothing of the blocks, and a refresh that removed them would shorten the page and move it.
  Idiomorph.defaults.callbacks.beforeAttributeUpdated = (name) => name !== "data-blocks" && name !== "data-label";

  fitTables();
  new ResizeObserver(() => requestAnimationFrame(fitTables)).observe(document.documentElement);
  document.addEventListener("htmx:afterSwap", fitTables);
  document.fonts.ready.then(fitTables);
}

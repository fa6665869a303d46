"use strict";

// A table that is wider than its card would hide its last columns, where the actions are. On a phone it then shows each
// row as a block, with its column's name over each cell. In a wider window it gives its long names less room. Without
// this script, or if that is not enough, it scrolls sideways.
{
  const phone = matchMedia("(max-width: 600px)");

  function labelCells(table) {
    const headings = [...(table.tHead?.rows[0].cells ?? [])].flatMap((cell) => Array(cell.colSpan).fill(cell));
    for (const row of table.querySelectorAll(":scope > :is(tbody, tfoot) > tr")) {
      let column = 0;
      for (const cell of row.cells) {
        const heading = headings[column];
        const isValue = cell.matches("td") && cell.colSpan === 1 && cell.textContent.trim() !== "";
        if (isValue && heading && !heading.querySelector(".unseen")) cell.dataset.label = heading.textContent.trim();
        else delete cell.dataset.label;
        column += cell.colSpan;
      }
    }
  }

  // A table keeps its layout for as long as the window keeps its width, so that a refresh does not switch it back and forth.
  let fittedWidth = 0;
  function fitTables() {
    const isResized = fittedWidth !== innerWidth;
    fittedWidth = innerWidth;
    const layout = phone.matches ? "data-blocks" : "data-tight";
    for (const table of document.querySelectorAll(".scroll > table")) {
      if (isResized) {
        table.removeAttribute("data-blocks");
        table.removeAttribute("data-tight");
      }
      if (table.parentElement.scrollWidth > table.parentElement.clientWidth) table.setAttribute(layout, "");
      if (table.hasAttribute("data-blocks")) labelCells(table);
    }
  }

  // The server knows nothing of these attributes, and a refresh that removed them would move the page.
  Idiomorph.defaults.callbacks.beforeAttributeUpdated = (name) => !["data-blocks", "data-tight", "data-label"].includes(name);

  fitTables();
  new ResizeObserver(() => requestAnimationFrame(fitTables)).observe(document.documentElement);
  document.addEventListener("htmx:afterSwap", fitTables);
  document.fonts.ready.then(fitTables);
}

// Hide a table's less important columns until its names have room.

/**
 * A column whose cells have the class `optional-N` may be hidden, in the order of N. The element
 * with the class `fitted` around the table gives the width that is available.
 */
function fit(frame) {
  const table = frame.querySelector("table");
  const heads = [...table.rows[0].cells];
  const hide = (column, hidden) => {
    for (const row of table.rows) row.cells[column].hidden = hidden;
  };
  heads.forEach((_, column) => hide(column, false));
  table.classList.add("measuring");
  let excess = table.offsetWidth - frame.clientWidth;
  const optional = heads
    .map((head, column) => ({
      column,
      width: head.offsetWidth,
      order: head.className.match(/optional-(\d+)/)?.[1],
    }))
    .filter(({ order }) => order)
    .sort((a, b) => a.order - b.order);
  table.classList.remove("measuring");
  for (const { column, width } of optional) {
    if (excess > 0) hide(column, true);
    excess -= width;
  }
}

/** Fit every such table. Call it after the page has changed. */
export function fitColumns() {
  document.querySelectorAll(".fitted").forEach(fit);
}

addEventListener("resize", fitColumns);

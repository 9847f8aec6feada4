// Filters, arrow keys and modal evidence. Without this script a cell still opens, through :target.
"use strict";

const filters = document.getElementById("filters");
const tables = [...document.querySelectorAll(".matrix")];
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

function openEvidence(hash) {
  const dialog = document.getElementById(hash.slice(1).replace("%40", "@"));
  if (!(dialog instanceof HTMLDialogElement)) return false;
  document.querySelector("dialog[open]")?.close();
  dialog.showModal();
  history.replaceState(null, "", hash);
  // A long history overflows, and the call that matters is at its end.
  for (const timeline of dialog.querySelectorAll(".timeline")) {
    timeline.parentElement.scrollLeft = timeline.scrollWidth;
  }
  return true;
}

function forgetClosedEvidence() {
  if (!document.querySelector("dialog[open]")) history.replaceState(null, "", location.href.split("#")[0]);
}

function isOnBackdrop({ target, clientX: x, clientY: y }) {
  if (!(target instanceof HTMLDialogElement)) return false;
  const box = target.getBoundingClientRect();
  return x < box.left || x > box.right || y < box.top || y > box.bottom;
}

function followClick(event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  const link = event.target.closest('a[href^="#"]');
  if (link?.matches(".close") || isOnBackdrop(event)) {
    event.target.closest("dialog").close();
    event.preventDefault();
  } else if (link && openEvidence(link.hash)) {
    event.preventDefault();
  }
}

// Each table is one stop for the Tab key, however many cells it has.
function makeTabStop(table, cell) {
  table.querySelector('.cell[tabindex="0"]')?.setAttribute("tabindex", "-1");
  cell?.setAttribute("tabindex", "0");
}

function followArrow(table, event) {
  if (!(event.key in ARROWS) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [down, right] = ARROWS[event.key];
  const start = event.target.closest("td");
  const rows = [...table.rows];
  const from = start.parentElement.rowIndex;
  if (right) {
    const cells = shownCells(rows[from]);
    cells[cells.indexOf(event.target) + right]?.focus();
    return;
  }
  // The nearest cell of the next row, so that a sparse matrix leaves none out of reach.
  const onward = down > 0 ? rows.slice(from + 1) : rows.slice(1, from).reverse();
  const row = onward.find((candidate) => !candidate.hidden);
  const distance = (cell) => Math.abs(cell.parentElement.cellIndex - start.cellIndex);
  if (row) shownCells(row).sort((a, b) => distance(a) - distance(b))[0].focus();
}

function shownCells(within) {
  return [...within.querySelectorAll(".cell:not([hidden])")];
}

function filterTable(table, wanted) {
  const columns = new Set([0]);
  for (const row of table.tBodies[0].rows) {
    for (const cell of row.querySelectorAll(".cell")) {
      cell.hidden = !wanted(cell);
      if (!cell.hidden) columns.add(cell.parentElement.cellIndex);
    }
    row.hidden = shownCells(row).length === 0;
  }
  for (const row of table.rows) {
    [...row.cells].forEach((entry, column) => (entry.hidden = !columns.has(column)));
  }
  const shown = shownCells(table);
  table.closest(".group").hidden = shown.length === 0;
  makeTabStop(table, shown[0]);
  return shown.length;
}

function applyFilters() {
  const { status, name, shown } = filters.elements;
  const [chosen, words] = [status.value, name.value.toLowerCase().split(/[\s[\]]+/)];
  const wanted = (cell) =>
    (!chosen || cell.dataset.status === chosen) &&
    words.every((word) => cell.getAttribute("href").toLowerCase().includes(word));
  const count = tables.reduce((sum, table) => sum + filterTable(table, wanted), 0);
  shown.value = chosen || name.value ? `${count} shown` : "";
}

document.documentElement.classList.add("scripted");
document.addEventListener("click", followClick);
document.addEventListener("close", forgetClosedEvidence, true);
addEventListener("hashchange", () => openEvidence(location.hash));
filters?.addEventListener("input", applyFilters);
filters?.addEventListener("submit", (event) => event.preventDefault());
for (const table of tables) {
  for (const cell of table.querySelectorAll(".cell")) cell.tabIndex = -1;
  makeTabStop(table, table.querySelector(".cell"));
  table.addEventListener("focusin", (event) => makeTabStop(table, event.target));
  table.addEventListener("keydown", (event) => followArrow(table, event));
}
openEvidence(location.hash);

// Filters, arrow keys and modal evidence. Without this script a cell still opens, through :target.
"use strict";

const filters = document.getElementById("filters");
const gone = document.getElementById("gone");
const WITHOUT_CELL = location.href.split("#")[0];
const tables = [...document.querySelectorAll(".matrix")];
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

// The address says which cell is open, and opening one adds an entry to the history. So Back closes it.
// An entry's state has `opened` when the entry before it is this report with no cell open.
let goingBack = false;

function targetOf(hash) {
  return hash.slice(1).replace("%40", "@");
}

function followAddress() {
  goingBack = false;
  const name = targetOf(location.hash);
  const target = document.getElementById(name);
  const open = document.querySelector("dialog[open]");
  gone.hidden = !name || target !== null;
  if (!gone.hidden) {
    gone.textContent = `This report has no cell ${name}. It may have been renamed or removed.`;
    gone.scrollIntoView({ block: "center" });
  }
  if (open === target) return;
  open?.close();
  if (!(target instanceof HTMLDialogElement)) return;
  target.showModal();
  for (const timeline of target.querySelectorAll(".timeline")) {
    // A long history overflows. The call that matters is the violation, or else the last.
    const bar = timeline.querySelector(".violation");
    const end = bar ? bar.getBoundingClientRect().right - timeline.getBoundingClientRect().left : timeline.scrollWidth;
    timeline.parentElement.scrollLeft = end - timeline.parentElement.clientWidth + 8;
  }
}

function openEvidence(hash) {
  if (location.hash) history.replaceState(history.state, "", WITHOUT_CELL);
  history.pushState({ ...history.state, opened: true }, "", hash);
  followAddress();
}

function closeEvidence() {
  if (!history.state?.opened) {
    history.replaceState(history.state, "", WITHOUT_CELL);
    followAddress();
  } else if (!goingBack) {
    goingBack = true; // A second click must not go back out of the report.
    history.back();
  }
}

function followCancel(event) {
  event.preventDefault();
  closeEvidence();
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
    event.preventDefault();
    closeEvidence();
  } else if (link) {
    event.preventDefault();
    openEvidence(link.hash);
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
  const row = onward.find((candidate) => shownCells(candidate).length > 0);
  const distance = (cell) => Math.abs(cell.parentElement.cellIndex - start.cellIndex);
  if (row) shownCells(row).sort((a, b) => distance(a) - distance(b))[0].focus();
}

function shownCells(within) {
  return [...within.querySelectorAll(".cell:not([hidden])")];
}

function filterTable(table, wanted) {
  const columns = new Set([0]);
  for (const row of table.querySelectorAll("tbody tr:not(.family)")) {
    for (const cell of row.querySelectorAll(".cell")) {
      cell.hidden = !wanted(cell);
      if (!cell.hidden) columns.add(cell.parentElement.cellIndex);
    }
    row.hidden = shownCells(row).length === 0;
  }
  for (const family of table.tBodies) family.hidden = shownCells(family).length === 0;
  for (const row of table.rows) {
    [...row.cells].forEach((entry, column) => (entry.hidden = !columns.has(column)));
  }
  const shown = shownCells(table);
  table.closest(".group").hidden = shown.length === 0;
  makeTabStop(table, shown[0]);
  return shown.length;
}

const searchedTexts = new Map();

function searchedText(cell) {
  if (!searchedTexts.has(cell)) {
    const name = targetOf(cell.hash);
    const parts = document.getElementById(name).querySelectorAll(".claim, .reason, .test");
    searchedTexts.set(cell, [name, ...[...parts].map((part) => part.textContent)].join(" ").toLowerCase());
  }
  return searchedTexts.get(cell);
}

function chosenFilters() {
  return Object.fromEntries(new FormData(filters));
}

function applyFilters() {
  const { status, subject, words } = chosenFilters();
  const terms = words.toLowerCase().split(/[\s[\]]+/).filter(Boolean);
  const wanted = (cell) =>
    (!status || (status === "gate" ? cell.matches(".lost") : cell.dataset.status === status)) &&
    (!subject || cell.hash.endsWith(`@${subject}`)) &&
    terms.every((term) => searchedText(cell).includes(term));
  const count = tables.reduce((sum, table) => sum + filterTable(table, wanted), 0);
  filters.elements.shown.value = status || subject || words ? `${count} shown` : "";
}

// The history also keeps the filters, for a reload or a return from another page.
function followFilters() {
  applyFilters();
  history.replaceState({ ...history.state, filters: chosenFilters() }, "");
}

function restoreFilters() {
  if (!filters || !history.state?.filters) return;
  for (const [name, value] of Object.entries(history.state.filters)) filters.elements[name].value = value;
  if (filters.elements.subject.selectedIndex < 0) filters.elements.subject.value = "";
  applyFilters();
}

document.documentElement.classList.add("scripted");
document.addEventListener("click", followClick);
document.addEventListener("cancel", followCancel, true);
addEventListener("popstate", followAddress);
filters?.addEventListener("input", followFilters);
filters?.addEventListener("submit", (event) => event.preventDefault());
for (const table of tables) {
  for (const cell of table.querySelectorAll(".cell")) cell.tabIndex = -1;
  makeTabStop(table, table.querySelector(".cell"));
  table.addEventListener("focusin", (event) => makeTabStop(table, event.target));
  table.addEventListener("keydown", (event) => followArrow(table, event));
}
restoreFilters();
// A link straight to a cell gets an entry before it too, so that Back shows the rest of the report.
if (document.getElementById(targetOf(location.hash)) instanceof HTMLDialogElement && !history.state?.opened) {
  openEvidence(location.hash);
} else {
  followAddress();
}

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
  showViolations(target);
}

function showViolations(within) {
  for (const timeline of within.querySelectorAll(".timeline")) {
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

// A drag that selects text may end on the backdrop, and the browser calls that a click there.
let pressedBackdrop = false;

function followClick(event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  const link = event.target.closest('a[href^="#"]');
  if (link?.matches(".close") || (pressedBackdrop && isOnBackdrop(event))) {
    event.preventDefault();
    closeEvidence();
  } else if (event.target.matches(".copy button")) {
    copyCommand(event.target);
  } else if (link && document.getElementById(targetOf(link.hash)) instanceof HTMLDialogElement) {
    event.preventDefault();
    openEvidence(link.hash);
    if (link.dataset.site) showSite(link.dataset.site);
  }
}

function showSite(name) {
  const site = [...document.querySelectorAll("dialog[open] .site")].find((each) => each.dataset.site === name);
  for (const fold of [site.closest("details"), site.querySelector("details")]) if (fold) fold.open = true;
  site.scrollIntoView();
}

async function copyCommand(button) {
  const command = button.previousElementSibling;
  getSelection().selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    // A report that is served over plain HTTP has no clipboard object.
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

// The browser leaves a focused cell where it is if it is only hidden by the sticky first column.
function keepInView(cell) {
  const frame = cell.closest(".scrolls");
  const box = cell.getBoundingClientRect();
  const left = cell.closest("tr").cells[0].getBoundingClientRect().right;
  const right = frame.getBoundingClientRect().right;
  if (box.left < left) frame.scrollLeft -= left - box.left + 4;
  else if (box.right > right) frame.scrollLeft += box.right - right + 4;
}

function markOverflow(frame) {
  frame.previousElementSibling.hidden = frame.scrollWidth <= frame.clientWidth + 1;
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
    const parts = document.getElementById(name).querySelectorAll(".claim, .reason, .test, .where, .name");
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
  for (const source of document.querySelectorAll(".source")) filterSites(source, terms);
  filters.elements.shown.value = status || subject || words ? `${count} shown` : "";
  filters.elements.clear.hidden = !(status || subject || words);
}

// A site is shown if the search finds it and one of its cells is shown.
function filterSites(source, terms) {
  const shown = new Set(tables.flatMap(shownCells).map((cell) => cell.hash));
  for (const row of source.querySelectorAll("tbody tr")) {
    const own = `${row.cells[0].textContent} ${row.dataset.words}`.toLowerCase();
    const isFound = (mark) => terms.every((term) => own.includes(term) || mark.hash.toLowerCase().includes(term));
    row.hidden = ![...row.querySelectorAll(".mark")].some((mark) => shown.has(mark.hash) && isFound(mark));
  }
  const fold = source.querySelector("details");
  if (fold && terms.length) fold.open = true;
  source.hidden = !source.querySelector("tbody tr:not([hidden])");
}

function clearFilters(event) {
  event.preventDefault();
  for (const name of ["subject", "words"]) filters.elements[name].value = "";
  filters.elements.status[0].checked = true;
  followFilters();
  filters.elements.status[0].focus();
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
document.addEventListener("pointerdown", (event) => (pressedBackdrop = isOnBackdrop(event)));
document.addEventListener("toggle", (event) => event.target.matches("details[open]") && showViolations(event.target), true);
document.addEventListener("cancel", followCancel, true);
addEventListener("popstate", followAddress);
filters?.addEventListener("input", followFilters);
filters?.addEventListener("reset", clearFilters);
filters?.addEventListener("submit", (event) => event.preventDefault());
for (const table of tables) {
  for (const cell of table.querySelectorAll(".cell")) cell.tabIndex = -1;
  makeTabStop(table, table.querySelector(".cell"));
  table.addEventListener("focusin", (event) => makeTabStop(table, event.target));
  table.addEventListener("keydown", (event) => {
    followArrow(table, event);
    if (event.key in ARROWS) keepInView(document.activeElement);
  });
}
const sizes = new ResizeObserver((changes) => changes.forEach(({ target }) => markOverflow(target.closest(".scrolls"))));
for (const frame of document.querySelectorAll(".scrolls:has(> :is(.matrix, .by-site, .timeline))")) {
  const hint = Object.assign(document.createElement("p"), { className: "overflow", hidden: true });
  hint.textContent = "↔ Scroll sideways for more";
  frame.before(hint);
  sizes.observe(frame);
  sizes.observe(frame.firstElementChild);
}
restoreFilters();
// A link straight to a cell gets an entry before it too, so that Back shows the rest of the report.
if (document.getElementById(targetOf(location.hash)) instanceof HTMLDialogElement && !history.state?.opened) {
  openEvidence(location.hash);
} else {
  followAddress();
}

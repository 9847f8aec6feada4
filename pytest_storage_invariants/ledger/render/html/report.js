// Filters, arrow keys and modal evidence. Without this script a cell still opens, through :target.
"use strict";

const filters = document.getElementById("filters");
const gone = document.getElementById("gone");
const WITHOUT_CELL = location.href.split("#")[0];
const tables = [...document.querySelectorAll(".matrix")];
const siteTables = [...document.querySelectorAll(".by-site")];
const LINKS = ":is(.cell, .mark)";
const SITE_STATUSES = ["known fault", "untried"];
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

// The address says which cell or site is open, and opening one adds an entry to the history. So Back closes it.
// An entry's state has `opened` when the entry before it is this report with no cell open.
let goingBack = false;

function targetOf(hash) {
  return hash.slice(1).replace("%40", "@");
}

// A site's address is its cell's, a slash and its name. If the site is gone, the cell opens.
function dialogOf(hash) {
  return document.getElementById(targetOf(hash).split("/")[0])?.closest("dialog") ?? null;
}

function followAddress() {
  goingBack = false;
  const name = targetOf(location.hash);
  const target = document.getElementById(name);
  const open = document.querySelector("dialog[open]");
  const dialog = dialogOf(location.hash);
  gone.hidden = !name || target !== null;
  if (!gone.hidden) {
    gone.textContent = `This report has no ${dialog ? "site" : "cell"} ${name}. It may have been renamed or removed.`;
    (dialog ?? document.body).querySelector("header").after(gone);
    gone.scrollIntoView({ block: "center" });
  }
  if (open !== dialog) {
    open?.close();
    dialog?.showModal();
  }
  if (!dialog) return;
  dialog.scrollTop = 0;
  if (target === dialog) showFailure(dialog);
  else if (target) showSite(target);
  showViolations(dialog);
}

function showFailure(dialog) {
  const failure =
    dialog.querySelector('.site[data-status="failing"]') ??
    dialog.querySelector('article[data-status="failing"] > .reason') ??
    dialog.querySelector('.site[data-status="known fault"]');
  failure?.scrollIntoView({ block: "nearest" });
}

function showSite(site) {
  site.closest("details")?.setAttribute("open", "");
  site.focus({ preventScroll: true });
  site.scrollIntoView();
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
  if (history.state?.opened) {
    history.replaceState(history.state, "", hash);
  } else {
    if (location.hash) history.replaceState(history.state, "", WITHOUT_CELL);
    history.pushState({ ...history.state, opened: true }, "", hash);
  }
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
  } else if (link && dialogOf(link.hash)) {
    event.preventDefault();
    openEvidence(link.hash);
  }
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
  if (!frame) return;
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
  table.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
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
  return [...within.querySelectorAll(`${LINKS}:not([hidden])`)];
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
    searchedTexts.set(cell, [name, cell.dataset.status, ...[...parts].map((part) => part.textContent)].join(" ").toLowerCase());
  }
  return searchedTexts.get(cell);
}

function chosenFilters() {
  return Object.fromEntries(new FormData(filters));
}

function searchedTextOfSite(mark) {
  const row = mark.closest("tr");
  const parts = [row.parentElement.rows[0], row.cells[0], row.cells[2]];
  return [mark.dataset.cell, ...parts.map((part) => part.textContent)].join(" ").toLowerCase();
}

function applyFilters() {
  const { status, harm, subject, words } = chosenFilters();
  const terms = words.toLowerCase().split(/[\s[\]`"]+/).filter(Boolean);
  const hasTerms = (text) => terms.every((term) => text.includes(term));
  const isOfSubject = (name) => !subject || name.endsWith(`@${subject}`);
  const lost = new Set([...document.querySelectorAll(".cell.lost")].map((cell) => targetOf(cell.hash)));
  const hasStatus = (name, own) => !status || (status === "gate" ? lost.has(name) : own === status);

  const wantedSite = (mark) => {
    const row = mark.closest("tr").dataset;
    const name = mark.dataset.cell;
    if (status === "gate" && ["covered", "known fault"].includes(row.status)) return false;
    return isOfSubject(name) && hasStatus(name, row.status) && (!harm || row.harm === harm) && hasTerms(searchedTextOfSite(mark));
  };
  const sites = siteTables.reduce((sum, table) => sum + filterSites(table, wantedSite), 0);

  // A source's cell has no harm, and is never untried or a known fault. For those it is shown if one of its sites is.
  const withSites = new Set(siteTables.flatMap(shownCells).map((mark) => mark.dataset.cell));
  const wantedCell = (cell) => {
    const name = targetOf(cell.hash);
    if ((harm && cell.dataset.harm !== harm) || SITE_STATUSES.includes(status)) return withSites.has(name);
    return isOfSubject(name) && hasStatus(name, cell.dataset.status) && (withSites.has(name) || hasTerms(searchedText(cell)));
  };
  const cells = tables.reduce((sum, table) => sum + filterTable(table, wantedCell), 0);

  const isFiltered = Boolean(status || harm || subject || words);
  const count = siteTables.length ? `${counted(cells, "cell")} and ${counted(sites, "site")}` : cells;
  filters.elements.shown.value = isFiltered ? `${count} shown` : "";
  filters.elements.clear.hidden = !isFiltered;
}

function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

function filterSites(table, wanted) {
  for (const mark of table.querySelectorAll(".mark")) mark.hidden = !wanted(mark);
  for (const part of [...table.querySelectorAll("tbody, tr[data-status]"), table.closest(".source")]) {
    part.hidden = shownCells(part).length === 0;
  }
  makeTabStop(table, shownCells(table)[0]);
  return table.querySelectorAll("tbody:not([hidden])").length;
}

function clearFilters(event) {
  event.preventDefault();
  for (const name of ["subject", "words"]) filters.elements[name].value = "";
  for (const choice of filters.querySelectorAll('[type="radio"][value=""]')) choice.checked = true;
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
  for (const [name, value] of Object.entries(history.state.filters)) {
    if (filters.elements[name]) filters.elements[name].value = value;
  }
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
for (const table of [...tables, ...siteTables]) {
  for (const link of table.querySelectorAll(LINKS)) link.tabIndex = -1;
  makeTabStop(table, table.querySelector(LINKS));
  table.addEventListener("focusin", (event) => makeTabStop(table, event.target));
  table.addEventListener("keydown", (event) => {
    followArrow(table, event);
    if (event.key in ARROWS) keepInView(document.activeElement);
  });
}
const sizes = new ResizeObserver((changes) => changes.forEach(({ target }) => markOverflow(target.closest(".scrolls"))));
for (const frame of document.querySelectorAll(".scrolls:has(> :is(.matrix, .timeline))")) {
  const hint = Object.assign(document.createElement("p"), { className: "overflow", hidden: true });
  hint.textContent = "↔ Scroll sideways for more";
  frame.before(hint);
  sizes.observe(frame);
  sizes.observe(frame.firstElementChild);
}
restoreFilters();
// A link straight to a cell or a site gets an entry before it too, so that Back shows the rest of the report.
if (dialogOf(location.hash) && !history.state?.opened) {
  openEvidence(location.hash);
} else {
  followAddress();
}

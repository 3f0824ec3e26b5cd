// Choosing a group, filtering and sorting. The pages are whole without it.
//
// The reader's choices are kept in the address, after its `#`, and the page always shows what the
// address says. So they survive Back and a reload, and a link can carry them.
"use strict";

const compareNames = new Intl.Collator(undefined, { numeric: true }).compare;

/** Text as the filter compares it: in lower case, and without accents. */
function folded(text) {
  return text.normalize("NFKD").replace(/\p{Diacritic}/gu, "").toLowerCase();
}

/** A table, with its rows in the order in which the runner wrote them. */
class Table {
  constructor(element) {
    this.body = element.tBodies[0];
    this.headings = Array.from(element.tHead.rows[0].cells);
    this.rows = Array.from(this.body.rows);
    // The standings have a section for each group.
    this.section = element.closest("section[data-group]");
  }

  /**
   * Sorts by the column with this `title`: the best first, and equal values as they were written.
   * `isReversed` mirrors both.
   */
  sort(title, isReversed) {
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    const heading = this.headings.find((heading) => heading.textContent === title);
    if (!heading) {
      this.body.replaceChildren(...this.rows);
      return;
    }
    const isNumber = heading.classList.contains("number");
    const isHighestBest = heading.classList.contains("score");
    heading.setAttribute("aria-sort", isHighestBest === isReversed ? "ascending" : "descending");

    const entries = this.rows.map((row, index) => {
      const text = row.cells[heading.cellIndex].textContent;
      const value = isNumber ? parseFloat(text) : NaN;
      return { row, index, text, value: isHighestBest ? -value : value };
    });
    entries.sort((a, b) => {
      // A verdict or a dash comes after every number, in either direction.
      if (isNaN(a.value) !== isNaN(b.value)) return isNaN(a.value) ? 1 : -1;
      const byValue = isNaN(a.value) ? compareNames(a.text, b.text) : a.value - b.value;
      const order = byValue || a.index - b.index;
      return isReversed ? -order : order;
    });
    this.body.replaceChildren(...entries.map((entry) => entry.row));
  }

  /** Shows the students of `group` who match all `words`, and returns how many those are. */
  filter(group, words) {
    let shown = 0;
    // REF and FAST have no group, and always stay.
    for (const row of this.rows.filter((row) => "group" in row.dataset)) {
      const cells = Array.from(row.cells, (cell) => cell.textContent);
      const text = folded([row.dataset.group, ...cells].join(" "));
      row.hidden = !isInGroup(row, group) || !words.every((word) => text.includes(word));
      if (!row.hidden) shown += 1;
    }
    if (this.section) this.section.hidden = shown === 0;
    return shown;
  }
}

/** An empty `group` stands for all of them. */
function isInGroup(row, group) {
  return group === "" || row.dataset.group === group;
}

/** Spreads the dots of `group` over the chart, and dims those whose rows the filter hides. */
function drawChart(dots, rows, group) {
  const shown = [];
  for (const dot of dots) {
    const row = rows[dot.dataset.row];
    dot.classList.toggle("absent", !isInGroup(row, group));
    dot.classList.toggle("dimmed", row.hidden);
    if (isInGroup(row, group)) shown.push(dot);
  }
  shown.forEach((dot, index) => dot.setAttribute("cx", `${(100 * (index + 0.5)) / shown.length}%`));
}

/** The part of a page that lists students, with its controls. */
class Listing {
  constructor(element) {
    this.tables = Array.from(element.querySelectorAll("table"), (table) => new Table(table));
    this.dots = element.querySelectorAll("circle");
    this.nobody = element.querySelector(".nobody");
    this.filterField = element.querySelector("input");
    // A course with one group has no such control.
    this.groupField = element.querySelector("select");

    this.filterField.addEventListener("input", () => this.choose({ filter: this.filterField.value }));
    this.groupField?.addEventListener("change", () => this.choose({ group: this.groupField.value }));
    for (const heading of this.tables.flatMap((table) => table.headings)) {
      const button = document.createElement("button");
      button.append(...heading.childNodes);
      button.addEventListener("click", () => this.chooseColumn(heading.textContent));
      heading.append(button);
    }
    element.querySelector(".controls").hidden = false;
  }

  get choices() {
    return new URLSearchParams(location.hash.slice(1));
  }

  /** An empty value takes a choice back. */
  choose(changes) {
    const choices = this.choices;
    for (const [name, value] of Object.entries(changes)) {
      if (value === "") choices.delete(name);
      else choices.set(name, value);
    }
    history.replaceState(null, "", `#${choices}`);
    this.show();
  }

  chooseColumn(title) {
    const isSecondClick = this.choices.get("sort") === title && !this.choices.has("reversed");
    this.choose({ sort: title, reversed: isSecondClick ? "yes" : "" });
  }

  show() {
    const choices = this.choices;
    const groups = Array.from(this.groupField?.options ?? [], (option) => option.value);
    const group = groups.includes(choices.get("group")) ? choices.get("group") : "";
    const filter = choices.get("filter") ?? "";
    if (this.groupField) this.groupField.value = group;
    if (this.filterField.value !== filter) this.filterField.value = filter;

    // Moving thousands of rows would slow down each key that the reader types.
    const order = `${choices.get("sort")} ${choices.has("reversed")}`;
    let shown = 0;
    for (const table of this.tables) {
      if (order !== this.order) table.sort(choices.get("sort"), choices.has("reversed"));
      shown += table.filter(group, folded(filter).split(/\s+/));
    }
    this.order = order;
    this.nobody.hidden = shown > 0 || (group === "" && filter === "");
    drawChart(this.dots, this.tables[0]?.rows, group);

    // The reader's group goes with them to the other pages.
    for (const link of document.querySelectorAll("nav a")) {
      link.hash = group === "" ? "" : new URLSearchParams({ group }).toString();
    }
  }
}

for (const element of document.querySelectorAll(".listing")) {
  const listing = new Listing(element);
  listing.show();
  for (const event of ["pageshow", "hashchange"]) addEventListener(event, () => listing.show());
}

// On a phone the menu scrolls sideways.
const menu = document.querySelector("nav");
const currentLink = menu.querySelector('[aria-current="page"]');
if (currentLink) menu.scrollLeft = currentLink.offsetLeft - menu.clientWidth / 3;

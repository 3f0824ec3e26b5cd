// Sorting and filtering. The pages are whole without it.
"use strict";

const byName = new Intl.Collator(undefined, { numeric: true }).compare;

function sortBy(table, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

  const isNumber = heading.classList.contains("number");
  const body = table.tBodies[0];
  const keyed = Array.from(body.rows, (row) => {
    const text = row.cells[heading.cellIndex].textContent;
    return { row, text, value: isNumber ? parseFloat(text) : NaN };
  });
  // A verdict or a dash comes after every number, in either direction.
  keyed.sort((a, b) => isNaN(a.value) - isNaN(b.value) || sign * (a.value - b.value || byName(a.text, b.text)));
  body.replaceChildren(...keyed.map(({ row }) => row));
}

for (const table of document.querySelectorAll("table")) {
  for (const heading of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(table, heading));
    heading.append(button);
  }
}

for (const section of document.querySelectorAll(".filtered")) {
  const input = document.createElement("input");
  input.type = "search";
  input.placeholder = input.ariaLabel = "Filter by name, group or verdict";
  const nothing = Object.assign(document.createElement("p"), { textContent: "Nobody matches.", hidden: true });
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/);
    for (const box of section.querySelectorAll(".scrolls")) {
      const group = box.previousElementSibling?.closest("h2");
      const rows = Array.from(box.querySelectorAll("tbody tr"));
      for (const row of rows) {
        const text = [group, ...row.cells].map((part) => part?.textContent).join(" ").toLowerCase();
        row.hidden = !words.every((word) => text.includes(word));
      }
      box.hidden = rows.every((row) => row.hidden);
      if (group) group.hidden = box.hidden;
    }
    nothing.hidden = section.querySelector(".scrolls:not([hidden])") !== null;
  });
  section.prepend(input, nothing);
}

// The rows to leave out: pairs of a column and a value, with a blank pair at the end for one more.

import { byId, element } from "./parts.js";

const list = byId("exclude-choices");

export function fillExclusions(columns, values, excluded) {
  const byTitle = new Map(Object.entries(values));

  function add(title = "", value = "") {
    const select = element("select", { ariaLabel: "Leave out rows whose column" }, new Option("Column…", ""));
    select.append(...columns.map((each) => new Option(each, each, false, each === title)));
    const known = element("datalist", { id: `exclude-values-${list.children.length}` });
    const input = element("input", { ariaLabel: "Has the value", value });
    input.setAttribute("list", known.id);
    const pair = element("div", { className: "pair" }, select, "is", input, known);
    const offerValues = () => known.replaceChildren(...(byTitle.get(select.value) ?? []).map((each) => new Option(each, each)));
    select.addEventListener("change", () => {
      offerValues();
      if (pair === list.lastElementChild) add();
    });
    offerValues();
    list.append(pair);
  }

  list.replaceChildren();
  for (const [title, texts] of Object.entries(excluded)) for (const text of texts) add(title, text);
  add();
}

export function exclusions() {
  const pairs = [...list.children].map((pair) => [pair.querySelector("select").value, pair.querySelector("input").value.trim()]);
  return pairs.filter(([title]) => title);
}

// The list's search. It is kept in the address, so that Reload and Back keep it.

import { takeNotice } from "./notices.js";

const search = document.getElementById("search");
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function narrow() {
  const words = folded(search.value).split(/\s+/);
  const all = [...document.querySelectorAll("#experiments li")];
  for (const each of all) each.hidden = !words.every((word) => folded(each.dataset.words).includes(word));
  const count = all.filter((each) => !each.hidden).length;
  const found = count ? `${count} of ${all.length}` : "No experiment matches.";
  document.getElementById("matches").textContent = search.value.trim() && found;
}

if (search) {
  search.value = new URLSearchParams(location.search).get("search") ?? "";
  narrow();
  search.addEventListener("input", () => {
    narrow();
    history.replaceState(null, "", search.value ? `?${new URLSearchParams({ search: search.value })}` : location.pathname);
  });
}
document.getElementById("deleted").textContent = takeNotice();

"use strict";
// The address is `#place?view`, and the page shows what it says, so that Back, a reload and a new tab all agree.
const byId = (id) => document.getElementById(id);
const viewers = [];

function address(hash = location.hash) {
  const [, place, query] = hash.match(/^#?([^?]*)\??(.*)$/s);
  return { place, view: new URLSearchParams(query) };
}

function showView() {
  for (const viewer of viewers) viewer(address().view);
}

function onView(viewer) {
  viewers.push(viewer);
  viewer(address().view);
}

function keepView(place, changes) {
  const { view } = address();
  for (const [name, value] of Object.entries(changes)) value ? view.set(name, value) : view.delete(name);
  history.replaceState(null, "", `#${place}?${view}`);
  showView();
}

function goToPlace() {
  const target = byId(address().place);
  document.querySelector(".target")?.classList.remove("target");
  for (let fold = target?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target?.classList.add("target");
  target?.scrollIntoView();
}

function follow() {
  showView();
  goToPlace();
}

// A link that names no view keeps the present one.
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const view = `${address().view}`, hash = link.hash.includes("?") || !view ? link.hash : `${link.hash}?${view}`;
  if (hash !== location.hash) history.pushState(null, "", hash);
  follow();
});
addEventListener("hashchange", follow);
addEventListener("pageshow", showView);
addEventListener("DOMContentLoaded", goToPlace);

const openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint.push(...document.querySelectorAll("details:not([open])"));
  for (const fold of openedForPrint) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of openedForPrint.splice(0)) fold.open = false;
});

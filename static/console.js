"use strict";

// The server formats times, so it must know the browser's zone.
document.cookie = `zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

const isPoll = (event) => event.detail.requestConfig.elt.id === "live";

function isSelecting(region) {
  const selection = document.getSelection();
  return !selection.isCollapsed && region.contains(selection.anchorNode);
}

document.addEventListener("htmx:beforeRequest", (event) => {
  if (isPoll(event) && document.hidden) event.preventDefault();
  if (!isPoll(event)) document.getElementById("notice").replaceChildren();
});

// A refresh must not change the digits that someone is copying.
document.addEventListener("htmx:beforeSwap", (event) => {
  if (isPoll(event) && (event.detail.isError || isSelecting(event.detail.target))) event.detail.shouldSwap = false;
});

// Figures that have stopped refreshing must not pass for current ones.
function markStale(stale) {
  document.getElementById("stale").hidden = !stale;
  document.getElementById("live")?.classList.toggle("stale", stale);
}
document.addEventListener("htmx:sendError", () => markStale(true));
document.addEventListener("htmx:timeout", () => markStale(true));
document.addEventListener("htmx:afterOnLoad", (event) => {
  if (isPoll(event)) markStale(event.detail.xhr.status >= 400);
});

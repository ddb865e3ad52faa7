// This module keeps a page up to date. A live region is an element with an id and the attribute data-live.
import { showLocalTimes } from "./times.js";

const requestTimeoutMilliseconds = 60_000;
const retryMilliseconds = 1000;

// sleepUntilVisible waits for a time, and then until the tab is in view. So a hidden tab sends no requests.
export async function sleepUntilVisible(milliseconds) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

// fetchText returns the text at a URL. While the server is away, it says so on the page and tries again.
export async function fetchText(url) {
  const offlineNotice = document.getElementById("offline");
  while (true) {
    try {
      const response = await fetch(url, { signal: AbortSignal.timeout(requestTimeoutMilliseconds) });
      if (response.ok) {
        const text = await response.text();
        offlineNotice.hidden = true;
        return text;
      }
      // It is no use to try these again. Once it is reloaded, the page says what is wrong.
      if ([401, 403, 404].includes(response.status)) location.reload();
    } catch {
      // The request is tried again below.
    }
    offlineNotice.hidden = false;
    await sleepUntilVisible(retryMilliseconds);
  }
}

// lastHTML has each region's markup as the server last sent it, by the region's id. The page's own copy
// will not do for comparing, since scripts change it.
const lastHTML = new Map();

// refreshLiveRegions has the server draw the page again, and replaces the live regions that have changed.
export async function refreshLiveRegions() {
  const freshPage = new DOMParser().parseFromString(await fetchText(location.href), "text/html");
  for (const region of document.querySelectorAll("[data-live]")) {
    const freshRegion = freshPage.getElementById(region.id);
    const oldHTML = lastHTML.get(region.id) ?? region.innerHTML;
    if (!freshRegion || freshRegion.innerHTML === oldHTML || isBeingTypedIn(region)) continue;
    lastHTML.set(region.id, freshRegion.innerHTML);
    replaceKeepingFocus(region, freshRegion);
    showLocalTimes(region);
  }
}

function isBeingTypedIn(region) {
  return [...region.querySelectorAll("textarea")].some((field) => field.value || field === document.activeElement);
}

function replaceKeepingFocus(region, freshRegion) {
  const focused = document.activeElement;
  const hadFocus = region.contains(focused);
  region.replaceChildren(...freshRegion.childNodes);
  if (!hadFocus) return;
  const isSameControl = (control) => control.id === focused.id && control.getAttribute("href") === focused.getAttribute("href");
  const successor = [...region.querySelectorAll("a, button")].find(isSameControl);
  successor?.focus({ preventScroll: true });
}

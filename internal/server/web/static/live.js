// Keeping a view up to date.

// pause waits for a time, and then until the tab is looked at.
export async function pause(milliseconds) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

// get returns the text at a URL, however long the server is away.
export async function get(url) {
  const offline = document.getElementById("offline");
  for (;;) {
    try {
      const response = await fetch(url, { signal: AbortSignal.timeout(60_000) });
      if (response.ok) {
        const text = await response.text();
        offline.hidden = true;
        return text;
      }
      if ([401, 403, 404].includes(response.status)) location.reload(); // the page then says why
    } catch {
      // It is tried again.
    }
    offline.hidden = false;
    await pause(1000);
  }
}

const drawn = new Map();

// refresh has the server draw the view again, and takes the live regions that have changed.
export async function refresh() {
  const page = new DOMParser().parseFromString(await get(location.href), "text/html");
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (!fresh || fresh.innerHTML === (drawn.get(region.id) ?? region.innerHTML)) continue;
    const focused = region.contains(document.activeElement) && document.activeElement;
    drawn.set(region.id, fresh.innerHTML);
    region.replaceChildren(...fresh.childNodes);
    if (focused) {
      const same = (e) => e.id === focused.id && e.getAttribute("href") === focused.getAttribute("href");
      [...region.querySelectorAll("a, button")].find(same)?.focus({ preventScroll: true });
    }
  }
}

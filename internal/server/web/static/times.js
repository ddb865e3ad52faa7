// This module shows times in the reader's own zone, and names that zone. The server writes them in UTC.

const clock = { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", timeZoneName: "short" };

function exactly(time) {
  const isThisYear = time.getFullYear() === new Date().getFullYear();
  return time.toLocaleString(undefined, isThisYear ? clock : { ...clock, year: "numeric" });
}

// showLocalTimes rewrites the exact times within a part of the page. One such as "5 min ago" gets the exact one as its tooltip.
export function showLocalTimes(root) {
  for (const element of root.querySelectorAll("time")) {
    const text = exactly(new Date(element.dateTime));
    if (element.hasAttribute("data-exact")) {
      element.textContent = text;
    } else {
      element.title = text;
    }
  }
  for (const field of root.querySelectorAll("[data-zone]")) field.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
}

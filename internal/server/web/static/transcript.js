// This module shows an execution's transcript and log. There can be tens of thousands of entries. So they
// are kept as data, in chunks, and a chunk becomes elements only when it comes near the view.
import { fetchText, refreshLiveRegions, sleepUntilVisible } from "./live.js";

const entriesPerChunk = 100;
// A chunk that is not drawn yet takes up this many pixels for each entry.
const estimatedEntryHeight = 38;
// A reader who is within this many pixels of the end is kept at the end.
const nearEndPixels = 60;
const maxTitleCharacters = 300;

const shownKinds = ["transcript", "log", "warning", "failed", "paused"];
const pictureURL = /^data:image\/(png|jpeg|gif|webp);base64,/;

function element(tag, className, ...children) {
  const created = document.createElement(tag);
  created.className = className;
  created.append(...children);
  return created;
}

// drawFolded returns an entry that shows one line until it is opened. The outcome is that of a tool call.
function drawFolded(entry, title, outcome) {
  const firstLine = title.split("\n", 1)[0].slice(0, maxTitleCharacters);
  const summary = element("summary", "", element("span", "", firstLine));
  const details = element("details", entry.part, summary, element("pre", "", entry.text));
  if (outcome) {
    summary.append(outcome.part === "failure" ? element("i", "bad", "✕ failed") : element("i", "good", "✓"));
    details.append(element("pre", "", outcome.text || "It gave no text."));
  }
  return details;
}

function drawPicture(url) {
  if (!pictureURL.test(url)) return element("p", "log", "A damaged picture");
  const image = new Image();
  image.src = url;
  image.alt = "A picture that a tool gave";
  return image;
}

function drawEntry(entry) {
  const { text } = entry;
  const type = entry.part ?? entry.kind;
  switch (type) {
    case "heading":
      return element("h3", "", text);
    case "prompt":
      return drawFolded(entry, "Prompt: " + text);
    case "thinking":
      return drawFolded(entry, "Thinking: " + text);
    case "call":
      return drawFolded(entry, text, entry.outcome);
    case "result":
    case "failure":
      return drawFolded(entry, "Result: " + text);
    case "picture":
      return drawPicture(text);
    case "warning":
      return element("p", "warning", "Warning: " + text);
    case "failed":
      return element("p", "failed", text ? "Failed: " + text : "Failed");
    case "cancelled":
      return element("p", "log", "Cancelled");
    default:
      return element("p", type, text);
  }
}

// drawAndRemember keeps the element with its entry, so that a tool call can be redrawn when its outcome comes.
function drawAndRemember(entry) {
  entry.element = drawEntry(entry);
  return entry.element;
}

// Transcript turns events into the entries of a scrolling container.
class Transcript {
  #container;
  #observer;
  // #lastChunk is the element that takes new entries.
  #lastChunk = null;
  #entriesInLastChunk = 0;
  // #undrawn has the entries of each chunk that is not drawn yet, by the chunk's element.
  #undrawn = new Map();
  // #calls has the tool calls, by a key of their node, item and id.
  #calls = new Map();
  // #itemCounts says how many items each node was given.
  #itemCounts = new Map();
  #currentHeading = "";
  // #failures has the entries of the steps that have failed since the last one started.
  #failures = [];

  constructor(container) {
    this.#container = container;
    const onIntersection = (changes) => {
      for (const { target, isIntersecting } of changes) {
        if (isIntersecting) this.#drawChunk(target);
      }
    };
    this.#observer = new IntersectionObserver(onIntersection, { root: container, rootMargin: "1500px" });
  }

  add(events) {
    for (const event of events) this.#addEvent(event);
  }

  isScrolledToEnd() {
    const { scrollHeight, scrollTop, clientHeight } = this.#container;
    return scrollHeight - scrollTop - clientHeight < nearEndPixels;
  }

  scrollToEnd() {
    if (!this.#lastChunk) return;
    // The last chunk may be too short to fill the view.
    this.#drawChunk(this.#lastChunk.previousSibling);
    this.#drawChunk(this.#lastChunk);
    this.#container.scrollTop = this.#container.scrollHeight;
  }

  #addEvent(event) {
    event.text ??= "";
    event.item ??= 0;
    if (event.kind === "started") this.#beginStep(event);
    if (event.kind === "failed") this.#failures.push(event);
    if (event.kind === "status") this.#settleFailures(event.status);
    if (!shownKinds.includes(event.kind) || !this.#belongsOnPage(event)) return;
    if (event.call && this.#mergeIntoCall(event)) return;
    this.#addHeadingFor(event);
    this.#append(event);
  }

  // The log says of a step that is cancelled only that it has failed. The status that follows tells the two apart.
  #settleFailures(status) {
    const failures = this.#failures.splice(0);
    if (status !== "cancelled") return;
    for (const entry of failures) {
      entry.kind = "cancelled";
      entry.element?.replaceWith(drawAndRemember(entry));
    }
  }

  #beginStep({ node, items }) {
    this.#failures = [];
    this.#itemCounts.set(node, items);
    this.#currentHeading = "";
    // An agent that is started again may number its calls from the beginning.
    for (const key of this.#calls.keys()) {
      if (key.startsWith(node + "/")) this.#calls.delete(key);
    }
  }

  // A step's page has only what came from its node, or from that node's sub-workflow, while the step ran.
  #belongsOnPage(event) {
    const { node, from, to } = this.#container.dataset;
    if (!node) return true;
    const isFromNode = event.node === node || event.node.startsWith(node + " > ");
    const at = Date.parse(event.at);
    return isFromNode && at >= from && at <= to;
  }

  // #mergeIntoCall reports whether an event belongs to a tool call that awaits its outcome, and so needs no
  // entry of its own. That is so for the outcome itself, and for a call that is reported twice.
  #mergeIntoCall(event) {
    const key = `${event.node}/${event.item}/${event.call}`;
    const call = this.#calls.get(key);
    const isOpen = call !== undefined && !call.outcome;
    if (event.part === "call") {
      if (!isOpen) this.#calls.set(key, event);
      return isOpen;
    }
    if (isOpen && (event.part === "result" || event.part === "failure")) {
      this.#setOutcome(call, event);
      return true;
    }
    return false;
  }

  #setOutcome(call, outcome) {
    call.outcome = outcome;
    const old = call.element;
    if (!old) return; // Its chunk is not drawn yet.
    const hadFocus = old.contains(document.activeElement);
    const fresh = drawAndRemember(call);
    fresh.open = old.open;
    old.replaceWith(fresh);
    if (hadFocus) fresh.firstChild.focus();
  }

  #addHeadingFor({ kind, node, item }) {
    const hasSeveralItems = kind === "transcript" && this.#itemCounts.get(node) > 1;
    const heading = hasSeveralItems ? `${node} · item ${item}` : node;
    if (heading === this.#currentHeading) return;
    this.#currentHeading = heading;
    this.#append({ kind: "heading", text: heading });
  }

  #append(entry) {
    if (!this.#lastChunk || this.#entriesInLastChunk === entriesPerChunk) this.#addChunk();
    this.#entriesInLastChunk++;
    const undrawnEntries = this.#undrawn.get(this.#lastChunk);
    if (undrawnEntries) {
      undrawnEntries.push(entry);
    } else {
      this.#lastChunk.append(drawAndRemember(entry));
    }
  }

  // The first chunk replaces the note that there is nothing yet, and is drawn at once. The others wait.
  #addChunk() {
    const chunk = element("div", "chunk");
    if (this.#lastChunk) {
      chunk.style.height = entriesPerChunk * estimatedEntryHeight + "px";
      this.#undrawn.set(chunk, []);
      this.#container.append(chunk);
      this.#observer.observe(chunk);
    } else {
      this.#container.replaceChildren(chunk);
    }
    this.#lastChunk = chunk;
    this.#entriesInLastChunk = 0;
  }

  // #drawChunk does nothing for null, or for a chunk that is drawn already.
  #drawChunk(chunk) {
    const entries = this.#undrawn.get(chunk);
    if (!entries) return;
    this.#undrawn.delete(chunk);
    this.#observer.unobserve(chunk);
    chunk.style.height = "";
    chunk.append(...entries.map(drawAndRemember));
  }
}

// fetchEvents returns the execution's status and its next events. The number of the last event that has
// been fetched is kept in the container's data-seen.
async function fetchEvents(container) {
  const { events: url, seen = 0 } = container.dataset;
  const { status, pages } = JSON.parse(await fetchText(`${url}?after=${seen}`));
  container.dataset.seen = pages.at(-1)?.last ?? seen;
  return { status, events: pages.flatMap((page) => page.events ?? []) };
}

// loadStep fills in the transcript of a step that has finished.
async function loadStep(container) {
  const transcript = new Transcript(container);
  while (true) {
    const { events } = await fetchEvents(container);
    transcript.add(events);
    const isPastStep = events.length === 0 || Date.parse(events.at(-1).at) > container.dataset.to;
    if (isPastStep) return;
  }
}

// With more events than this in one answer, the page is behind, and asks for the next ones at once.
const catchingUpEvents = 200;
// A step can spend money or ask a question with no event to say so. So the page is also refreshed this often.
const refreshMilliseconds = 2500;
const busyPollMilliseconds = 150;
const idlePollMilliseconds = 2000;

function changesLiveRegions(event) {
  return !["transcript", "log", "activity"].includes(event.kind);
}

// followExecution keeps the transcript and the page's live regions up to date. It stops only when the
// execution has succeeded, since one that has failed may still be resumed.
async function followExecution(container) {
  const transcript = new Transcript(container);
  let needsRefresh = false;
  let refreshedAt = Date.now();
  while (true) {
    const { status, events } = await fetchEvents(container);
    const wasAtEnd = transcript.isScrolledToEnd();
    transcript.add(events);
    if (wasAtEnd) transcript.scrollToEnd();
    if (events.some(changesLiveRegions)) needsRefresh = true;
    if (events.length > catchingUpEvents) continue;

    const isActive = status === "running" || status === "queued";
    if (needsRefresh || (isActive && Date.now() - refreshedAt > refreshMilliseconds)) {
      await refreshLiveRegions();
      needsRefresh = false;
      refreshedAt = Date.now();
    }
    if (status === "success" && events.length === 0) return;
    await sleepUntilVisible(isActive || events.length > 0 ? busyPollMilliseconds : idlePollMilliseconds);
  }
}

// followTranscript fills the container of an execution's page, or of a step's page.
export function followTranscript(container) {
  return container.dataset.node ? loadStep(container) : followExecution(container);
}

// An execution's transcript and log. All of it is kept as data, but only the runs of entries that
// have come near the view are made into elements.
import { get, pause, refresh } from "./live.js";

const runLength = 100;
const guessedHeight = 38;
const picture = /^data:image\/(png|jpeg|gif|webp);base64,/;

function element(tag, className, ...children) {
  const e = document.createElement(tag);
  e.className = className;
  e.append(...children);
  return e;
}

function fold(entry, title, outcome) {
  const summary = element("summary", "", element("span", "", title.split("\n", 1)[0].slice(0, 300)));
  if (outcome) summary.append(outcome.part === "failure" ? element("i", "bad", "✕ failed") : element("i", "good", "✓"));
  const details = element("details", entry.part, summary, element("pre", "", entry.text));
  if (outcome) details.append(element("pre", "", outcome.text || "It gave no text."));
  return details;
}

function draw(entry) {
  const { text } = entry;
  switch (entry.part ?? entry.kind) {
    case "heading":
      return element("h3", "", text);
    case "prompt":
      return fold(entry, "Prompt: " + text);
    case "thinking":
      return fold(entry, "Thinking: " + text);
    case "call":
      return fold(entry, text, entry.outcome);
    case "result":
    case "failure":
      return fold(entry, "Result: " + text);
    case "picture":
      return picture.test(text) ? Object.assign(new Image(), { src: text, alt: "A picture that a tool gave" }) : element("p", "log", "A damaged picture");
    case "warning":
      return element("p", "warning", "Warning: " + text);
    case "failed":
      return element("p", "failed", "Failed" + (text && ": " + text));
    default:
      return element("p", entry.part ?? entry.kind, text);
  }
}

class Transcript {
  #runs = new Map(); // the entries, by their element
  #last = null;
  #calls = new Map();
  #items = new Map(); // how many each node was given
  #heading = "";

  constructor(box) {
    this.box = box;
    this.watcher = new IntersectionObserver((seen) => {
      for (const { target, isIntersecting } of seen) if (isIntersecting) this.#fill(target);
    }, { root: box, rootMargin: "1500px" });
  }

  // add takes events. With stay, a reader who is at the end stays there.
  add(events, stay) {
    const { box } = this;
    const atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 60;
    for (const event of events) this.#take(event);
    if (stay && atEnd && this.#last) {
      for (const run of [this.#last.previousSibling, this.#last]) if (run) this.#fill(run);
      box.scrollTop = box.scrollHeight;
    }
  }

  #take(event) {
    const { kind, node, part, item = 0 } = event;
    event.text ??= "";
    if (kind === "started") {
      this.#items.set(node, event.items);
      this.#heading = "";
      // An agent that is started again may count its calls from the beginning.
      for (const key of this.#calls.keys()) if (key.startsWith(node + "/")) this.#calls.delete(key);
    }
    if (!["transcript", "log", "warning", "failed", "paused"].includes(kind) || !this.#wanted(event)) return;
    const key = event.call && `${node}/${item}/${event.call}`;
    const call = key && this.#calls.get(key);
    if (call && !call.outcome && ["call", "result", "failure"].includes(part)) {
      if (part !== "call") this.#settle(call, event);
      return;
    }
    if (part === "call" && key) this.#calls.set(key, event);
    const heading = kind === "transcript" && this.#items.get(node) > 1 ? `${node} · item ${item}` : node;
    if (heading !== this.#heading) this.#push({ kind: "heading", text: (this.#heading = heading) });
    this.#push(event);
  }

  // A step's page has only what came from its node while it ran.
  #wanted(event) {
    const { node, from, to } = this.box.dataset;
    if (!node) return true;
    const at = Date.parse(event.at);
    return (event.node === node || event.node.startsWith(node + " > ")) && at >= from && at <= to;
  }

  #settle(call, outcome) {
    call.outcome = outcome;
    const old = call.element;
    if (!old) return;
    const focused = old.contains(document.activeElement);
    old.replaceWith((call.element = Object.assign(draw(call), { open: old.open })));
    if (focused) call.element.firstChild.focus();
  }

  #push(entry) {
    if (!this.#last || this.#runs.get(this.#last).length === runLength) {
      const first = !this.#last;
      this.#last = element("div", "run");
      this.#runs.set(this.#last, []);
      if (first) {
        this.box.replaceChildren(this.#last);
      } else {
        this.#last.style.height = runLength * guessedHeight + "px";
        this.box.append(this.#last);
        this.watcher.observe(this.#last);
      }
    }
    this.#runs.get(this.#last).push(entry);
    if (!this.#last.style.height) this.#last.append((entry.element = draw(entry)));
  }

  #fill(run) {
    if (!run.style.height) return;
    this.watcher.unobserve(run);
    run.style.height = "";
    run.append(...this.#runs.get(run).map((entry) => (entry.element = draw(entry))));
  }
}

// follow fills the box, and keeps it and the view's live regions up to date.
export async function follow(box) {
  const transcript = new Transcript(box);
  const whole = !box.dataset.node;
  for (let after = 0, stale = false, drawnAt = Date.now(); ; ) {
    const { status, pages } = JSON.parse(await get(`${box.dataset.events}?after=${after}`));
    const busy = status === "running" || status === "queued";
    const events = pages.flatMap((page) => page.events ?? []);
    after = pages.at(-1)?.last ?? after;
    transcript.add(events, whole);
    box.dataset.seen = after;
    if (!whole && (!events.length || Date.parse(events.at(-1).at) > box.dataset.to)) return;
    stale ||= whole && events.some((e) => !["transcript", "log", "activity"].includes(e.kind));
    if (events.length > 200) continue; // it is catching up
    // A step can spend money or ask a question with no event to say so.
    if (stale || (whole && busy && Date.now() - drawnAt > 2500)) {
      await refresh();
      [stale, drawnAt] = [false, Date.now()];
    }
    await pause(busy || events.length ? 150 : 2000); // even one that has failed may be resumed
    if (status === "success" && !events.length) return;
  }
}

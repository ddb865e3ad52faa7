// This script runs on every page. Here and in the modules that it imports, data only ever becomes text
// nodes, and never markup.
import { colourWhenVisible } from "./colours.js";
import { refreshLiveRegions, sleepUntilVisible } from "./live.js";
import { followTranscript } from "./transcript.js";

const pollMilliseconds = 3000;

// A button's data-needs names a field that must not be empty, and its data-confirm is a question to ask first.
document.addEventListener("submit", (event) => {
  const form = event.target;
  const { confirm: question, needs: neededField } = event.submitter?.dataset ?? {};
  if (neededField && !form.elements[neededField].value.trim()) {
    event.preventDefault();
    form.elements[neededField].focus();
    return;
  }
  if (form.ariaBusy || (question && !confirm(question))) {
    event.preventDefault();
    return;
  }
  // A form is sent only once, since a second click could start a second execution.
  if (form.method === "post") form.ariaBusy = "true";
});

// The back button can bring a page back with its form still marked as busy.
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

// A time such as "5 min ago" gets the exact one as its tooltip, in the visitor's own time zone.
document.addEventListener("pointerover", ({ target }) => {
  if (target.dateTime) target.title = new Date(target.dateTime).toLocaleString();
});

colourWhenVisible();

const transcript = document.getElementById("transcript");
if (transcript) followTranscript(transcript);

while (document.querySelector("[data-poll]")) {
  await sleepUntilVisible(pollMilliseconds);
  await refreshLiveRegions();
}

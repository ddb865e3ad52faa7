// What every view has. Here and in the other scripts, data only ever becomes text nodes.
import { colourInView } from "./colours.js";
import { pause, refresh } from "./live.js";
import { follow } from "./transcript.js";

document.addEventListener("submit", (event) => {
  const form = event.target;
  const { confirm: question, needs } = event.submitter?.dataset ?? {};
  if (needs && !form.elements[needs].value.trim()) {
    event.preventDefault();
    form.elements[needs].focus();
  } else if (form.ariaBusy || (question && !confirm(question))) {
    event.preventDefault();
  } else if (form.method === "post") {
    form.ariaBusy = "true"; // a second click would start a second execution
  }
});

addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

document.addEventListener("pointerover", ({ target }) => {
  if (target.dateTime) target.title = new Date(target.dateTime).toLocaleString();
});

colourInView();

const transcript = document.getElementById("transcript");
if (transcript) follow(transcript);

while (document.querySelector("[data-poll]")) {
  await pause(3000);
  await refresh();
}

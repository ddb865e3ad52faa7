// This script runs on every page. Here and in the modules that it imports, data only ever becomes text
// nodes, and never markup.
import { colourWhenVisible } from "./colours.js";
import { offerLineComments } from "./comments.js";
import { handleForms } from "./forms.js";
import { refreshLiveRegions, sleepUntilVisible } from "./live.js";
import { showLocalTimes } from "./times.js";
import { followTranscript } from "./transcript.js";

const pollMilliseconds = 3000;
// A page that is slow to draw, such as a night of hundreds of tasks, rests this many times as long as that took.
const restFactor = 10;
const longestRestMilliseconds = 30_000;

handleForms();
showLocalTimes(document);
colourWhenVisible();
offerLineComments();

const transcript = document.getElementById("transcript");
if (transcript) followTranscript(transcript);

let rest = pollMilliseconds;
while (document.querySelector("[data-poll]")) {
  await sleepUntilVisible(rest);
  const began = Date.now();
  await refreshLiveRegions();
  rest = Math.max(pollMilliseconds, Math.min(restFactor * (Date.now() - began), longestRestMilliseconds));
}

// This module sends forms. A form with data-in-place is sent without leaving the page, so that an error loses
// nothing that was typed. The error then appears in the form's element with data-feedback.

const textAreasOf = (form) => [...form.elements].filter((field) => field.matches("textarea"));
const isFilled = (field) => field.value.trim() !== "";

// questionFor returns what to ask before a button sends its form, or nothing.
function questionFor(form, button) {
  const hasLineComments = textAreasOf(form).some((field) => field.name === "remark" && isFilled(field));
  if (button?.value === "approve" && hasLineComments) return "Approve the change as it is? The agent does not get your comments.";
  return button?.dataset.confirm;
}

function showProblem(form, text) {
  const notice = document.createElement("p");
  notice.className = "notice bad";
  notice.role = "alert";
  notice.textContent = text;
  form.querySelector("[data-feedback]").replaceChildren(notice);
}

// A page may have several questions. The answers that are not sent yet outlast the sending of another.
const answerFields = () => document.querySelectorAll(".answer textarea");

function saveDrafts() {
  for (const field of answerFields()) sessionStorage.setItem(field.form.action, field.value);
}

function restoreDrafts() {
  for (const field of answerFields()) {
    field.value ||= sessionStorage.getItem(field.form.action) ?? "";
    sessionStorage.removeItem(field.form.action);
  }
}

async function sendInPlace(form, button) {
  const response = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form, button)) });
  if (response.ok) {
    // A browser may fill a form in again when it reloads, and does not reload at all for a URL that differs only after "#".
    form.reset();
    saveDrafts();
    const isThisPage = response.url === location.href.split("#")[0];
    return isThisPage ? location.reload() : location.assign(response.url);
  }
  const feedback = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("[data-feedback]");
  if (feedback) {
    form.querySelector("[data-feedback]").replaceChildren(...feedback.childNodes);
  } else {
    showProblem(form, `The server has answered with the status ${response.status}.`);
  }
  form.ariaBusy = null;
}

async function onSubmit(event) {
  const { target: form, submitter: button } = event;
  if (button?.hasAttribute("data-needs-text") && !textAreasOf(form).some(isFilled)) {
    event.preventDefault();
    form.querySelector("textarea").focus();
    return;
  }
  const question = questionFor(form, button);
  if (form.ariaBusy || (question && !confirm(question))) {
    event.preventDefault();
    return;
  }
  // A form is sent only once, since a second click could start a second execution.
  if (form.method === "post") form.ariaBusy = "true";
  if (!form.hasAttribute("data-in-place")) return;

  event.preventDefault();
  try {
    await sendInPlace(form, button);
  } catch {
    showProblem(form, "The server has not answered, so this may or may not have been done. Look in another tab before you send it again.");
    form.ariaBusy = null;
  }
}

export function handleForms() {
  restoreDrafts();
  document.addEventListener("submit", onSubmit);
  // The back button can bring a page back with its form still marked as busy.
  addEventListener("pageshow", () => {
    for (const form of document.forms) form.ariaBusy = null;
  });
}

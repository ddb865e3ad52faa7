// This module lets a reviewer comment on a line of the diff: by a click on the line, or by the button below its file.

const numberedLine = '.block > p:not([data-n=""])';

// newComment returns the fields for a comment on a line, which may be null.
function newComment(file, line) {
  const comment = document.getElementById("line-comment").content.firstElementChild.cloneNode(true);
  const field = (name) => comment.querySelector(`[name="${name}"]`);
  field("file").value = file.dataset.path;
  field("line").value = line?.dataset.n ?? 1;
  if (line?.matches(".del")) field("side").value = "old";
  comment.querySelector("button").addEventListener("click", () => comment.remove());
  return comment;
}

function commentOnLine(file, line) {
  if (!line.nextElementSibling?.matches(".line-comment")) {
    const comment = newComment(file, line);
    comment.querySelector("label").hidden = true; // Its place says which line it is about.
    line.after(comment);
  }
  line.nextElementSibling.querySelector("textarea").focus();
}

function commentOnFile(file, button) {
  const comment = newComment(file, file.querySelector(".add"));
  button.before(comment);
  comment.querySelector('[name="line"]').focus();
}

export function offerLineComments() {
  if (!document.getElementById("line-comment")) return;
  document.body.classList.add("takes-comments");
  document.addEventListener("click", ({ target }) => {
    const file = target.closest(".changed");
    const line = target.closest(numberedLine);
    const isSelectingText = !getSelection().isCollapsed;
    if (line && !isSelectingText) commentOnLine(file, line);
    if (target.matches(".add-comment")) commentOnFile(file, target);
  });
}

// Syntax colours for diffs and items. A hunk can begin anywhere, so each line is read by itself.

const keywords = `as async await break case catch class const continue def default defer do done elif else end enum esac except
  export extends false False fi final finally fn for from func function go if impl implements import in interface lambda let match mut
  new nil None null package private pub public raise range return select self static struct switch then this throw trait true True try
  type use var void when while with yield`.split(/\s+/).join("|");

const comments = [
  ["#.*", "sh bash zsh py rb pl r yaml yml toml mk tf ex exs nix"],
  ["//.*|/\\*.*?(?:\\*/|$)", "go js mjs cjs jsx ts tsx c h cc cpp hpp cs java kt rs swift scala dart php zig proto css scss json"],
  ["--.*", "sql lua hs"],
  ["<!--.*?(?:-->|$)", "html xml svg vue svelte"],
];

function grammar(language) {
  const comment = comments.find(([, languages]) => languages.split(" ").includes(language))?.[0];
  return comment && new RegExp(
    `(?<string>"(?:[^"\\\\]|\\\\.)*"|(?<!\\w)'(?:[^'\\\\]|\\\\.)*'|\`[^\`]*\`)|(?<comment>(?<!\\S)(?:${comment}))` +
    `|(?<keyword>\\b(?:${keywords})\\b)|(?<number>\\b\\d[\\w.]*)`, "g");
}

function colour(line, pattern) {
  const text = line.textContent;
  const pieces = [];
  let done = 0;
  for (const match of text.matchAll(pattern)) {
    const span = document.createElement("span");
    span.className = Object.keys(match.groups).find((kind) => match.groups[kind]);
    span.textContent = match[0];
    pieces.push(text.slice(done, match.index), span);
    done = match.index + match[0].length;
  }
  if (done) line.replaceChildren(...pieces, text.slice(done));
}

// colourInView colours each block of lines as it comes near the view.
export function colourInView() {
  const watcher = new IntersectionObserver((seen) => {
    for (const { target } of seen.filter((s) => s.isIntersecting)) {
      watcher.unobserve(target);
      const pattern = grammar(target.closest("[data-language]").dataset.language);
      const lines = target.matches("pre") ? [target] : target.querySelectorAll("p:not(.hunk, .meta)");
      if (pattern) for (const line of lines) colour(line, pattern);
    }
  }, { rootMargin: "800px" });
  for (const block of document.querySelectorAll(".block, pre[data-language]")) watcher.observe(block);
}

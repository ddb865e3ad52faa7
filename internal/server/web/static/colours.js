// This module gives diffs and items their syntax colours. A hunk can begin anywhere, even inside a comment,
// so each line is read by itself. One list of keywords serves all languages.

const keywords = `as async await break case catch class const continue def default defer do done elif else end enum esac except
  export extends false False fi final finally fn for from func function go if impl implements import in interface lambda let match mut
  new nil None null package private pub public raise range return select self static struct switch then this throw trait true True try
  type use var void when while with yield`.split(/\s+/);

// A file is coloured only if its extension is listed here.
const commentStyles = [
  { pattern: /#.*/, extensions: "sh bash zsh py rb pl r yaml yml toml mk tf ex exs nix" },
  {
    pattern: /\/\/.*|\/\*.*?(?:\*\/|$)/,
    extensions: "go js mjs cjs jsx ts tsx c h cc cpp hpp cs java kt rs swift scala dart php zig proto css scss json",
  },
  { pattern: /--.*/, extensions: "sql lua hs" },
  { pattern: /<!--.*?(?:-->|$)/, extensions: "html xml svg vue svelte" },
];

const doubleQuoted = /"(?:[^"\\]|\\.)*"/;
// A quote that follows a letter is an apostrophe, and begins no string.
const singleQuoted = /(?<!\w)'(?:[^'\\]|\\.)*'/;
const backQuoted = /`[^`]*`/;
const number = /\b\d[\w.]*/;

// tokenPattern returns the pattern for a language, or null if it is unknown. The name of each group in the
// pattern is the CSS class of its kind of token.
function tokenPattern(extension) {
  const comment = commentStyles.find(({ extensions }) => extensions.split(" ").includes(extension));
  if (!comment) return null;
  const groups = [
    `(?<string>${doubleQuoted.source}|${singleQuoted.source}|${backQuoted.source})`,
    `(?<comment>(?<!\\S)(?:${comment.pattern.source}))`,
    `(?<keyword>\\b(?:${keywords.join("|")})\\b)`,
    `(?<number>${number.source})`,
  ];
  return new RegExp(groups.join("|"), "g");
}

function colourLine(line, pattern) {
  const text = line.textContent;
  const pieces = [];
  let position = 0;
  for (const match of text.matchAll(pattern)) {
    const token = document.createElement("span");
    token.className = Object.keys(match.groups).find((kind) => match.groups[kind]);
    token.textContent = match[0];
    pieces.push(text.slice(position, match.index), token);
    position = match.index + match[0].length;
  }
  if (pieces.length > 0) line.replaceChildren(...pieces, text.slice(position));
}

// colourBlock takes a block of a diff's lines, or the <pre> of an item.
function colourBlock(block) {
  const pattern = tokenPattern(block.closest("[data-language]").dataset.language);
  if (!pattern) return;
  const lines = block.matches("pre") ? [block] : block.querySelectorAll("p:not(.hunk, .meta)");
  for (const line of lines) colourLine(line, pattern);
}

// colourWhenVisible colours each block as it comes near the view, so that a long diff opens at once.
export function colourWhenVisible() {
  const onIntersection = (changes) => {
    for (const { target, isIntersecting } of changes) {
      if (!isIntersecting) continue;
      observer.unobserve(target);
      colourBlock(target);
    }
  };
  const observer = new IntersectionObserver(onIntersection, { rootMargin: "800px" });
  for (const block of document.querySelectorAll(".block, pre[data-language]")) observer.observe(block);
}

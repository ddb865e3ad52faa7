// Runs the body of a Code node, which is async: __start begins it, __turn is called until
// it has settled, and __finish returns its result or throws its error.
(core) => {
  const { refuse, define, load, defineLazily, itemAt, allItems, select, pack } = core;
  core.isCode = true;
  defineLazily("buffer", "Buffer TextEncoder TextDecoder atob btoa");
  defineLazily("timers", "setTimeout setInterval setImmediate clearTimeout clearInterval clearImmediate");
  defineLazily("files", "helpers");
  Object.assign(globalThis, { global: globalThis, module: { exports: {} } });

  // A thrown object that is not an Error would reach Go as "[object Object]".
  const readable = (thrown) =>
    thrown && typeof thrown === "object" && !(thrown instanceof Error) ? String(thrown.message ?? pack(thrown)) : thrown;

  let outcome; // Once the body has ended, a function that returns its result or throws its error.
  return {
    __start(index, body, legacy) {
      core.perItem = index >= 0 && !legacy;
      core.timers?.clear();
      select(Math.max(index, 0));
      define(index < 0 ? "items" : "item", index < 0 ? allItems : () => itemAt(index));
      outcome = core.now = undefined;
      (legacy ? load("legacy")(index, body) : body()).then(
        (result) => (outcome = () => pack(result)),
        (error) => (outcome = () => { throw readable(error); }),
      );
    },
    __turn: () => (outcome ? undefined : (core.timers?.turn() ?? refuse("the code waits for a promise that nothing will resolve"))),
    __finish: () => outcome(),
    __save: () => core.save?.(),
  };
}

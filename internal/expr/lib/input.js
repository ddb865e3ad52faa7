// The variables for the step's own input.
(core) => {
  const { askGo, refuse, load, itemAt, allItems } = core;
  const allItemsOnly = (name, f) => () =>
    core.perItem ? refuse(`$input.${name}() is not available when the code runs once for each item`) : f();
  const previous = () => load("variables").$(load("variables").$prevNode.name);
  return {
    $input: {
      get item() { return itemAt(core.index); },
      all: allItemsOnly("all", allItems),
      first: allItemsOnly("first", () => itemAt(0)),
      last: allItemsOnly("last", () => itemAt(askGo("count") - 1)),
      get params() { return previous().params; },
      get context() { return previous().context; },
    },
    get $binary() { return itemAt(core.index).binary ?? {}; },
    get $itemIndex() { return core.index; },
  };
}

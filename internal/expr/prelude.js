// Gives a runtime n8n's variables. Data stays in Go until a script asks for it,
// and crosses as JSON text, so no script can change another node's items.
() => {
  const { parse, stringify } = JSON;
  const ask = (...question) => parse(__ask(...question));
  const refuse = (reason) => ask("refuse", reason);
  const define = (name, get) =>
    Object.defineProperty(globalThis, name, {
      get,
      set: (value) => define(name, () => value),
      configurable: true,
    });

  let index = 0; // of the current item
  let current; // that item, once asked for
  let all; // every input item, once asked for
  let answers = new Map(); // whatever else holds for the whole step
  let perItemCode = false;

  // A file's base64 is read when asked for, and is not enumerable: a file that is
  // copied or returned goes by its id, unless the script gave it new data.
  const content = {
    get() { return ask("content", this.id); },
    set(value) { Object.defineProperty(this, "data", { value, enumerable: true, writable: true }); },
    configurable: true,
  };
  const withContent = (item) => {
    for (const field in item.binary) Object.defineProperty(item.binary[field], "data", content);
    return item;
  };
  const remember = (...question) => {
    const key = stringify(question);
    if (!answers.has(key)) {
      const answer = ask(...question);
      answers.set(key, question[0] === "items" ? answer.map(withContent) : answer);
    }
    return answers.get(key);
  };
  const wrap = (item, i) => ((item.pairedItem = { item: i }), withContent(item));
  const select = (i) => {
    if (i !== index) [index, current] = [i, undefined];
  };
  const itemAt = (i) => {
    if (all) return all[i];
    if (i !== index) return wrap(ask("item", i), i);
    return (current ??= wrap(ask("item", i), i));
  };
  const allItems = () => {
    all ??= ask("input").map((item, i) => (current && i === index ? current : wrap(item, i)));
    return all;
  };
  const notPerItem = (name, f) => () =>
    perItemCode ? refuse(`$input.${name}() is not available when the code runs once for each item`) : f();

  const input = {
    get item() { return itemAt(index); },
    all: notPerItem("all", allItems),
    first: notPerItem("first", () => itemAt(0)),
    last: notPerItem("last", () => itemAt(ask("count") - 1)),
  };
  const node = (name) => {
    const runs = remember("runs", name);
    const items = (output = -1, run = -1) => remember("items", name, output, run);
    const ancestor = (i = index) => withContent(ask("ancestor", name, i));
    return {
      isExecuted: runs > 0,
      get item() { return ancestor(); },
      itemMatching: (i = -1) => ancestor(i),
      pairedItem: ancestor,
      all: items,
      first: (output, run) => items(output, run)[0],
      last: (output, run) => items(output, run).at(-1),
    };
  };
  const byName = (get) => new Proxy({}, { get: (_, name) => (typeof name === "string" ? get(name) : undefined) });
  // The older $node["X"] goes by position, not by ancestry.
  const beside = (name) => node(name).all()[index] ?? refuse(`node "${name}" has no item ${index}; $('${name}').first() reads its first`);
  const nodes = byName((name) => ({
    get json() { return beside(name).json; },
    get binary() { return beside(name).binary ?? {}; },
    get runIndex() { return remember("runs", name) - 1; },
  }));
  const credentials = byName((type) => ask("credential", type));
  const isEmpty = (v) => v == null || v === "" || (typeof v === "object" && !(v instanceof Date) && Object.keys(v).length === 0);

  define("$json", () => itemAt(index).json);
  define("$binary", () => itemAt(index).binary ?? {});
  define("$itemIndex", () => index);
  for (const fact of ["$workflow", "$execution", "$prevNode", "$runIndex", "$pageCount", "$request", "$response"]) define(fact, () => remember("facts")[fact]);
  define("$env", () => refuse("$env is not available: a workflow cannot read nightherd's environment"));
  for (const name of ["$getWorkflowStaticData", "$item", "$jmespath", "$now", "$parameter", "$secrets", "$today", "$vars", "DateTime", "Duration", "Interval"]) {
    define(name, () => refuse(`${name} is not supported`));
  }
  const log = (...values) => void ask("log", values.map((v) => (typeof v === "object" && !(v instanceof Error) ? stringify(v) : String(v))).join(" "));
  Object.assign(globalThis, {
    $: node,
    $input: input,
    $node: nodes,
    $credentials: credentials,
    $items: (name, output = 0, run = -1) => (name === undefined ? allItems() : node(name).all(output, run)),
    $if: (condition, yes, no = false) => (condition ? yes : no),
    $ifEmpty: (v, fallback) => (isEmpty(v) ? fallback : v),
    $max: Math.max,
    $min: Math.min,
    console: { log, info: log, warn: log, error: log, debug: log },
    require: (name) => refuse(`require("${name}") is not available`),
  });

  // Results leave as a number, a boolean, undefined, "s" and a string, or JSON.
  const pack = (v) => {
    switch (typeof v) {
      case "string": return "s" + v;
      case "bigint": return String(v);
      case "number": case "boolean": return v;
      default: return stringify(v);
    }
  };

  globalThis.__enter = () => void ([index, current, all, answers] = [0, undefined, undefined, new Map()]);
  globalThis.__expression = (i, evaluate) => (select(i), pack(evaluate()));

  // A Code node's body is async: __start begins it, and once its promises have
  // settled __finish returns the result or throws the error.
  let outcome;
  globalThis.__start = (i, body) => {
    perItemCode = i >= 0;
    select(Math.max(i, 0));
    define(perItemCode ? "item" : "items", perItemCode ? () => itemAt(index) : allItems);
    outcome = () => refuse("the code waits for a promise that nothing will resolve");
    body().then(
      (result) => (outcome = () => pack(result)),
      (error) => (outcome = () => { throw error; }),
    );
  };
  globalThis.__finish = () => outcome();
}

// The prelude runs first in every runtime. It stays small because each run pays for it.
// The rest is in modules, which load when a script first uses one of their names. Each
// module is a file with one function, which is given `core` and returns what it exports.
//
// Data stays in Go until a script asks for it, and crosses as JSON text, so no
// script can change another node's items.
(read) => {
  const { parse, stringify } = JSON;
  // askGo sends a topic and its arguments to Go, which answers in request.go and compute.go.
  const askGo = (...request) => parse(__ask(...request));
  // refuse throws an error that always fails the node. n8n would swallow an ordinary one.
  const refuse = (reason) => askGo("refuse", reason);
  // define makes a global whose value is computed on each read, until a script assigns to it.
  const define = (name, get) =>
    Object.defineProperty(globalThis, name, { get, set: (value) => define(name, () => value), configurable: true });

  const modules = {};
  const load = (name) => (modules[name] ??= read(name)(core));
  // defineLazily makes globals of a module's exports, without loading the module yet.
  const defineLazily = (module, names) => {
    for (const name of names.split(" ")) define(name, () => load(module)[name]);
  };

  let index = 0; // The index of the current item.
  let current; // The current item, once it has been fetched.
  let all; // All the input items, once they have been fetched.
  let stepCache; // Other answers that do not change during a step.

  const withFiles = (item) => (item.binary ? load("files").attach(item) : item);
  const prepareItem = (item, i) => {
    item.pairedItem = { item: i };
    return withFiles(item);
  };
  const fetchItem = (i) => prepareItem(parse(__ask("item", i)), i);
  const itemAt = (i) => all?.[i] ?? (i === index ? (current ??= fetchItem(i)) : fetchItem(i));
  const allItems = () => (all ??= askGo("input").map((item, i) => (current && i === index ? current : prepareItem(item, i))));
  const select = (i) => {
    if (i === index) return;
    index = i;
    current = undefined;
  };
  const cached = (key, compute) => {
    stepCache ??= new Map();
    if (!stepCache.has(key)) stepCache.set(key, compute());
    return stepCache.get(key);
  };

  // pack prepares a result for Go, as a number, a boolean, undefined, "s" and a string, or JSON.
  const pack = (v) => {
    if (typeof v === "string") return "s" + v;
    if (typeof v === "number" || typeof v === "boolean") return v;
    try {
      return stringify(v);
    } catch { // A replacer is slow, so it is used only for what fails without one.
      return stringify(v, (_, e) => (typeof e === "bigint" ? String(e) : e));
    }
  };

  // Go offers a small value itself, and a handle for a large one. See large.js.
  const isLarge = (offer) => offer.handle !== undefined;
  const open = (offer) => (isLarge(offer) ? load("large").open(offer) : offer.value);

  const core = {
    askGo, refuse, define, load, defineLazily, cached, withFiles, itemAt, allItems, select, pack, isLarge, open,
    get index() { return index; },
  };

  define("$json", () => itemAt(index).json);
  defineLazily("input", "$input $binary $itemIndex");
  defineLazily("variables", "$ $node $items $item $data $position $thisItem $thisItemIndex $thisRunIndex $runIndex $prevNode $workflow " +
    "$execution $executionId $resumeWebhookUrl $mode $nodeId $nodeVersion $webhookId $parameter $rawParameter $env $vars $secrets " +
    "$credentials $getWorkflowStaticData $evaluateExpression $fromAI $jmespath $jmesPath $if $ifEmpty $min $max console require " +
    "$pageCount $request $response");
  defineLazily("luxon", "DateTime Duration Interval $now $today");
  defineLazily("intl", "Intl");
  for (const [type, name] of [
    [Date, "toLocaleString"], [Date, "toLocaleDateString"], [Date, "toLocaleTimeString"],
    [Number, "toLocaleString"], [BigInt, "toLocaleString"], [String, "localeCompare"],
  ]) {
    Object.defineProperty(type.prototype, name, {
      value(...args) {
        load("intl"); // Loading replaces this method by the real one.
        return this[name](...args);
      },
      writable: true,
      configurable: true,
    });
  }

  globalThis.__module = load;
  // __open returns the value that Go has offered in a text of JSON.
  globalThis.__open = (json) => open(parse(json));
  // Go calls this once in a runtime that is for expressions, and not for a Code node.
  globalThis.__expressions = () => {
    defineLazily("methods", "__method __maybe");
    defineLazily("functions", "$average $not average max min not numberList toPathSegment zip");
  };
  // Go calls this when the runtime moves on to another step.
  globalThis.__enter = () => {
    index = 0;
    current = all = stepCache = undefined;
  };
  // Go calls this to evaluate an expression for item i. For `fields`, see narrow in shortcut.go.
  globalThis.__expression = (i, evaluate, fields) => {
    select(i);
    core.now = undefined;
    const v = evaluate(fields);
    if (typeof v === "string") return "s" + v;
    if (typeof v === "boolean" || Number.isFinite(v)) return v;
    const isJSON = v == null || Array.isArray(v) || Object.getPrototypeOf(v) === Object.prototype;
    return isJSON ? pack(v) : load("nonjson")(v);
  };
}

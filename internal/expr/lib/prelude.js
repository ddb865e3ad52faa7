// What every runtime starts with. It stays small because each run pays for it:
// the rest is in modules, which load when a script first touches one of their names.
//
// Data stays in Go until a script asks for it, and crosses as JSON text, so no
// script can change another node's items.
(read) => {
  const { parse, stringify } = JSON;
  const ask = (...question) => parse(__ask(...question));
  const refuse = (reason) => ask("refuse", reason);
  const define = (name, get) =>
    Object.defineProperty(globalThis, name, { get, set: (value) => define(name, () => value), configurable: true });

  const modules = {};
  const load = (name) => (modules[name] ??= read(name)(core));
  const offer = (module, names) => {
    for (const name of names.split(" ")) define(name, () => load(module)[name]);
  };

  let index = 0; // of the current item
  let current; // that item, once asked for
  let all; // every input item, once asked for
  let answers; // whatever else holds for the whole step

  const withFiles = (item) => (item.binary ? load("files").attach(item) : item);
  const wrap = (item, i) => ((item.pairedItem = { item: i }), withFiles(item));
  const fetch = (i) => wrap(parse(__ask("item", i)), i);
  const itemAt = (i) => all?.[i] ?? (i === index ? (current ??= fetch(i)) : fetch(i));
  const allItems = () => (all ??= ask("input").map((item, i) => (current && i === index ? current : wrap(item, i))));
  const select = (i) => {
    if (i !== index) (index = i), (current = undefined);
  };
  const remember = (key, compute) => {
    if (!(answers ??= new Map()).has(key)) answers.set(key, compute());
    return answers.get(key);
  };

  // Results leave as a number, a boolean, undefined, "s" and a string, or JSON.
  const pack = (v) => {
    if (typeof v === "string") return "s" + v;
    if (typeof v === "number" || typeof v === "boolean") return v;
    try {
      return stringify(v);
    } catch { // a replacer is slow, so only what fails without one gets it
      return stringify(v, (_, e) => (typeof e === "bigint" ? String(e) : e));
    }
  };

  const core = { ask, refuse, define, load, offer, remember, withFiles, itemAt, allItems, select, pack, get index() { return index; } };

  define("$json", () => itemAt(index).json);
  offer("input", "$input $binary $itemIndex");
  offer("variables", "$ $node $items $item $data $position $thisItem $thisItemIndex $thisRunIndex $runIndex $prevNode $workflow " +
    "$execution $executionId $resumeWebhookUrl $mode $nodeId $nodeVersion $webhookId $parameter $rawParameter $env $vars $secrets " +
    "$credentials $getWorkflowStaticData $evaluateExpression $fromAI $jmespath $jmesPath $if $ifEmpty $min $max console require " +
    "$pageCount $request $response");
  offer("luxon", "DateTime Duration Interval $now $today");
  offer("intl", "Intl");
  for (const [type, name] of [
    [Date, "toLocaleString"], [Date, "toLocaleDateString"], [Date, "toLocaleTimeString"],
    [Number, "toLocaleString"], [BigInt, "toLocaleString"], [String, "localeCompare"],
  ]) {
    Object.defineProperty(type.prototype, name, {
      value(...args) { return load("intl"), this[name](...args); }, // loading replaces this method
      writable: true,
      configurable: true,
    });
  }

  globalThis.__module = load;
  globalThis.__expressions = () => {
    offer("methods", "__method __maybe");
    offer("functions", "$average $not average max min not numberList toPathSegment zip");
  };
  globalThis.__enter = () => void ((index = 0), (current = all = answers = undefined));
  globalThis.__expression = (i, evaluate, fields) => {
    select(i);
    core.now = undefined;
    const v = evaluate(fields);
    if (typeof v === "string") return "s" + v;
    if (typeof v === "boolean" || Number.isFinite(v)) return v;
    return v == null || Array.isArray(v) || Object.getPrototypeOf(v) === Object.prototype ? pack(v) : load("unusual")(v);
  };
}

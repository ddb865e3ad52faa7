// n8n's variables, other than those for the step's own input.
(core) => {
  const { askGo, refuse, load, cached, withFiles, itemAt, allItems, select, isLarge, open } = core;
  const askOnce = (...request) => cached(JSON.stringify(request), () => askGo(...request));
  const facts = () => cached("facts", () => askGo("facts"));
  // byName makes an object whose properties are computed from their names.
  const byName = (get, rest) => new Proxy({}, { get: (_, name) => (typeof name === "string" ? get(name) : undefined), ...rest });
  // withItem calls f while another input item is the current one.
  const withItem = (index, f) => {
    const before = core.index;
    select(index);
    try {
      return f();
    } finally {
      select(before);
    }
  };

  const evaluate = (text, index = core.index) =>
    withItem(index, () => {
      const parts = askOnce("compile", String(text)).map((part) =>
        part.text ?? cached(part.source, () => (0, eval)(`() => (${part.source}\n)`))());
      return parts.length === 1 ? parts[0] : parts.map((part) => (Number.isNaN(part) ? "" : (part ?? ""))).join("");
    });
  const withExpressionsEvaluated = (parameters) =>
    new Proxy(parameters, {
      get(_, name) {
        const v = parameters[name]?.__rl ? parameters[name].value : parameters[name]; // __rl marks n8n's resource locators.
        return typeof v === "string" && v.startsWith("=") ? evaluate(v.slice(1)) : v;
      },
    });

  const itemsOf = (name, output, run) =>
    cached(`${output} ${run} ${name}`, () => {
      const offer = askGo("items", name, output ?? -1, run ?? -1);
      return isLarge(offer) ? load("large").open(offer, withFiles) : offer.value.map(withFiles);
    });
  // A plain list is quicker to go through. Only in a loop may making it each time cost more than that saves.
  const listOf = (items) => (items.length > 100 && facts().$runIndex === 0 ? load("large").filled(items) : items);
  const ancestor = (name, index) => withFiles(open(askGo("ancestor", name, index)));
  const $ = (name) =>
    cached(`$ ${name}`, () => ({
      isExecuted: askGo("runs", name) > 0,
      get item() { return ancestor(name, core.index); },
      itemMatching: (index) => ancestor(name, index ?? refuse("itemMatching() needs the index of an input item")),
      pairedItem: (index) => ancestor(name, index ?? core.index),
      all: (output, run) => listOf(itemsOf(name, output, run)),
      first: (output, run) => itemsOf(name, output, run)[0],
      last: (output, run) => itemsOf(name, output, run).at(-1),
      get params() { return askOnce("parameters", name); },
      get context() { return askOnce("context", name); },
    }));
  // The older $node["X"] takes the item at the same index, not the one that the current item came from.
  const nodesAt = (index, run) =>
    byName((name) => {
      const node = $(name);
      const item = () =>
        itemsOf(name, undefined, run)[index] ?? refuse(`node "${name}" has no item ${index}; $('${name}').first() reads its first`);
      return {
        get json() { return item().json; },
        get data() { return item().json; },
        get binary() { return item().binary ?? {}; },
        get runIndex() { return askOnce("runs", name) - 1; },
        get parameter() { return withExpressionsEvaluated(node.params); },
        get context() { return node.context; },
      };
    });
  const $item = (index, run) =>
    byName((name) => {
      if (name === "$node") return nodesAt(+index, run);
      if (!(index < askGo("count"))) refuse(`the input has no item ${index}`);
      return withItem(+index, () => globalThis[name]);
    });

  // Static data is an object that the code changes in place. The changes are saved when the code ends.
  const staticData = () => cached("static data", () => new Map());
  const $getWorkflowStaticData = (type) => {
    if (type !== "global" && type !== "node") refuse(`static data is "global" or "node", not "${type}"`);
    if (!staticData().has(type)) {
      const offer = askGo("state", type);
      staticData().set(type, { data: open(offer), handle: offer.handle, saved: JSON.stringify(offer.value) });
    }
    return staticData().get(type).data;
  };
  core.save = () => {
    for (const [type, { data, handle, saved }] of staticData()) {
      if (handle !== undefined) askGo("saveState", type, handle, load("large").changes(data));
      else if (core.pack(data) !== saved) askGo("setState", type, saved, core.pack(data));
    }
  };

  const customData = {
    getAll: () => open(askGo("state", "execution")),
    get: (key) => customData.getAll()[key],
    set: (key, value) => customData.setAll({ [key]: value }),
    setAll(entries) {
      const data = customData.getAll();
      const before = JSON.stringify(data);
      for (const [key, value] of Object.entries(entries)) {
        if (/[^\p{L}\p{N}\p{M}_]/u.test(key)) refuse(`the customData key "${key}" has more than letters, digits and _`);
        if (!["string", "number", "bigint"].includes(typeof value)) refuse(`the customData value for "${key}" is neither text nor a number`);
        if (key in data || Object.keys(data).length < 10) data[key.slice(0, 50)] = String(value).slice(0, 512);
      }
      askGo("setState", "execution", before, JSON.stringify(data));
    },
  };
  const resumeURL = () => askOnce("resumeUrl");
  const refuseFormURL = () => refuse("there is no form that resumes an execution");
  const refuseListingEnv = () => refuse("$env cannot be listed; read one variable, as in $env.NAME");

  const logText = (v) => {
    if (typeof v !== "object" || v instanceof Error) return String(v);
    try {
      return core.pack(v);
    } catch {
      return "[circular]";
    }
  };
  // A long line is left out whole, since half of a secret would not be masked.
  const log = (line) => void askGo("log", line.length > 1e6 ? `[a line of ${line.length} characters]` : line);
  const console = {};
  for (const name of ["log", "info", "warn", "error", "debug", "trace", "dir", "table"]) {
    console[name] = (...values) => log(values.map(logText).join(" "));
  }
  for (const name of ["assert", "clear", "count", "countReset", "group", "groupCollapsed", "groupEnd", "time", "timeEnd", "timeLog"]) {
    console[name] = () => {};
  }

  const $jmespath = (data, query) => {
    if (typeof data !== "object" || typeof query !== "string") refuse("$jmespath takes an object or a list, and then the query");
    if (!globalThis.__jmespath) __load("jmespath");
    return __jmespath.search(data ?? {}, query);
  };

  const variables = {
    $, $item, $getWorkflowStaticData, $jmespath, $jmesPath: $jmespath, console,
    get $node() { return nodesAt(core.index); },
    $items: (name, output = 0, run) => (name === undefined ? allItems() : $(name).all(output, run)),
    get $data() { return itemAt(core.index).json; },
    get $thisItem() { return itemAt(core.index); },
    get $position() { return core.index; },
    get $thisItemIndex() { return core.index; },
    get $thisRunIndex() { return facts().$runIndex; },
    get $execution() {
      const { $executionId: id, $mode } = facts();
      const hidden = { resumeUrl: { get: resumeURL }, resumeFormUrl: { get: refuseFormURL }, customData: { value: customData } };
      return Object.defineProperties({ id, mode: $mode === "manual" ? "test" : "production" }, hidden);
    },
    get $resumeWebhookUrl() { return resumeURL(); },
    get $rawParameter() { return askOnce("parameters", facts().node); },
    get $parameter() { return withExpressionsEvaluated(variables.$rawParameter); },
    $env: byName((name) => (name === "toJSON" ? refuseListingEnv() : (askGo("env", name) ?? undefined)), { ownKeys: refuseListingEnv }),
    get $vars() { return askOnce("vars"); },
    get $secrets() { return refuse("$secrets is not available; store a credential, or allow a variable of $env"); },
    $credentials: byName((type) => askGo("credential", type)),
    $evaluateExpression: (text, index) =>
      core.isCode ? refuse("$evaluateExpression works only in expressions") : evaluate(text, index || undefined),
    $fromAI: (name, _description, _type, fallback) => itemAt(0).json.query?.[name] ?? itemAt(0).json[name] ?? fallback,
    $if: (condition, yes, no = false) => (condition ? yes : no),
    $ifEmpty(...args) {
      if (args.length !== 2) refuse("$ifEmpty takes a value and a fallback");
      const [v, fallback] = args;
      return v == null || v === "" || (typeof v === "object" && !(v instanceof Date) && Object.keys(v).length === 0) ? fallback : v;
    },
    $min: Math.min,
    $max: Math.max,
    require: (name) =>
      core.isCode && (name === "crypto" || name === "node:crypto")
        ? load("crypto")
        : refuse(`require("${name}") is not available; the only module is a part of "crypto", in Code nodes`),
  };
  for (const name of "$runIndex $prevNode $workflow $executionId $mode $nodeId $nodeVersion $webhookId $pageCount $request $response".split(" ")) {
    Object.defineProperty(variables, name, { get: () => facts()[name] });
  }
  return variables;
}

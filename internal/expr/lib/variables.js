// n8n's variables, other than those for the step's own input.
(core) => {
  const { ask, refuse, load, remember, withFiles, itemAt, allItems, select } = core;
  const once = (...question) => remember(JSON.stringify(question), () => ask(...question));
  const facts = () => remember("facts", () => ask("facts"));
  const byName = (get, rest) => new Proxy({}, { get: (_, name) => (typeof name === "string" ? get(name) : undefined), ...rest });
  const at = (index, f) => {
    const before = core.index;
    select(index);
    try {
      return f();
    } finally {
      select(before);
    }
  };

  const evaluate = (text, index = core.index) =>
    at(index, () => {
      const parts = once("compile", String(text)).map((part) =>
        part.text ?? remember(part.source, () => (0, eval)(`() => (${part.source}\n)`))());
      return parts.length === 1 ? parts[0] : parts.map((part) => (Number.isNaN(part) ? "" : (part ?? ""))).join("");
    });
  const evaluated = (parameters) =>
    new Proxy(parameters, {
      get(_, name) {
        const v = parameters[name]?.__rl ? parameters[name].value : parameters[name]; // a resource locator
        return typeof v === "string" && v.startsWith("=") ? evaluate(v.slice(1)) : v;
      },
    });

  const itemsOf = (name, output, run) =>
    remember(`${output} ${run} ${name}`, () => ask("items", name, output ?? -1, run ?? -1).map(withFiles));
  const ancestor = (name, index) => withFiles(ask("ancestor", name, index));
  const $ = (name) =>
    remember(`$ ${name}`, () => ({
      isExecuted: ask("runs", name) > 0,
      get item() { return ancestor(name, core.index); },
      itemMatching: (index) => ancestor(name, index ?? refuse("itemMatching() needs the index of an input item")),
      pairedItem: (index) => ancestor(name, index ?? core.index),
      all: (output, run) => itemsOf(name, output, run),
      first: (output, run) => itemsOf(name, output, run)[0],
      last: (output, run) => itemsOf(name, output, run).at(-1),
      get params() { return once("parameters", name); },
      get context() { return once("context", name); },
    }));
  // The older $node["X"] goes by position, not by ancestry.
  const nodesAt = (index, run) =>
    byName((name) => {
      const node = $(name);
      const item = () => node.all(undefined, run)[index] ?? refuse(`node "${name}" has no item ${index}; $('${name}').first() reads its first`);
      return {
        get json() { return item().json; },
        get data() { return item().json; },
        get binary() { return item().binary ?? {}; },
        get runIndex() { return once("runs", name) - 1; },
        get parameter() { return evaluated(node.params); },
        get context() { return node.context; },
      };
    });
  const $item = (index, run) =>
    byName((name) => {
      if (name === "$node") return nodesAt(+index, run);
      if (!(index < ask("count"))) refuse(`the input has no item ${index}`);
      return at(+index, () => globalThis[name]);
    });

  // Static data is an object that code changes in place. What differs at its end is saved.
  const staticData = () => remember("static data", () => new Map());
  const $getWorkflowStaticData = (type) => {
    if (type !== "global" && type !== "node") refuse(`static data is "global" or "node", not "${type}"`);
    if (!staticData().has(type)) {
      const data = ask("state", type);
      staticData().set(type, { data, saved: JSON.stringify(data) });
    }
    return staticData().get(type).data;
  };
  core.save = () => {
    for (const [type, { data, saved }] of staticData()) {
      if (core.pack(data) !== saved) ask("setState", type, saved, core.pack(data));
    }
  };

  const customData = {
    getAll: () => ask("state", "execution"),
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
      ask("setState", "execution", before, JSON.stringify(data));
    },
  };
  const noResume = () => refuse("there is no URL that resumes an execution");
  const wholeEnv = () => refuse("$env cannot be listed; read one variable, as in $env.NAME");

  const show = (v) => {
    if (typeof v !== "object" || v instanceof Error) return String(v);
    try {
      return core.pack(v);
    } catch {
      return "[circular]";
    }
  };
  const console = {};
  for (const name of ["log", "info", "warn", "error", "debug", "trace", "dir", "table"]) {
    console[name] = (...values) => void ask("log", values.map(show).join(" "));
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
      const hidden = { resumeUrl: { get: noResume }, resumeFormUrl: { get: noResume }, customData: { value: customData } };
      return Object.defineProperties({ id, mode: $mode === "manual" ? "test" : "production" }, hidden);
    },
    get $resumeWebhookUrl() { return noResume(); },
    get $rawParameter() { return once("parameters", facts().node); },
    get $parameter() { return evaluated(variables.$rawParameter); },
    $env: byName((name) => (name === "toJSON" ? wholeEnv() : (ask("env", name) ?? undefined)), { ownKeys: wholeEnv }),
    get $vars() { return once("vars"); },
    get $secrets() { return refuse("$secrets is not available; store a credential, or allow a variable of $env"); },
    $credentials: byName((type) => ask("credential", type)),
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

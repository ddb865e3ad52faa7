// A large list or object stays in Go, and a script gets a view that fetches the members which it reads.
// A loop that reads one element on each pass then does not copy them all each time. A view fills itself
// once the script has read many members, or does what needs them all, and is a plain value from then on.
// The other side is large.go.
({ askGo, pack }) => {
  // partial has the state of each view that has not been filled.
  const partial = new WeakMap();
  const targets = new WeakMap();
  const descriptor = (value) => ({ value, writable: true, enumerable: true, configurable: true });
  const isIndex = (key) => typeof key === "string" && String(key >>> 0) === key;

  // open returns the value that Go has offered. Each member of a view passes through prepare.
  const open = ({ value, handle, count, isList }, prepare = (member) => member) => {
    if (handle === undefined) return value;
    const target = isList ? [] : {};
    const known = new Map(); // The members that have been read or written.
    let length = count;
    let fetchesLeft = 8 + count / 8;

    const fill = () => {
      for (const name of Object.keys(traps)) delete traps[name];
      partial.delete(view);
      const whole = askGo("whole", handle);
      if (isList) whole.forEach((element) => target.push(prepare(element)));
      else Object.defineProperties(target, Object.getOwnPropertyDescriptors(whole));
      for (const [key, member] of known) Object.defineProperty(target, key, descriptor(member));
      return target;
    };
    // fetch reports whether known has a member. If not, target tells, and may have been filled meanwhile.
    const fetch = (key) => {
      if (known.has(key)) return true;
      if (isList ? !isIndex(key) : typeof key !== "string") return false;
      if (--fetchesLeft < 0) {
        fill();
        return false;
      }
      const offer = askGo("member", handle, key);
      if (offer) known.set(key, prepare(open(offer)));
      return offer !== null;
    };
    const isLength = (key) => isList && key === "length";
    const traps = {
      get: (_, key) => (isLength(key) ? length : fetch(key) ? known.get(key) : target[key]),
      has: (_, key) => fetch(key) || key in target,
      getOwnPropertyDescriptor(_, key) {
        if (isLength(key)) fill();
        return fetch(key) ? descriptor(known.get(key)) : Reflect.getOwnPropertyDescriptor(target, key);
      },
      set(_, key, member) {
        if (isLength(key) && member === length) return true; // push does this.
        const isPlain = isList ? isIndex(key) && key <= length : typeof key === "string" && key !== "__proto__";
        if (!isPlain) return Reflect.set(fill(), key, member);
        known.set(key, member);
        if (isList) length = Math.max(length, +key + 1);
        return true;
      },
    };
    for (const name of ["ownKeys", "defineProperty", "deleteProperty", "preventExtensions"]) {
      traps[name] = (_, ...args) => Reflect[name](fill(), ...args);
    }
    const view = new Proxy(target, traps);
    partial.set(view, { handle, known, fill });
    targets.set(view, target);
    return view;
  };

  // describe returns a value as Go's rebuild takes it: a view is only its handle and the members that it knows.
  const describe = (value) => {
    const state = partial.get(value);
    return state ? { handle: state.handle, members: [...state.known].map(([key, member]) => [key, describe(member)]) } : { value };
  };

  return {
    open,
    filled: (value) => partial.get(value)?.fill() ?? targets.get(value) ?? value,
    changes: (value) => pack(describe(value)),
  };
}

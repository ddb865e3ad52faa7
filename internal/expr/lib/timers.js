// setTimeout and its kin. Go does the waiting.
(core) => {
  const timers = new Map(); // by id
  let lastID = 0;
  const add = (repeats) => (f, delay, ...args) => {
    if (typeof f !== "function") throw new TypeError("a timer needs a function");
    const wait = delay >= 1 && delay < 2 ** 31 ? +delay : 1;
    timers.set(++lastID, { run: () => f(...args), due: Date.now() + wait, every: repeats && wait });
    return lastID;
  };
  const clear = (id) => void timers.delete(id);
  const setTimeout = add(false);

  core.timers = {
    clear: () => timers.clear(),
    // Runs the earliest timer if it is due. It returns how many milliseconds to wait
    // before asking again, or nothing if there is no timer.
    turn() {
      let id, timer;
      for (const entry of timers) if (!timer || entry[1].due < timer.due) [id, timer] = entry;
      if (!timer) return undefined;
      const wait = timer.due - Date.now();
      if (wait > 0) return wait;
      if (timer.every) timer.due = Date.now() + timer.every;
      else timers.delete(id);
      timer.run();
      return 0;
    },
  };
  return {
    setTimeout,
    setInterval: add(true),
    setImmediate: (f, ...args) => setTimeout(f, 0, ...args),
    clearTimeout: clear, clearInterval: clear, clearImmediate: clear,
  };
}

// setTimeout and the other timers. Go does the waiting.
(core) => {
  const live = new Set(); // The ids of the timers that can still run.
  let queue = []; // The timers in the order that they are due. Those before `next` are finished.
  let next = 0;
  let lastID = 0;

  const schedule = (timer) => {
    timer.due = Date.now() + timer.delay;
    let [low, high] = [next, queue.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (queue[middle].due <= timer.due) low = middle + 1;
      else high = middle;
    }
    queue.splice(low, 0, timer);
  };
  const add = (repeats) => (f, delay, ...args) => {
    if (typeof f !== "function") throw new TypeError("a timer needs a function");
    live.add(++lastID);
    schedule({ id: lastID, run: () => f(...args), delay: delay >= 1 && delay < 2 ** 31 ? Math.trunc(delay) : 1, repeats });
    return lastID;
  };
  const clear = (id) => void live.delete(id);
  const setTimeout = add(false);

  core.timers = {
    clear: () => live.clear(),
    // Runs the earliest timer if it is due. It returns how many milliseconds to wait
    // before asking again, or nothing if there is no timer.
    turn() {
      while (next < queue.length && !live.has(queue[next].id)) next++;
      if (next > queue.length / 2) [queue, next] = [queue.slice(next), 0];
      const timer = queue[next];
      if (!timer) return undefined;
      const wait = timer.due - Date.now();
      if (wait > 0) return wait;
      next++;
      if (timer.repeats) schedule(timer);
      else clear(timer.id);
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

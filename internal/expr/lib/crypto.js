// The part of Node's crypto module that makes hashes and random values.
({ askGo, refuse, load }) => {
  const { Buffer } = load("buffer");
  const hasher = (algorithm, ...key) => {
    const parts = [];
    return {
      update(data, encoding) { return parts.push(Buffer.from(data, encoding)), this; },
      digest(encoding) {
        const inputs = [Buffer.concat(parts), ...key].map((bytes) => Buffer.from(bytes).toString("base64"));
        const sum = Buffer.from(askGo("hash", String(algorithm).toLowerCase(), ...inputs), "hex");
        return encoding ? sum.toString(encoding) : sum;
      },
    };
  };
  const crypto = {
    createHash: (algorithm) => hasher(algorithm),
    createHmac: (algorithm, key) => hasher(algorithm, key),
    randomUUID: () => askGo("uuid"),
    randomBytes: (size) => Buffer.from(askGo("random", size), "base64"),
    timingSafeEqual(a, b) {
      if (a.length !== b.length) throw new RangeError("timingSafeEqual takes buffers of the same length");
      return a.reduce((difference, byte, i) => difference | (byte ^ b[i]), 0) === 0;
    },
  };
  return new Proxy(crypto, {
    get: (_, name) =>
      name in crypto || typeof name === "symbol" || name === "then"
        ? crypto[name]
        : refuse(`crypto.${name} is not available; there are ${Object.keys(crypto).join(", ")}`),
  });
}

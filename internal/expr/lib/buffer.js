// Node's Buffer, and the other globals that turn text into bytes and back.
({ askGo, refuse }) => {
  const plain = (bytes) => new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const codes = (text, Type = Uint8Array) => {
    const units = new Type(text.length);
    for (let i = 0; i < text.length; i++) units[i] = text.charCodeAt(i);
    return units;
  };
  const characters = (units) => {
    let text = "";
    for (let i = 0; i < units.length; i += 8192) text += String.fromCharCode.apply(null, units.subarray(i, i + 8192));
    return text;
  };
  // Like Node, this skips invalid characters and stops at the padding.
  const fromBase64 = (text) => {
    const digits = text.split("=", 1)[0].replaceAll("-", "+").replaceAll("_", "/").replace(/[^A-Za-z0-9+/]+/g, "");
    return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
  };
  const decode = (bytes, label) => askGo("decode", bytes.toBase64(), label);

  // Each encoding is a pair of functions: text to bytes, and bytes to text.
  const utf8 = [(text) => Uint8Array.fromBase64(askGo("encode", text.toWellFormed())), (bytes) => decode(bytes, "utf-8")];
  const utf16 = [(text) => plain(codes(text, Uint16Array)), (bytes) => characters(new Uint16Array(bytes.slice(0, bytes.length & ~1).buffer))];
  const latin1 = [codes, characters];
  const encodings = {
    __proto__: null, utf8, latin1, binary: latin1, utf16le: utf16, ucs2: utf16,
    ascii: [codes, (bytes) => characters(bytes.map((b) => b & 127))],
    hex: [(text) => Uint8Array.fromHex(text.slice(0, (text + ".").search(/[^\da-f]/i) & ~1)), (bytes) => bytes.toHex()],
    base64: [fromBase64, (bytes) => bytes.toBase64()],
    base64url: [fromBase64, (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true })],
  };
  const lookUp = (name) => encodings[String(name).toLowerCase().replace("-", "")];
  const codec = (name) => {
    const pair = lookUp(name || "utf8");
    if (!pair) throw new TypeError(`unknown encoding: ${name}`);
    return pair;
  };
  const bytesOf = (v, encoding) => (typeof v === "string" ? codec(encoding)[0](v) : typeof v === "number" ? Uint8Array.of(v) : v);

  class Buffer extends Uint8Array {
    static from(v, encodingOrOffset, length) {
      if (v instanceof ArrayBuffer) return new Buffer(v, encodingOrOffset, length);
      if (typeof v === "string") return new Buffer(bytesOf(v, encodingOrOffset));
      const list = v?.type === "Buffer" ? v.data : v;
      if (typeof list?.length !== "number") throw new TypeError("Buffer.from takes text, a list of bytes or a buffer");
      return new Buffer(list);
    }
    static alloc(size, filling = 0, encoding) { return new Buffer(size).fill(filling, encoding); }
    static allocUnsafe(size) { return new Buffer(size); }
    static isBuffer(v) { return v instanceof Buffer; }
    static isEncoding(name) { return lookUp(name) !== undefined; }
    static byteLength(v, encoding) { return bytesOf(v, encoding).byteLength; }
    static compare(a, b) {
      const at = a.findIndex((byte, i) => byte !== b[i]);
      return Math.sign(at < 0 || at >= b.length ? a.length - b.length : a[at] - b[at]);
    }
    static concat(parts, size = parts.reduce((n, part) => n + part.length, 0)) {
      const whole = new Buffer(size);
      parts.reduce((at, part) => at + Buffer.prototype.copy.call(part, whole, at), 0);
      return whole;
    }

    toString(encoding, start, end) { return codec(encoding)[1](plain(this).subarray(start, end)); }
    toJSON() { return { type: "Buffer", data: [...this] }; }
    slice(start, end) { return this.subarray(start, end); }
    compare(other) { return Buffer.compare(this, other); }
    equals(other) { return Buffer.compare(this, other) === 0; }
    copy(target, at = 0, start = 0, end = this.length) {
      const part = this.subarray(start, end).subarray(0, target.length - at);
      target.set(part, at);
      return part.length;
    }
    write(text, ...rest) {
      const encoding = typeof rest.at(-1) === "string" ? rest.pop() : "utf8";
      const [at = 0, most = Infinity] = rest;
      const bytes = Buffer.from(text, encoding);
      let end = Math.min(most, this.length - at);
      while (codec(encoding) === utf8 && bytes[end] >> 6 === 2) end--; // Never write part of a character.
      return bytes.copy(this, at, 0, end);
    }
    fill(filling, ...rest) {
      const bytes = bytesOf(filling, rest.find((v) => typeof v === "string"));
      const part = plain(this).subarray(...rest.filter((v) => typeof v === "number"));
      if (bytes.length < 2) part.fill(bytes[0]);
      else part.forEach((_, i) => (part[i] = bytes[i % bytes.length]));
      return this;
    }
    includes(...args) { return this.indexOf(...args) >= 0; }
  }
  for (const name of ["indexOf", "lastIndexOf"]) {
    Buffer.prototype[name] = function (v, from, encoding) {
      if (typeof from === "string") [from, encoding] = [undefined, from];
      if (typeof v === "number") return plain(this)[name](v & 255, from ?? (name === "indexOf" ? 0 : -1));
      return characters(this)[name](characters(bytesOf(v, encoding)), from < 0 ? this.length + from : from);
    };
  }
  const numbers = { Float: "Float32", Double: "Float64", BigInt64: "BigInt64", BigUInt64: "BigUint64" };
  for (const bits of [8, 16, 32]) Object.assign(numbers, { ["Int" + bits]: "Int" + bits, ["UInt" + bits]: "Uint" + bits });
  for (const [name, type] of Object.entries(numbers)) {
    const size = type.match(/\d+/) / 8;
    const view = (b) => new DataView(b.buffer, b.byteOffset, b.length);
    for (const order of size === 1 ? [""] : ["BE", "LE"]) {
      for (const spelling of [name, name.replace("UInt", "Uint")]) {
        Buffer.prototype["read" + spelling + order] = function (at = 0) { return view(this)["get" + type](at, order === "LE"); };
        Buffer.prototype["write" + spelling + order] = function (n, at = 0) { return view(this)["set" + type](at, n, order === "LE"), at + size; };
      }
    }
  }

  class TextEncoder {
    encoding = "utf-8";
    encode(text = "") { return utf8[0](String(text)); }
  }

  class TextDecoder {
    #held = new Uint8Array(); // The first bytes of a character that is split between two chunks.
    #started = false;
    constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
      Object.assign(this, { encoding: askGo("charset", String(label)), fatal, ignoreBOM });
      if (!this.encoding) throw new RangeError(`unknown encoding: ${label}`);
    }
    decode(input = new Uint8Array(), { stream = false } = {}) {
      const isUTF8 = this.encoding === "utf-8";
      if (!isUTF8 && (stream || this.fatal)) refuse("TextDecoder supports stream and fatal only for UTF-8");
      const bytes = plain(Buffer.concat([this.#held, input instanceof ArrayBuffer ? new Uint8Array(input) : plain(input)]));
      const lead = bytes.findLastIndex((b) => b >> 6 !== 2);
      const unfinished = stream && lead >= 0 && Math.clz32(~bytes[lead] << 24) > bytes.length - lead;
      const whole = unfinished ? bytes.subarray(0, lead) : bytes;
      const text = decode(whole, this.encoding);
      const keepsMark = this.ignoreBOM || this.#started;
      [this.#held, this.#started] = [bytes.slice(whole.length), stream && (this.#started || text !== "")];
      if (this.fatal && utf8[0](text).toBase64() !== whole.toBase64()) throw new TypeError("the bytes are not UTF-8");
      return keepsMark ? text : text.replace(/^\ufeff/, "");
    }
  }

  return {
    Buffer, TextEncoder, TextDecoder,
    atob: (text) => characters(Uint8Array.fromBase64(String(text))),
    btoa(text) {
      if (/[^\0-\xff]/.test(text)) throw new RangeError("btoa takes only Latin-1; use Buffer.from(text).toString('base64')");
      return codes(String(text)).toBase64();
    },
  };
}

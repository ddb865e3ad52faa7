// Binary data. A file's `data` property fetches its base64 on demand, and is not enumerable. So a file
// that is copied or returned is passed on by its id, unless the script gave it new data.
({ askGo, refuse, load, itemAt }) => {
  const content = {
    get() { return askGo("content", this.id); },
    set(value) { Object.defineProperty(this, "data", { value, enumerable: true, writable: true, configurable: true }); },
    configurable: true,
  };
  const withContent = (file) => Object.defineProperty(file, "data", content);
  const buffer = (...from) => load("buffer").Buffer.from(...from);
  const store = (data, file) => withContent(askGo("store", buffer(data).toString("base64"), JSON.stringify(file)));
  const find = (index, field) =>
    (typeof field === "object" ? field : itemAt(index).binary?.[field]) ?? refuse(`item ${index} has no binary field "${field}"`);

  const helpers = {
    assertBinaryData: async (index, field) => find(index, field),
    async getBinaryDataBuffer(index, field) {
      const file = find(index, field);
      return buffer(file.data ?? askGo("content", file.id), "base64");
    },
    async prepareBinaryData(data, path = "", mimeType) {
      const slash = path.lastIndexOf("/");
      return store(data, { mimeType, fileName: path.slice(slash + 1), directory: path.slice(0, Math.max(slash, 0)) });
    },
    setBinaryDataBuffer: async (file, data) => store(data, { ...file, data: undefined }),
    binaryToString: async (data, encoding) => buffer(data).toString(encoding),
  };
  for (const name of ["httpRequest", "httpRequestWithAuthentication", "request"]) {
    helpers[name] = () => refuse(`helpers.${name}() is not available, since code has no network; use an httpRequest node`);
  }
  return {
    helpers,
    attach(item) {
      Object.values(item.binary).forEach(withContent);
      return item;
    },
  };
}

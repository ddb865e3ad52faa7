// The globals and the calling convention of n8n's older Function and Function Item nodes.
({ define, load, itemAt, allItems }) => {
  const variables = load("variables");
  Object.assign(globalThis, {
    getWorkflowStaticData: variables.$getWorkflowStaticData,
    getNodeParameter: (name, _index, fallback) => variables.$parameter[name] ?? fallback,
  });
  return async (index, body) => {
    if (index < 0) {
      allItems().forEach((item, i) => (item.index = i));
      globalThis.getBinaryDataAsync = async (item) => item.binary;
      globalThis.setBinaryDataAsync = async (item, binary) => void (item.binary = binary);
      return body();
    }
    const item = itemAt(index);
    define("item", () => item.json);
    globalThis.getBinaryData = () => item.binary;
    globalThis.getBinaryDataAsync = async () => item.binary;
    globalThis.setBinaryData = globalThis.setBinaryDataAsync = async (binary) => void (item.binary = binary);
    const json = await body();
    return json == null ? undefined : { json, binary: item.binary };
  };
}

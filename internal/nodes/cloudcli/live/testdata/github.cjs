// Loaded into the server, to send its calls of GitHub's API to a stand-in.
const { fetch } = globalThis;
globalThis.fetch = (url, ...rest) => fetch(String(url).replace("https://api.github.com", process.env.GITHUB_STAND_IN), ...rest);

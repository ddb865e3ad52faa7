// The server of a plugin. It echoes each request, and refuses one route.
const server = require("http").createServer((req, res) => {
  let body = "";
  req.on("data", (chunk) => (body += chunk));
  req.on("end", () => {
    res.writeHead(req.url.startsWith("/refuse") ? 401 : 200, { "content-type": "application/json" });
    res.end(JSON.stringify({ method: req.method, url: req.url, received: body, calls: ++calls, error: "only a field" }));
  });
});
let calls = 0;
server.listen(0, "127.0.0.1", () => console.log(JSON.stringify({ ready: true, port: server.address().port })));

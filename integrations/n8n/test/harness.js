// Stands in for n8n's engine, around n8n's own parameter handling and expressions. nightherd is the
// real one. `make test-n8n` runs the package in the real n8n.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const os = require('node:os');
const path = require('node:path');
const { createInterface } = require('node:readline');
const { Readable } = require('node:stream');
const { buffer } = require('node:stream/consumers');
const { setTimeout } = require('node:timers/promises');

const { Workflow } = require('n8n-workflow');

const manifest = require('../package.json');

const binary = path.join(__dirname, '../../../bin/nightherd');
const home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'n8n-nodes-nightherd-')));
process.on('exit', () => fs.rmSync(home, { recursive: true, force: true }));
for (const name of Object.keys(process.env).filter((name) => !name.startsWith('NODE_TEST'))) {
	delete process.env[name];
}
// No test here gets as far as starting an agent. If one did, it must not find the developer's own.
const pinned = path.join(__dirname, '../../../tools/agents/node_modules/.bin');
Object.assign(process.env, { HOME: home, PATH: `${pinned}:/usr/local/bin:/usr/bin:/bin`, NIGHTHERD_BINARY: binary });

function load(file) {
	return new (require(path.join('..', file))[path.basename(file).split('.')[0]])();
}

const types = Object.fromEntries(manifest.n8n.nodes.map(load).map((type) => [type.description.name, type]));

function request({ url, method, headers, body, abortSignal }, token) {
	return new Promise((resolve, reject) => {
		const options = { method, headers: { ...headers, Authorization: `Bearer ${token}` }, signal: abortSignal };
		body.pipe(http.request(url, options, (response) => resolve({ statusCode: response.statusCode, body: response })).on('error', reject));
	});
}

/** Runs a node, and returns its items and hints. Files whose id is in `stored` are read from there. */
async function execute(type, parameters, { items = [{ json: {} }], credentials = {}, stored = {}, signal = new AbortController().signal, onError } = {}) {
	const node = {
		name: 'Node',
		type: `${manifest.name}.${type}`,
		typeVersion: 1,
		parameters,
		onError,
		credentials: Object.fromEntries(Object.keys(credentials).map((name) => [name, { id: '1', name }])),
	};
	const nodeTypes = { getByNameAndVersion: () => types[type] };
	const workflow = new Workflow({ name: 'Test', nodes: [node], connections: {}, nodeTypes });
	const hints = [];
	const [output] = await types[type].execute.call({
		getNode: () => node,
		getWorkflow: () => workflow,
		getInputData: () => items,
		getCredentials: async (name) => credentials[name],
		getExecutionCancelSignal: () => signal,
		continueOnFail: () => onError !== undefined,
		evaluateExpression: (text, index) => workflow.expression.resolveSimpleParameterValue(`=${text}`, {}, null, 0, index, node.name, items, 'manual', {}),
		addExecutionHints: (hint) => hints.push(hint.message),
		logger: { warn() {} },
		helpers: {
			getBinaryStream: async (id) => Readable.from([stored[id]]),
			prepareBinaryData: async (content, _, mimeType) => ({ data: (await buffer(content)).toString('base64'), mimeType }),
			httpRequestWithAuthentication: (name, options) => request(options, credentials[name].token),
		},
	});
	return { items: output, json: output.map((item) => item.json), hints };
}

/** Starts a nightherd server that ends with the test, and returns its credential and process. */
async function serve(t) {
	const server = spawn(binary, ['serve', '--listen', '127.0.0.1:0', '--max-body-mb', '1'], { stdio: ['ignore', 'ignore', 'pipe'] });
	const exited = once(server, 'exit');
	t.after(() => (server.kill('SIGKILL'), exited));
	const lines = createInterface(server.stderr);
	const url = await new Promise((resolve, reject) => {
		lines.on('line', (line) => line.includes('"listening"') && resolve(JSON.parse(line).url));
		lines.on('close', () => reject(new Error('the server has ended')));
	});
	return { server, nightherdApi: { url: url + '/', token: fs.readFileSync(path.join(home, '.local/state/nightherd/token'), 'utf8').trim() } };
}

function running(marker) {
	return fs.readdirSync('/proc').some((pid) => {
		try {
			return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(marker);
		} catch {
			return false;
		}
	});
}

async function until(condition) {
	for (const deadline = Date.now() + 60_000; !condition(); await setTimeout(10)) {
		if (Date.now() > deadline) {
			throw new Error(`gave up waiting for ${condition}`);
		}
	}
}

module.exports = { execute, home, load, manifest, running, serve, types, until };

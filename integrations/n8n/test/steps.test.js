const assert = require('node:assert/strict');
const { randomBytes, randomInt } = require('node:crypto');
const { once } = require('node:events');
const http = require('node:http');
const { buffer } = require('node:stream/consumers');
const { describe, test } = require('node:test');

const { execute, running, serve, until } = require('./harness');

const timeout = 600_000;
const itemsOf = (...values) => values.map((v) => ({ json: { v } }));

/** As much of CloudCLI as a login, an upload and a download need. It counts the logins. */
async function cloudCli(t, content) {
	const seen = { logins: 0 };
	const server = http.createServer(async (request, response) => {
		const body = await buffer(request);
		const route = new URL(request.url, 'http://localhost').pathname;
		if (route.endsWith('/files/content')) {
			return response.setHeader('Content-Type', 'image/png').end(content);
		}
		seen.logins += route === '/api/auth/login';
		seen.upload = route === '/api/assets/files' ? body : seen.upload;
		const reply = { status: 'ok', version: '1.37.3', token: 'a-session-token', attachments: [{ path: '/assets/a' }] };
		response.setHeader('Content-Type', 'application/json').end(JSON.stringify(reply));
	});
	await once(server.listen(0, '127.0.0.1'), 'listening');
	t.after(() => server.close());
	return { seen, cloudCliApi: { baseUrl: `http://127.0.0.1:${server.address().port}`, username: 'me', password: 'a-password' } };
}

for (const runWith of ['local', 'server']) {
	describe(`run with ${runWith}`, { timeout }, () => {
		async function start(t) {
			const own = runWith === 'server' ? { nightherdApi: (await serve(t)).nightherdApi } : {};
			return (type, parameters, { credentials, ...more } = {}) => execute(type, { runWith, ...parameters }, { credentials: { ...own, ...credentials }, ...more });
		}

		test('a command runs in a sandbox for each item, with the fields of the form', async (t) => {
			const run = await start(t);
			const options = { env: { values: [{ name: 'A', value: '={{ $json.v * 2 }}' }, { name: 'B' }] } };
			const { items, json } = await run('cliExecute', { command: 'sh', args: ['-c', 'echo "$0 $A [$B]"', '=n{{ $json.v }}'], isolationLevel: 'strict', options }, { items: itemsOf(1, 2) });
			assert.deepEqual(json.map((j) => [j.stdout, j.sandbox.level]), [['n1 2 []\n', 'strict'], ['n2 4 []\n', 'strict']]);
			assert.deepEqual(items.map((item) => item.pairedItem), [{ item: 0 }, { item: 1 }]);
		});

		test('what n8n has evaluated is never evaluated again, by nightherd or by a shell', async (t) => {
			const run = await start(t);
			const texts = ['={{ 1 + 1 }}', '{{ $json.v }}', '$(echo no); echo no', `"'\\`, 'a\u2028b\nc', 'é'.repeat(50_000)];
			const { json } = await run('cliExecute', { command: '=printf %s {{ $json.v }}', shell: true }, { items: itemsOf(...texts) });
			assert.deepEqual(json.map((j) => j.stdout), texts);

			const cut = await run('cliExecute', { command: 'printf', args: ['%s', '=C:\\{{ $json.v.slice(0, 2) }} {{'] }, { items: itemsOf('a😀') });
			assert.equal(cut.json[0].stdout, 'C:\\a\ufffd {{');

			const fixed = await run('cliExecute', { command: 'printf', args: ['%s', '<b>{{ $json.v }}'] }, { items: itemsOf(1) });
			assert.equal(fixed.json[0].stdout, '<b>{{ $json.v }}');
			assert.match(fixed.hints[0], /these braces stay text/);
		});

		test('one item made from all has all as its origin', async (t) => {
			const run = await start(t);
			const { items } = await run('cliExecute', { command: 'cat', outputFormat: 'json', options: { inputFromPrevious: true } }, { items: itemsOf(1, 2) });
			assert.deepEqual(items.map((item) => [item.json.stdout, item.pairedItem]), [[itemsOf(1, 2), [{ item: 0 }, { item: 1 }]]]);
		});

		test('a failure stops the node, or becomes the item of its input', async (t) => {
			const run = await start(t);
			const parameters = { command: 'echo', args: ["={{ $json.v === 3 ? $('Missing').item : $json.v }}"] };
			await assert.rejects(run('cliExecute', parameters, { items: itemsOf(1, undefined) }), { message: 'item 1: parameters.args[0]: the expression gave no value' });
			await assert.rejects(run('cliExecute', parameters, { items: itemsOf(1, 3) }), /Referenced node doesn't exist/);

			const { items, json } = await run('cliExecute', parameters, { items: itemsOf(undefined, 2, 3), onError: 'continueRegularOutput' });
			assert.deepEqual(json.map((j) => j.stdout ?? j.error), ['parameters.args[0]: the expression gave no value', '2\n', "parameters.args[0]: Referenced node doesn't exist"]);
			assert.deepEqual(items.map((item) => item.pairedItem.item), [0, 1, 2]);

			const whole = await run('cliExecute', { command: 'true', timeout: -1 }, { items: itemsOf(1, 2), onError: 'continueErrorOutput' });
			assert.deepEqual(whole.json.map((j) => Object.keys(j)), [['error'], ['error']]);
			assert.match(whole.json[1].error, /^parameters.timeout: expected a number from/);
		});

		test('cancelling ends the command', async (t) => {
			const run = await start(t);
			const [marker, execution] = [`1000.${randomInt(1e9)}`, new AbortController()];
			const result = assert.rejects(run('cliExecute', { command: 'sleep', args: [marker], timeout: 1000 }, { signal: execution.signal, onError: 'continueRegularOutput' }));
			await until(() => running(marker));
			execution.abort();
			await result;
			assert.ok(runWith === 'server' || !running(marker));
			await until(() => !running(marker));
		});

		test('files cross in both directions, on one login for each execution', async (t) => {
			const run = await start(t);
			const content = randomBytes(3 << 20);
			const { seen, cloudCliApi } = await cloudCli(t, content);
			const execution = { credentials: { cloudCliApi }, signal: new AbortController().signal };

			const { items } = await run('cloudCli', { resource: 'file', operation: 'download', projectId: 'p', path: 'a/b.png' }, execution);
			const { data, ...file } = items[0].binary.data;
			assert.ok(Buffer.from(data, 'base64').equals(content));
			assert.deepEqual([file.fileName, file.mimeType], ['b.png', 'image/png']);
			assert.doesNotMatch(JSON.stringify(items[0].json), /a-session-token/);

			for (const kept of [{ data }, { id: 'on-disk', data: 'filesystem' }]) {
				seen.upload = undefined;
				await run('cloudCli', { resource: 'attachment', operation: 'upload' }, { ...execution, items: [{ json: {}, binary: { data: { ...file, ...kept } } }], stored: { 'on-disk': content } });
				assert.ok(seen.upload.includes(content) && seen.upload.includes('b.png'));
			}
			assert.equal(seen.logins, 1);

			await run('cloudCli', { resource: 'file', operation: 'download', projectId: 'p', path: 'b.png' }, { credentials: { cloudCliApi } });
			assert.equal(seen.logins, 2);
		});
	});
}

test("an agent needs its folder, and the key that its form asks for", async () => {
	await assert.rejects(execute('claudeCode', { prompt: 'Go.', apiKey: 'none' }), { message: 'parameters.working_directory: it is required' });
	await assert.rejects(execute('claudeCode', { prompt: 'Go.', working_directory: '/srv' }), /no credential of type anthropicApi is chosen/);
});

test('a missing binary is named, with the remedies', async (t) => {
	const binary = process.env.NIGHTHERD_BINARY;
	t.after(() => (process.env.NIGHTHERD_BINARY = binary));
	process.env.NIGHTHERD_BINARY = '/nowhere/nightherd';
	await assert.rejects(execute('cliExecute', { command: 'true' }), { message: 'n8n could not start /nowhere/nightherd', description: /Run With/ });
});

test("a server's refusal is passed on, and its death is no success", { timeout }, async (t) => {
	const { server, nightherdApi } = await serve(t);
	const marker = `1000.${randomInt(1e9)}`;
	const parameters = { runWith: 'server', command: 'sleep', args: [marker] };
	await assert.rejects(execute('cliExecute', parameters, { credentials: { nightherdApi: { ...nightherdApi, token: 'wrong' } } }), /answered 401/);

	const result = assert.rejects(execute('cliExecute', parameters, { credentials: { nightherdApi } }), /what the step has done is not known/);
	await until(() => running(marker));
	server.kill('SIGKILL');
	await result;
});

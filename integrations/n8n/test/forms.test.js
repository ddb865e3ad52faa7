const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');

const { NodeHelpers } = require('n8n-workflow');

const { forms } = require('../dist/nodes/Nightherd/forms');
const { decode, encode } = require('../dist/nodes/Nightherd/protocol');
const { home, load, manifest, types } = require('./harness');

test('the package lists a node for each form, and the credentials that n8n lacks', () => {
	assert.deepEqual(Object.keys(types).sort(), Object.keys(forms.nodes).sort());
	const own = manifest.n8n.credentials.map((file) => load(file).name);
	const named = new Set(Object.values(types).flatMap((type) => type.description.credentials.map((c) => c.name)));
	assert.deepEqual([...named].filter((name) => !own.includes(name)).sort(), ['anthropicApi', 'googlePalmApi', 'openAiApi']);
});

/** What a user might put in a field. An expression fits anywhere. */
function filled(property) {
	const all = (properties) => Object.fromEntries(properties.map((p) => [p.name, filled(p)]));
	if (property.noDataExpression) {
		return property.default === '' ? 'name' : property.default;
	}
	switch (property.type) {
		case 'credentials':
			return '';
		case 'collection':
			return all(property.options);
		case 'fixedCollection':
			return { values: [all(property.options[0].values)] };
		default:
			return property.typeOptions?.multipleValues ? ['={{ $json.v }}'] : '={{ $json.v }}';
	}
}

test('nightherd accepts every form as n8n saves it and as n8n runs it, with all fields or only the required', () => {
	const nodes = [];
	for (const { description } of Object.values(types)) {
		const credentials = Object.fromEntries(description.credentials.map(({ name }) => [name, { id: '1', name }]));
		const operations = description.properties
			.filter((p) => p.name === 'operation')
			.flatMap((p) => p.options.map((o) => ({ resource: p.displayOptions.show.resource[0], operation: o.value })));
		for (const chosen of operations.length > 0 ? operations : [{}]) {
			const shown = description.properties.filter((p) => NodeHelpers.displayParameter(chosen, p, { typeVersion: 1 }, description));
			for (const fields of [shown, shown.filter((p) => p.required)]) {
				const given = { ...Object.fromEntries(fields.map((p) => [p.name, filled(p)])), ...chosen, runWith: 'server' };
				for (const withDefaults of [false, true]) {
					const parameters = NodeHelpers.getNodeParameters(description.properties, given, withDefaults, false, { typeVersion: 1 }, description);
					const name = `${description.name} ${chosen.resource} ${chosen.operation} ${nodes.length}`;
					nodes.push({ name, type: `${manifest.name}.${description.name}`, typeVersion: 1, parameters, credentials });
				}
			}
		}
	}
	assert.ok(nodes.length > 500);
	const file = path.join(home, 'forms.json');
	fs.writeFileSync(file, JSON.stringify({ nodes, connections: { [nodes[0].name]: { main: [[]] } } }));
	const { stderr } = spawnSync(process.env.NIGHTHERD_BINARY, ['validate', file], { encoding: 'utf8' });
	// These are about how values go together, and the nodes are not connected.
	const expected = /needs networkAccess|could start the workflow|either .* or|warning:/;
	assert.match(stderr, expected);
	assert.deepEqual(stderr.split('\n').filter((line) => line !== '' && !expected.test(line)), []);
});

test('the value that a required field starts with counts as none, since an export leaves it out', () => {
	const required = Object.values(types).flatMap((type) => type.description.properties.filter((p) => p.required));
	assert.deepEqual([...new Set(required.map((p) => JSON.stringify(p.default)))].sort(), ['""', '[]', '{}']);
});

test('lines come through whole, wherever the chunks end', async () => {
	let seed = 1;
	const random = (n) => (seed = (seed * 48271) % 2147483647) % n;
	const alphabet = [...'a\n\r"\\\u2028é😀'];
	for (let round = 0; round < 200; round++) {
		const sent = Array.from({ length: random(5) }, () => ({ warning: Array.from({ length: random(20) }, () => alphabet[random(alphabet.length)]).join('') }));
		let text = '';
		for await (const line of encode(sent)) {
			text += line + '\n'.repeat(random(3));
		}
		const [bytes, chunks, received] = [Buffer.from(text), [], []];
		for (let at = 0; at < bytes.length; ) {
			chunks.push(bytes.subarray(at, (at += 1 + random(30))));
		}
		for await (const line of decode(chunks)) {
			received.push(line);
		}
		assert.deepEqual(received, sent);
	}
});

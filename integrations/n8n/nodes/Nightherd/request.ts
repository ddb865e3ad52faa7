import { NodeHelpers } from 'n8n-workflow';
import type { IBinaryData, IExecuteFunctions, INodeParameters } from 'n8n-workflow';

import { evaluate, expressionsIn } from './expressions';
import { formOf } from './forms';
import type { RequestLine } from './protocol';

/** How much of a file goes in one line. */
const dataBytes = 48 * 1024;

/**
 * Returns the lines that ask for the node's step. All but the files are worked out first, so a
 * mistake in the last item costs nothing.
 */
export async function prepareRequest(context: IExecuteFunctions, logins: Record<string, string>): Promise<AsyncIterable<RequestLine>> {
	const { name, type, typeVersion, parameters } = context.getNode();
	const form = formOf(type);
	const { names, credentials } = await readCredentials(context);
	const node = {
		name,
		type: form.description.name,
		typeVersion,
		parameters,
		credentials: names,
		onError: context.continueOnFail() ? 'continueRegularOutput' : 'stopWorkflow',
	};

	const given = { ...parameters, ...(parameters.options as INodeParameters | undefined) };
	const readsInput = form.input.some((parameter) => given[parameter]);
	const written = [...new Set(expressionsIn(parameters))];
	const items = context.getInputData().map((item, index) => ({
		json: readsInput ? item.json : {},
		files: readsInput ? Object.entries(item.binary ?? {}) : [],
		expressions: Object.fromEntries(written.map((expression) => [expression, evaluate(context, expression, index)])),
	}));

	return (async function* (): AsyncGenerator<RequestLine> {
		yield { step: { workflow: context.getWorkflow().name ?? '', node, credentials, logins } };
		for (const { files, ...item } of items) {
			yield { item };
			for (const [field, file] of files) {
				yield* fileLines(context, field, file);
			}
		}
		yield { end: {} };
	})();
}

/** Returns the credentials that the form shows and that are chosen, but for that of the server. */
async function readCredentials(context: IExecuteFunctions): Promise<{ names: Record<string, string>; credentials: Record<string, object> }> {
	const node = context.getNode();
	const names: Record<string, string> = {};
	const credentials: Record<string, object> = {};
	for (const offered of formOf(node.type).description.credentials ?? []) {
		const chosen = node.credentials?.[offered.name];
		if (offered.name !== 'nightherdApi' && (chosen ?? offered.required) && NodeHelpers.displayParameter(node.parameters, offered, node, null)) {
			credentials[offered.name] = await context.getCredentials(offered.name);
			names[offered.name] = chosen?.name ?? offered.name;
		}
	}
	return { names, credentials };
}

async function* fileLines(context: IExecuteFunctions, field: string, file: IBinaryData): AsyncGenerator<RequestLine> {
	const { mimeType, fileName, fileExtension, directory } = file;
	yield { file: { field, mimeType, fileName, fileExtension, directory } };
	const content = file.id ? ((await context.helpers.getBinaryStream(file.id)) as AsyncIterable<Buffer>) : [Buffer.from(file.data, 'base64')];
	for await (const chunk of content) {
		for (let at = 0; at < chunk.length; at += dataBytes) {
			yield { data: chunk.toString('base64', at, at + dataBytes) };
		}
	}
}

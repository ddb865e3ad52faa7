import { Readable } from 'node:stream';

import { NodeOperationError } from 'n8n-workflow';
import type { IBinaryData, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { decode } from './protocol';
import type { AnswerLine, End, FileHeader } from './protocol';

/** The lines of an answer, and the one that is next. */
class Cursor {
	line?: AnswerLine;

	constructor(readonly lines: AsyncGenerator<AnswerLine, undefined>) {}

	async advance(): Promise<AnswerLine | undefined> {
		this.line = (await this.lines.next()).value;
		return this.line;
	}

	/** Yields the content of the file that it has come to. */
	async *content(): AsyncGenerator<Buffer> {
		for (let line = await this.advance(); line?.data !== undefined; line = await this.advance()) {
			yield Buffer.from(line.data, 'base64');
		}
	}
}

/** Reads an answer to its last byte. Only one that has its end says how the step went. */
export async function readAnswer(context: IExecuteFunctions, answer: AsyncIterable<Buffer>): Promise<{ items: INodeExecutionData[]; end: End }> {
	const cursor = new Cursor(decode(answer));
	const items: INodeExecutionData[] = [];
	let end: End | undefined;
	try {
		await cursor.advance();
		while (cursor.line) {
			const { warning, item, file } = cursor.line;
			const last = items.at(-1);
			if (file && last) {
				last.binary = { ...last.binary, [file.field]: await storeFile(context, file, cursor.content()) };
				continue;
			}
			if (warning) {
				warn(context, warning);
			}
			if (item) {
				items.push(toItem(context, item));
			}
			end ??= cursor.line.end;
			await cursor.advance();
		}
	} finally {
		await cursor.lines.return(undefined);
	}
	if (!end) {
		throw new NodeOperationError(context.getNode(), 'The answer from nightherd broke off, so what the step has done is not known');
	}
	return { items, end };
}

function warn(context: IExecuteFunctions, warning: string): void {
	context.logger.warn('nightherd has a warning', { node: context.getNode().name, warning });
	// n8n shows a hint as HTML.
	const message = warning.replace(/[&<>]/g, (c) => `&#${String(c.charCodeAt(0))};`);
	context.addExecutionHints({ message, type: 'warning', location: 'outputPane' });
}

function toItem(context: IExecuteFunctions, { json, from = [], failed }: NonNullable<AnswerLine['item']>): INodeExecutionData {
	const origins = from.map((item) => ({ item }));
	const pairedItem = origins.length === 1 ? origins[0] : origins;
	const { error, ...details } = json;
	if (failed && context.getNode().onError === 'continueErrorOutput' && Object.keys(details).length > 0) {
		// n8n knows an error by its having no other fields than these.
		return { json: { error, details }, pairedItem };
	}
	return { json, pairedItem };
}

async function storeFile(context: IExecuteFunctions, file: FileHeader, content: AsyncIterable<Buffer>): Promise<IBinaryData> {
	const { fileName, fileExtension, directory, mimeType } = file;
	const stored = await context.helpers.prepareBinaryData(Readable.from(content, { objectMode: false }), undefined, mimeType);
	return { ...stored, fileName, fileExtension, directory };
}

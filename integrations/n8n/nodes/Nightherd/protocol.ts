// Requests and answers are lines of JSON, as nightherd's docs/n8n-package.md describes them.
import type { IDataObject } from 'n8n-workflow';

/** A piece of an expression's text, or what the code between two braces gave or threw. */
export type Part = { text: string } | { value: unknown } | { error: string };

export interface FileHeader {
	field: string;
	mimeType?: string;
	fileName?: string;
	fileExtension?: string;
	directory?: string;
}

export interface End {
	execution?: string;
	status: string;
	error?: string;
	logins?: Record<string, string>;
}

export type RequestLine =
	| { step: { workflow: string; node: object; credentials: Record<string, object>; logins: Record<string, string> } }
	| { item: { json: IDataObject; expressions: Record<string, Part[]> } }
	| { file: FileHeader }
	| { data: string }
	| { end: object };

export interface AnswerLine {
	warning?: string;
	item?: { json: IDataObject; from?: number[]; failed?: boolean };
	file?: FileHeader;
	data?: string;
	end?: End;
}

export async function* encode(lines: AsyncIterable<RequestLine>): AsyncGenerator<string> {
	for await (const line of lines) {
		// Half of an emoji, which slice() can leave, has no UTF-8.
		yield JSON.stringify(line, (_, v: unknown) => (typeof v === 'string' ? v.toWellFormed() : v)) + '\n';
	}
}

/** Node's readline would also break a line at U+2028, which JSON may hold. */
export async function* decode(chunks: AsyncIterable<Buffer>): AsyncGenerator<AnswerLine, undefined> {
	let pending: Buffer[] = [];
	for await (let chunk of chunks) {
		for (let end = chunk.indexOf('\n'); end >= 0; end = chunk.indexOf('\n')) {
			const line = Buffer.concat([...pending, chunk.subarray(0, end)]).toString();
			pending = [];
			chunk = chunk.subarray(end + 1);
			if (line !== '') {
				yield JSON.parse(line) as AnswerLine;
			}
		}
		pending.push(chunk);
	}
}

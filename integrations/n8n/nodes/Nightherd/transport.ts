import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';

import { NodeOperationError, jsonParse } from 'n8n-workflow';
import type { IExecuteFunctions } from 'n8n-workflow';

import { encode } from './protocol';
import type { RequestLine } from './protocol';

/** Yields the answer of `nightherd step`, and ends once that process has. SIGTERM cancels the step. */
export async function* throughBinary(context: IExecuteFunctions, request: AsyncIterable<RequestLine>, signal: AbortSignal): AsyncGenerator<Buffer> {
	const binary = process.env.NIGHTHERD_BINARY ?? 'nightherd';
	const child = spawn(binary, ['step']);
	try {
		await once(child, 'spawn');
	} catch (error) {
		throw new NodeOperationError(context.getNode(), `n8n could not start ${binary}`, {
			description: `Put nightherd on n8n's PATH, name it in NIGHTHERD_BINARY, or set Run With to Server. (${(error as Error).message})`,
		});
	}
	const cancel = (): boolean => child.kill('SIGTERM');
	signal.addEventListener('abort', cancel);
	const ended = Promise.all([
		text(child.stderr),
		pipeline(encode(request), child.stdin, { signal }).catch((error: unknown) => error as Error),
		once(child, 'close'),
	]);
	try {
		yield* child.stdout as AsyncIterable<Buffer>;
	} finally {
		// If the answer was left unread, its pipe is closed by now, which cancels the step too.
		await ended;
		signal.removeEventListener('abort', cancel);
	}
	const [complaint, unsent] = await ended;
	if (child.exitCode !== 0) {
		const reason = complaint.trim() || `nightherd was ended by ${child.signalCode ?? 'an error'}, so what the step has done is not known`;
		throw new NodeOperationError(context.getNode(), reason, { description: unsent?.message });
	}
}

/** Yields a server's answer. Closing the connection cancels the step. */
export async function* throughServer(context: IExecuteFunctions, request: AsyncIterable<RequestLine>, signal: AbortSignal): AsyncGenerator<Buffer> {
	const { url } = await context.getCredentials<{ url: string }>('nightherdApi');
	const { statusCode, body } = (await context.helpers.httpRequestWithAuthentication.call(context, 'nightherdApi', {
		method: 'POST',
		url: url.trim().replace(/\/+$/, '') + '/api/v1/steps',
		headers: { 'Content-Type': 'application/x-ndjson' },
		body: Readable.from(encode(request), { objectMode: false }),
		encoding: 'stream',
		returnFullResponse: true,
		ignoreHttpStatusErrors: true,
		// The body holds credentials, and is for no other address.
		disableFollowRedirect: true,
		abortSignal: signal,
	})) as { statusCode: number; body: Readable };
	if (statusCode !== 200) {
		const { detail } = jsonParse<{ detail?: string }>(await text(body), { fallbackValue: {} });
		throw new NodeOperationError(context.getNode(), `The nightherd server answered ${String(statusCode)}: ${detail ?? 'is that its URL?'}`);
	}
	try {
		yield* body as AsyncIterable<Buffer>;
	} catch {
		// The answer has no end, which its reader reports.
	}
}

import { NodeConnectionTypes, NodeOperationError } from 'n8n-workflow';
import type { IExecuteFunctions, INodeExecutionData, INodeType, INodeTypeDescription } from 'n8n-workflow';

import { readAnswer } from './answer';
import { formOf } from './forms';
import { prepareRequest } from './request';
import { throughBinary, throughServer } from './transport';

/**
 * The logins of each execution, by its cancel signal. That is the one object which all its nodes
 * are given and no others, so the logins are gone when the execution is.
 */
const loginsOf = new WeakMap<AbortSignal, Record<string, string>>();

/** What every node of the package is: a form, whose work nightherd does. */
export abstract class NightherdNode implements INodeType {
	description: INodeTypeDescription;

	constructor(name: string) {
		this.description = {
			...formOf(name).description,
			icon: 'file:nightherd.svg',
			group: ['transform'],
			inputs: [NodeConnectionTypes.Main],
			outputs: [NodeConnectionTypes.Main],
		};
	}

	async execute(this: IExecuteFunctions): Promise<INodeExecutionData[][]> {
		const signal = this.getExecutionCancelSignal() ?? new AbortController().signal;
		try {
			return [await run(this, signal)];
		} catch (error) {
			const failure = error instanceof NodeOperationError ? error : new NodeOperationError(this.getNode(), error as Error);
			if (!this.continueOnFail() || signal.aborted) {
				throw failure;
			}
			// n8n would pass the input on, which looks like success.
			return [this.getInputData().map((_, item) => ({ json: { error: failure.message }, pairedItem: { item } }))];
		}
	}
}

async function run(context: IExecuteFunctions, signal: AbortSignal): Promise<INodeExecutionData[]> {
	const request = await prepareRequest(context, loginsOf.get(signal) ?? {});
	const send = context.getNode().parameters.runWith === 'server' ? throughServer : throughBinary;
	signal.throwIfAborted();
	const { items, end } = await readAnswer(context, send(context, request, signal));
	loginsOf.set(signal, { ...loginsOf.get(signal), ...end.logins });
	if (end.status !== 'success') {
		throw new NodeOperationError(context.getNode(), end.error ?? end.status, {
			description: end.execution && `Its log: nightherd logs ${end.execution}`,
		});
	}
	return items;
}

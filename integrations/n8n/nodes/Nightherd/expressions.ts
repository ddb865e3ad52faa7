import { NodeOperationError } from 'n8n-workflow';
import type { IExecuteFunctions } from 'n8n-workflow';

import type { Part } from './protocol';

/** Lists the expressions among parameters, as they are written. */
export function expressionsIn(parameters: unknown): string[] {
	if (typeof parameters === 'string') {
		return parameters.startsWith('=') ? [parameters] : [];
	}
	return typeof parameters === 'object' && parameters !== null ? Object.values(parameters).flatMap(expressionsIn) : [];
}

/**
 * Has n8n evaluate an expression for an item. The values stay apart from the text around them, so
 * that nightherd can keep them from being read as part of a shell line.
 */
export function evaluate(context: IExecuteFunctions, expression: string, itemIndex: number): Part[] {
	return expression.slice(1).split(/(\{\{.*?\}\})/s).flatMap((text, place): Part[] => {
		if (place % 2 === 0) {
			return text === '' ? [] : [{ text }];
		}
		try {
			return [{ value: context.evaluateExpression(text, itemIndex) }];
		} catch (error) {
			if (!context.continueOnFail()) {
				throw new NodeOperationError(context.getNode(), error as Error, { itemIndex });
			}
			return [{ error: (error as Error).message }];
		}
	});
}

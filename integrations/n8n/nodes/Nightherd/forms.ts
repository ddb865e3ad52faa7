import type { INodeProperties, INodeTypeDescription } from 'n8n-workflow';

import generated from './forms.json';

export interface Form {
	/** The parameters that have the node read its items, if they are set. */
	input: string[];
	description: Omit<INodeTypeDescription, 'group' | 'inputs' | 'outputs'>;
}

/** `make docs` writes the file from the descriptions of nightherd's nodes. */
export const forms = generated as unknown as {
	nodes: Record<string, Form | undefined>;
	credentials: { cloudCliApi: INodeProperties[] };
};

/** Returns the form of a node type, which may be named with its package. */
export function formOf(type: string): Form {
	const form = forms.nodes[type.slice(type.lastIndexOf('.') + 1)];
	if (!form) {
		throw new Error(`nightherd has no node of the type ${type}`);
	}
	return form;
}

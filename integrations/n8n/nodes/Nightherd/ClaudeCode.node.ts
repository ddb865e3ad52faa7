import { NightherdNode } from './NightherdNode';

export class ClaudeCode extends NightherdNode {
	constructor() {
		super('claudeCode');
	}
}

import { NightherdNode } from './NightherdNode';

export class Aider extends NightherdNode {
	constructor() {
		super('aider');
	}
}

import { NightherdNode } from './NightherdNode';

export class Copilot extends NightherdNode {
	constructor() {
		super('copilot');
	}
}

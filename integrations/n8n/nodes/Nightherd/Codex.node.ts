import { NightherdNode } from './NightherdNode';

export class Codex extends NightherdNode {
	constructor() {
		super('codex');
	}
}

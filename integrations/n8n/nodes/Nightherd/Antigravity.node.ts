import { NightherdNode } from './NightherdNode';

export class Antigravity extends NightherdNode {
	constructor() {
		super('antigravity');
	}
}

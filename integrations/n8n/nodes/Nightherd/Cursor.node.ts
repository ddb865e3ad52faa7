import { NightherdNode } from './NightherdNode';

export class Cursor extends NightherdNode {
	constructor() {
		super('cursor');
	}
}

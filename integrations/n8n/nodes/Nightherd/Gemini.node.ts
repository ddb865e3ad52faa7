import { NightherdNode } from './NightherdNode';

export class Gemini extends NightherdNode {
	constructor() {
		super('gemini');
	}
}

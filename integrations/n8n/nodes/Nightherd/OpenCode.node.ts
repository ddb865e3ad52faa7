import { NightherdNode } from './NightherdNode';

export class OpenCode extends NightherdNode {
	constructor() {
		super('openCode');
	}
}

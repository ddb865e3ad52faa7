import { NightherdNode } from './NightherdNode';

export class Continue extends NightherdNode {
	constructor() {
		super('continue');
	}
}

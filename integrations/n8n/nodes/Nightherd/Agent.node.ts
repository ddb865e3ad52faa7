import { NightherdNode } from './NightherdNode';

export class Agent extends NightherdNode {
	constructor() {
		super('agent');
	}
}

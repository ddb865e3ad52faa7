import { NightherdNode } from './NightherdNode';

export class CloudCli extends NightherdNode {
	constructor() {
		super('cloudCli');
	}
}

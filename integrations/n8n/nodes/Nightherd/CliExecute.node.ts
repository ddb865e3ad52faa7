import { NightherdNode } from './NightherdNode';

export class CliExecute extends NightherdNode {
	constructor() {
		super('cliExecute');
	}
}

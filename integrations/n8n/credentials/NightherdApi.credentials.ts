import type { IAuthenticateGeneric, Icon, ICredentialTestRequest, ICredentialType, INodeProperties } from 'n8n-workflow';

export class NightherdApi implements ICredentialType {
	name = 'nightherdApi';

	displayName = 'Nightherd API';

	icon: Icon = 'file:nightherd.svg';

	properties: INodeProperties[] = [
		{
			displayName: 'URL',
			name: 'url',
			type: 'string',
			default: '',
			required: true,
			placeholder: 'e.g. http://host.docker.internal:5757',
			description: 'Where n8n reaches <code>nightherd serve</code>',
		},
		{
			displayName: 'Token',
			name: 'token',
			type: 'string',
			typeOptions: { password: true },
			default: '',
			required: true,
			description: 'From <code>nightherd tokens create n8n --role admin</code>',
		},
	];

	authenticate: IAuthenticateGeneric = {
		type: 'generic',
		properties: { headers: { Authorization: '=Bearer {{ $credentials.token.trim() }}' } },
	};

	// Like a step, this needs an admin.
	test: ICredentialTestRequest = {
		request: { baseURL: '={{ $credentials.url.trim() }}', url: '/api/v1/credentials' },
	};
}

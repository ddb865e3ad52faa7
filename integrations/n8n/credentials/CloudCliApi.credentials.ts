import type { Icon, ICredentialTestRequest, ICredentialType, INodeProperties } from 'n8n-workflow';

import { forms } from '../nodes/Nightherd/forms';

export class CloudCliApi implements ICredentialType {
	name = 'cloudCliApi';

	displayName = 'Self-Hosted CloudCLI API';

	icon: Icon = 'file:nightherd.svg';

	properties: INodeProperties[] = forms.credentials.cloudCliApi;

	test: ICredentialTestRequest = {
		request: {
			method: 'POST',
			baseURL: '={{ $credentials.baseUrl.trim() }}',
			url: '/api/auth/login',
			headers: { 'X-API-Key': '={{ $credentials.apiKey }}' },
			body: { username: '={{ $credentials.username }}', password: '={{ $credentials.password }}' },
		},
	};
}

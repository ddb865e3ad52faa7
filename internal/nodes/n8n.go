package nodes

import (
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// original says how n8n 2.41's node goes beyond the type with the given short name.
func original(name string) node.Original {
	// n8n has a separate implementation for some versions of these, and knows no others.
	versioned := []string{"filter", "httpRequest", "if", "merge", "removeDuplicates", "set", "slack", "splitInBatches", "switch"}
	return node.Original{
		Unsupported: strings.Fields(unsupported(name)),
		UsedWith:    map[string]string{"nodeCredentialType": "authentication=predefinedCredentialType"},
		Tolerated:   tolerated(name),
		AnyVersion:  !slices.Contains(versioned, name),
	}
}

// tolerated returns [node.Original.Tolerated].
func tolerated(name string) map[string]string {
	ofConditions := func(prefix string) map[string]string {
		return map[string]string{
			prefix + "conditions":                          "every item meets them",
			prefix + "conditions.conditions.operator":      "no item meets this test",
			prefix + "conditions.conditions.operator.type": "it counts as any",
		}
	}
	switch name {
	case "if", "filter":
		return ofConditions("")
	case "switch":
		consequences := ofConditions("rules.values.")
		consequences["options.fallbackOutput"] = "an item that meets no rule will fail"
		return consequences
	case "httpRequest":
		return map[string]string{"nodeCredentialType": "it is not used with this authentication"}
	case "set":
		return map[string]string{"assignments.assignments.type": "the value is not converted"}
	}
	return nil
}

// unsupported lists what n8n would honour and we cannot, in the form of [node.Original.Unsupported]. In an
// export, any other parameter that we do not know is ignored, so these lists must be complete. They come
// from comparing our descriptions with those in n8n's dist/types/nodes.json.
func unsupported(name string) string {
	const gitHubLogins = "authentication=oAuth2 authentication=githubAppApi "
	switch name {
	case "code":
		return "language=python language=pythonNative"
	case "executeWorkflow":
		return "source=url"
	case "github":
		return gitHubLogins + `resource=organization resource=release resource=user resource=workflow
			operation=getLicense operation=getProfile operation=listPopularPaths operation=listReferrers`
	case "githubTrigger":
		return gitHubLogins
	case "httpRequest":
		return `nodeCredentialType genericAuthType=oAuth1Api genericAuthType=oAuth2Api
			provideSslCertificates options.sendCredentialsOnCrossOriginRedirect`
	case "markdown":
		return "options.globalEscape options.lineStartEscape options.textReplace options.useLinkReferenceDefinitions"
	case "merge":
		return "mode=combineBySql"
	case "readWriteFile":
		return "options.literalBrackets"
	case "set":
		return "assignments.assignments.type=binary"
	case "slack":
		return `authentication=oAuth2 resource=file resource=star resource=user resource=userGroup
			operation=deleteScheduled operation=getManyScheduled operation=schedule operation=search operation=sendAndWait`
	case "slackTrigger":
		return "downloadFiles"
	case "wait":
		return `resume=form responseMode=lastNode responseMode=responseNode options.onlyRunIf
			incomingAuthentication=basicAuth incomingAuthentication=headerAuth incomingAuthentication=jwtAuth`
	case "webhook":
		return "authentication=n8nOAuth2"
	case "n8n-nodes-claudecode.claudeCode":
		// The package has many forks. These are what the known ones have added.
		return `operation=agent operation=approve operation=plan operation=testPath
			allowedMcpTools customAgents marketplaceUrl mcpConfigPath mcpServers sessionId sessionMode settingSources skillName
			systemPrompt permissionMode toolControl toolPreset tools workingDirectory
			additionalOptions.additionalDirs additionalOptions.extraFlags additionalOptions.jsonSchema`
	case "n8n-nodes-claudecode-streaming.claudeCodeStreaming":
		return "mcpConfiguration.mcpConfigPath mcpConfiguration.mcpServers"
	}
	return ""
}

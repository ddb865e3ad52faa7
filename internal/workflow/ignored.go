package workflow

// These fields are accepted and have no effect. They matter only to an editor, or to
// n8n's database.
var (
	IgnoredInWorkflow = []string{
		"$schema", "active", "activeVersion", "activeVersionId", "createdAt", "description", "isArchived", "meta", "nodeGroups",
		"shared", "sourceWorkflowId", "tags", "triggerCount", "updatedAt", "versionCounter", "versionId", "versionMetadata",
	}
	IgnoredInSettings = []string{
		"availableInMCP", "binaryMode", "callerIds", "callerPolicy", "saveDataErrorExecution", "saveDataSuccessExecution",
		"saveExecutionProgress", "saveManualExecutions", "timeSavedMode", "timeSavedPerExecution",
	}
	// A node can have "$schema" too, because it may be the whole file.
	IgnoredInNode = []string{"$schema", "color", "notes", "notesInFlow"}
)

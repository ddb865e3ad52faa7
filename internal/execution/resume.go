package execution

// ResumePrefix is how the path of $execution.resumeUrl begins. A secret token follows it.
const ResumePrefix = "/webhook-waiting/"

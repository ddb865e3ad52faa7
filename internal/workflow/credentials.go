package workflow

import "github.com/nightherd-dev/nightherd/internal/value"

func (n *Node) parseCredentials(credentials *value.Object, f *fields) {
	n.Credentials = map[string]string{}
	for typ, ref := range credentials.All() {
		if o, ok := ref.(*value.Object); ok && o.Get("optional") == true && o.Get("name") == nil {
			n.CredentialIsOptional = true
			continue
		}
		if name := credentialName(f, typ, ref); name != "" {
			n.Credentials[typ] = name
		}
	}
}

// parseDefaultCredentials reads settings.credentials. The nodes must have been read.
func (w *Workflow) parseDefaultCredentials(settings *fields) {
	defaults := map[string]string{}
	for typ, ref := range settings.nested("credentials").All() {
		defaults[typ] = credentialName(settings, typ, ref)
	}
	for _, n := range w.Nodes {
		n.defaultCredentials = defaults
	}
}

// credentialName reads a name, or an object with one. In an export, an id may stand for the name. It reports
// anything else, and returns "".
func credentialName(f *fields, typ string, ref any) string {
	if o, ok := ref.(*value.Object); ok {
		ref = o.Get("name")
		if f.fromN8n && value.Text(ref) == "" {
			ref = o.Get("id")
		}
	}
	name, err := value.AsText(ref)
	if err != nil || name == "" {
		f.reportIgnorable("credentials."+typ, `expected {"name": "…"}, with a name from `+"`nightherd credentials list`")
		return ""
	}
	return name
}

// UseDefaultCredentials gives a node that names no credential those of settings.credentials
// whose types it takes.
func (n *Node) UseDefaultCredentials(types []string) {
	if len(n.Credentials) > 0 {
		return
	}
	for _, typ := range types {
		if name := n.defaultCredentials[typ]; name != "" {
			n.Credentials[typ] = name
		}
	}
}

package shipped

import (
	"github.com/nightherd-dev/nightherd/internal/value"
)

// This file reads back what an earlier run was given.

// ReadFixInput reads the input of an execution of fix.
func ReadFixInput(item *value.Object) (FixInput, error) {
	var in FixInput
	if err := fromItem(item, &in); err != nil {
		return in, err
	}
	in.Others = item.Clone()
	for name := range toItem(in).All() {
		in.Others.Delete(name)
	}
	return in, nil
}

// ReadSettings reads what [Document] has put in a workflow.
func ReadSettings(workflow any) Settings {
	settings := Settings{Credentials: map[string]string{}}
	budget, _ := value.Path{"settings", "budget", "usd"}.Get(workflow)
	if usd, ok := budget.(value.Number); ok {
		settings.BudgetUSD = usd.Float()
	}
	credentials, _ := value.Path{"settings", "credentials"}.Get(workflow)
	byType, _ := credentials.(*value.Object)
	for typ, name := range byType.All() {
		settings.Credentials[typ] = value.Text(name)
	}
	return settings
}

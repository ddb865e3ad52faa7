package budget

import "context"

// Counted returns what a budget in dollars counts for a scope. That includes the [Prices.Ceiling] of the calls that are Unpriced.
func (k *Keeper) Counted(ctx context.Context, scope Scope) (Total, error) {
	lines, err := k.Lines(ctx, scope)
	return k.count(lines), err
}

func (k *Keeper) count(lines []Line) Total {
	var spent Total
	for _, line := range lines {
		spent.Add(line.Total)
		if line.lacksPrice() {
			ceiling, _ := k.Prices.Ceiling(line.Model) // Without one only the fees count, and a budget refuses the model.
			spent.Add(Total{USD: ceiling.ofLine(line)})
		}
	}
	return spent
}

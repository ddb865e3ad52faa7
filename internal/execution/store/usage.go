package store

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// PutCharge stores a charge, in place of any with the same id. Like the other methods for charges, it waits
// for a database that is away, since a failure ends an agent's turn.
func (s *Store) PutCharge(ctx context.Context, c budget.Charge) error {
	estimated := 0
	if c.Estimated {
		estimated = 1
	}
	err := s.execPatiently(ctx, `
		INSERT INTO charges (id, day, execution, workflow, step, item, agent, model,
			input, cache_read, cache_write, output, estimated, usd, premium, fees, night)
		VALUES ($1, $2, $3, COALESCE((SELECT workflow FROM executions WHERE id = $3), ''), $4, $5, $6, $7,
			$8, $9, $10, $11, $12, $13, $14, $15, NULLIF($16, ''))
		ON CONFLICT (id) DO UPDATE SET
			input = $8, cache_read = $9, cache_write = $10, output = $11, estimated = $12, usd = $13, premium = $14, fees = $15`,
		c.ID, c.Day, c.Payer.Execution, c.Payer.Step, c.Payer.Item, c.Agent, text(c.Model),
		c.Input, c.CacheRead, c.CacheWrite, c.Output, estimated, c.USD, c.Premium(), c.Fees(), c.Payer.Night)
	if err != nil {
		return fmt.Errorf("store a charge: %w", err)
	}
	return nil
}

// DeleteCharge takes a charge back.
func (s *Store) DeleteCharge(ctx context.Context, id string) error {
	if err := s.execPatiently(ctx, `DELETE FROM charges WHERE id = $1`, id); err != nil {
		return fmt.Errorf("take a charge back: %w", err)
	}
	return nil
}

// Charges sums the charges in a scope, oldest day first.
func (s *Store) Charges(ctx context.Context, scope budget.Scope) ([]budget.Line, error) {
	var c conditions
	c.addIf(scope.Since != "", "day >=", scope.Since)
	if scope.Execution != "" && scope == (budget.Scope{Execution: scope.Execution}) {
		c.parts = append(c.parts, fmt.Sprintf("%[1]s = execution OR %[1]s = night", c.add(scope.Execution)))
	} else {
		c.addIf(scope.Execution != "", "execution =", scope.Execution)
	}
	c.addIf(scope.Night != "", "night =", scope.Night)
	c.addIf(scope.Step != "", "step =", scope.Step)
	c.addIf(scope.Item != nil, "item =", scope.Item)
	query := `
		SELECT day, workflow, agent, model, COUNT(*), CAST(SUM(estimated) AS BIGINT), COUNT(*) - COUNT(usd), COALESCE(SUM(usd), 0),
			CAST(SUM(input) AS BIGINT), CAST(SUM(cache_read) AS BIGINT), CAST(SUM(cache_write) AS BIGINT), CAST(SUM(output) AS BIGINT),
			CAST(SUM(input * premium) AS BIGINT), CAST(SUM(cache_read * premium) AS BIGINT),
			CAST(SUM(cache_write * premium) AS BIGINT), CAST(SUM(output * premium) AS BIGINT), SUM(fees)
		FROM charges ` + c.where() + `
		GROUP BY day, workflow, agent, model, usd IS NULL ORDER BY day, workflow, agent, model`
	var lines []budget.Line
	err := s.OutlastOutage(ctx, func(ctx context.Context) (err error) {
		lines, err = queryAll(ctx, s.reader, lineFields, query, c.params...)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the charges: %w", err)
	}
	return lines, nil
}

func lineFields(l *budget.Line) []any {
	return []any{
		&l.Day, &l.Workflow, &l.Agent, &l.Model, &l.Calls, &l.Estimated, &l.Unpriced, &l.USD,
		&l.Input, &l.CacheRead, &l.CacheWrite, &l.Output,
		&l.Weighted.Input, &l.Weighted.CacheRead, &l.Weighted.CacheWrite, &l.Weighted.Output, &l.Fees,
	}
}

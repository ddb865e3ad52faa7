-- +goose Up

-- One row for each model call. Rows outlive their executions, so that pruning frees no budget.
CREATE TABLE charges (
    id          TEXT PRIMARY KEY,
    day         TEXT NOT NULL, -- YYYY-MM-DD, in the budget's time zone
    execution   TEXT NOT NULL,
    workflow    TEXT NOT NULL,
    step        TEXT NOT NULL,
    item        BIGINT NOT NULL,
    agent       TEXT NOT NULL,
    model       TEXT NOT NULL,
    input       BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    estimated   BIGINT NOT NULL, -- 0 or 1
    usd         DOUBLE PRECISION -- null if the price was unknown
);

CREATE INDEX charges_by_day ON charges (day);
CREATE INDEX charges_by_execution ON charges (execution, step);

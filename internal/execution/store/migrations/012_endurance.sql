-- +goose Up
-- The hashes of the values that a removeDuplicates history has seen. The rest of the history is the row of
-- states with the same workflow and key.
CREATE TABLE seen_hashes (
    workflow TEXT NOT NULL,
    key      TEXT NOT NULL,
    bucket   TEXT NOT NULL, -- the start that the hashes have in common
    hashes   TEXT NOT NULL, -- with spaces between them
    PRIMARY KEY (workflow, key, bucket)
);

-- When an execution that has lost several processes in a row was last woken, in Unix milliseconds.
ALTER TABLE executions ADD COLUMN turn_began_at BIGINT;
CREATE INDEX executions_by_takeovers ON executions (status, id) WHERE takeovers > 0;

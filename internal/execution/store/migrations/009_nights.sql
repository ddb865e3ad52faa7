-- +goose Up
-- An execution that does a task of a night names that night's execution, and has its limits as JSON.
ALTER TABLE executions ADD COLUMN night TEXT;
ALTER TABLE executions ADD COLUMN night_limits TEXT;
-- Executions that were asked for the same work have the same fingerprint.
ALTER TABLE executions ADD COLUMN fingerprint TEXT;
ALTER TABLE charges ADD COLUMN night TEXT;

CREATE INDEX executions_by_night ON executions (night, id) WHERE night IS NOT NULL;
CREATE INDEX executions_by_fingerprint ON executions (fingerprint, id) WHERE fingerprint IS NOT NULL;
CREATE INDEX charges_by_night ON charges (night) WHERE night IS NOT NULL;

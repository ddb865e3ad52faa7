-- +goose Up
-- Times are Unix milliseconds.

-- One row for each browser that is signed in to the web page.
CREATE TABLE web_sessions (
    id         TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

-- A person has dismissed the execution if this equals finished_at. So one that is resumed and fails again is news again.
ALTER TABLE executions ADD COLUMN dismissed_end BIGINT NOT NULL DEFAULT 0;
-- This gives each workflow's latest failures, without sorting all of them.
CREATE INDEX executions_by_failure ON executions (workflow, finished_at, id) WHERE status = 'error';
-- The URL of a pull request that a person has opened for its branch, after it had ended.
ALTER TABLE executions ADD COLUMN pull_request TEXT NOT NULL DEFAULT '';

-- The last tick that started no execution, until a person dismisses that.
ALTER TABLE schedules ADD COLUMN missed_tick BIGINT;
ALTER TABLE schedules ADD COLUMN missed_reason TEXT NOT NULL DEFAULT '';

-- The workflow as a person has typed it, with its comments. It is sealed if the document is, and empty if it is not known.
ALTER TABLE workflows ADD COLUMN source TEXT NOT NULL DEFAULT '';

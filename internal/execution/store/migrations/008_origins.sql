-- +goose Up
-- The entrance through which an execution came, the reason for which it is waiting, and its title.
ALTER TABLE executions ADD COLUMN origin TEXT NOT NULL DEFAULT '';
ALTER TABLE executions ADD COLUMN waiting_for TEXT NOT NULL DEFAULT '';
ALTER TABLE executions ADD COLUMN title TEXT NOT NULL DEFAULT '';

-- The mode does not tell a Go program from the command line, so both become 'cli'.
UPDATE executions SET origin = CASE mode WHEN 'step' THEN 'n8n' WHEN 'trigger' THEN 'schedule' ELSE mode END;

UPDATE executions SET waiting_for = CASE
    WHEN detail LIKE 'waiting for approval%' THEN 'approval'
    WHEN detail LIKE 'waiting until %' THEN 'time'
    WHEN detail LIKE '%usage limit to reset' THEN 'usage_limit'
    ELSE 'worker'
END WHERE status = 'waiting';

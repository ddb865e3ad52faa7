-- +goose Up
-- An interrupted execution's error workflow has been started once this equals its epoch.
ALTER TABLE executions ADD COLUMN alerted_epoch BIGINT NOT NULL DEFAULT -1;
UPDATE executions SET alerted_epoch = epoch WHERE status = 'interrupted';

ALTER TABLE workers ADD COLUMN draining BOOLEAN NOT NULL DEFAULT FALSE;

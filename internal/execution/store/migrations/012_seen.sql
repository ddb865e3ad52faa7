-- +goose Up
-- One row for each value that a removeDuplicates history has seen. The rest of the history is the row of
-- states with the same workflow and key.
CREATE TABLE seen_hashes (
    workflow TEXT NOT NULL,
    key      TEXT NOT NULL,
    hash     TEXT NOT NULL,
    PRIMARY KEY (workflow, key, hash)
);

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

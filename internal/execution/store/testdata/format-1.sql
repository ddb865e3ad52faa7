-- A dump of a database in format 1. Its encryption key is the digit 1, 64 times.
BEGIN TRANSACTION;
CREATE TABLE credentials (
    name       TEXT PRIMARY KEY,
    type       TEXT NOT NULL,
    key_id     TEXT NOT NULL,
    sealed     BLOB NOT NULL, -- the fields as JSON, bound to the type and the name
    updated_at BIGINT NOT NULL -- Unix milliseconds
);
INSERT INTO "credentials" VALUES('work','anthropicApi','02d449a31fbb',X'06B1073A6B6011A4B44F0D123B5169F71B18B5E879BC893FE6197EEE97DE8D11D1D732A1660EE449F480C96B0088920D8D1D5E8C588E7D1B98CC29B4677806C0F5E90789A8B76A2F61799658208CB41F83EF',1798230591692);
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO "goose_db_version" VALUES(1,0,1,'2026-12-25 20:29:51');
INSERT INTO "goose_db_version" VALUES(2,1,1,'2026-12-25 20:29:51');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('goose_db_version',2);
COMMIT;

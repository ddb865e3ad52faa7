-- A dump of a database in format 12. Its encryption key is the digit 1, 64 times.
BEGIN TRANSACTION;
CREATE TABLE approvals (
    id         TEXT PRIMARY KEY,
    execution  TEXT NOT NULL,
    key        TEXT NOT NULL,
    node       TEXT NOT NULL,
    live       BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL,
    deadline   BIGINT,
    decision   TEXT, -- JSON
    message    TEXT NOT NULL,
    details    TEXT NOT NULL,
    UNIQUE (execution, key)
);
INSERT INTO "approvals" VALUES('01a2b13a-bd99-7a4a-9cc0-d36ab5944d15','01a2b13a-bd6b-745e-b35d-7b7bc9d4247e','4 ','Ask',0,1798269746585,NULL,NULL,'Go on?','');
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
, night TEXT);
INSERT INTO "charges" VALUES('c1','2026-12-26','e1','nightly','/step1',0,'claudeCode','claude-opus-5-6',100,0,0,20,0,0.0008,NULL);
CREATE TABLE credentials (
    name       TEXT PRIMARY KEY,
    type       TEXT NOT NULL,
    key_id     TEXT NOT NULL,
    sealed     BLOB NOT NULL, -- the fields as JSON, bound to the type and the name
    updated_at BIGINT NOT NULL -- Unix milliseconds
);
INSERT INTO "credentials" VALUES('work','anthropicApi','02d449a31fbb',X'06B1073A6B6011A4B44F0D123B5169F71B18B5E879BC893FE6197EEE97DE8D11D1D732A1660EE449F480C96B0088920D8D1D5E8C588E7D1B98CC29B4677806C0F5E90789A8B76A2F61799658208CB41F83EF',1798230591692);
CREATE TABLE definitions (
    hash    TEXT PRIMARY KEY,
    used_at BIGINT NOT NULL,
    key_id  TEXT NOT NULL, -- empty unless the content holds a secret, and so is sealed
    content BYTEA NOT NULL
);
INSERT INTO "definitions" VALUES('9220ae02e662806e0c2385e98eb9a773064ef82ff37ee8fdada9076235b15249',1798269746585,'',X'7B22646F63756D656E7473223A7B222F6465762F737464696E223A227B5C226E616D655C223A5C2273746F7265645C222C5C226E6F6465735C223A5B7B5C226E616D655C223A5C22486F6F6B5C222C5C22747970655C223A5C22776562686F6F6B5C222C5C22706172616D65746572735C223A7B5C22706174685C223A5C2273746F7265645C227D7D2C7B5C226E616D655C223A5C2252656D656D6265725C222C5C22747970655C223A5C22636F64655C222C5C22706172616D65746572735C223A7B5C226A73436F64655C223A5C2224657865637574696F6E2E637573746F6D446174612E73657428276B272C20277627293B2072657475726E205B7B6A736F6E3A207B6E3A20312C207469746C653A20246A736F6E2E626F64792E7469746C657D7D5D5C227D7D2C7B5C226E616D655C223A5C22506173735C222C5C22747970655C223A5C226E6F4F705C227D2C7B5C226E616D655C223A5C2241736B5C222C5C22747970655C223A5C22617070726F76616C5C227D2C7B5C226E616D655C223A5C2254656C6C5C222C5C22747970655C223A5C22636F64655C222C5C22706172616D65746572735C223A7B5C226A73436F64655C223A5C2272657475726E205B7B6A736F6E3A207B7469746C653A2024282752656D656D62657227292E6974656D2E6A736F6E2E7469746C652C20637573746F6D3A2024657865637574696F6E2E637573746F6D446174612E67657428276B27292C20636F6D6D656E743A20246A736F6E2E617070726F76616C2E636F6D6D656E747D7D5D5C227D7D5D7D227D2C2266696C65223A222F6465762F737464696E222C22646972223A222F227D');
CREATE TABLE executions (
    id          TEXT PRIMARY KEY, -- a UUID that sorts by time
    workflow    TEXT NOT NULL,
    definition  TEXT NOT NULL,
    start       TEXT NOT NULL, -- the node
    mode        TEXT NOT NULL,
    host        TEXT NOT NULL, -- for a run by hand, which no worker may take
    delivery    TEXT,
    lane        TEXT NOT NULL, -- of the executions that share a limit
    lane_limit  BIGINT NOT NULL,
    created_at  BIGINT NOT NULL,

    status      TEXT NOT NULL,
    step        TEXT NOT NULL,
    detail      TEXT NOT NULL,
    finished_at BIGINT,
    wake_at     BIGINT,
    needs       TEXT NOT NULL, -- labels, with commas between
    job         BIGINT NOT NULL, -- River's; 0 while the next leg has none

    epoch       BIGINT NOT NULL,
    owner       TEXT NOT NULL,
    worker      TEXT NOT NULL,
    lease_until BIGINT NOT NULL,
    doubt       BOOLEAN NOT NULL,
    cancel      BOOLEAN NOT NULL,
    takeovers   BIGINT NOT NULL, -- since a leg last ended in good order

    pages       BIGINT NOT NULL, -- of its journal
    events      BIGINT NOT NULL,
    used_ms     BIGINT NOT NULL,
    bytes       BIGINT NOT NULL,
    disk_bytes  BIGINT, -- of its folder, once that has been measured
    memo        TEXT NOT NULL,
    response    TEXT NOT NULL
, origin TEXT NOT NULL DEFAULT '', waiting_for TEXT NOT NULL DEFAULT '', title TEXT NOT NULL DEFAULT '', night TEXT, night_limits TEXT, fingerprint TEXT, alerted_epoch BIGINT NOT NULL DEFAULT -1, dismissed_end BIGINT NOT NULL DEFAULT 0, pull_request TEXT NOT NULL DEFAULT '');
INSERT INTO "executions" VALUES('01a2b13a-bd6b-745e-b35d-7b7bc9d4247e','stored','9220ae02e662806e0c2385e98eb9a773064ef82ff37ee8fdada9076235b15249','Hook','cli','example',NULL,'',0,1798269746539,'waiting','Ask','waiting for approval: Go on?',NULL,NULL,'',0,0,'eb79f2b3-8317-4aa0-9483-62eede3d4e0d','',1798269756594,0,0,0,2,10,54,1983,NULL,'','','cli','approval','',NULL,NULL,NULL,-1,0,'');
CREATE TABLE files ( -- only PostgreSQL has any
    execution TEXT NOT NULL,
    name      TEXT NOT NULL,
    part      BIGINT NOT NULL,
    last      BOOLEAN NOT NULL,
    content   BYTEA NOT NULL, sealed BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (execution, name, part)
);
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO "goose_db_version" VALUES(1,0,1,'2026-12-25 20:29:51');
INSERT INTO "goose_db_version" VALUES(2,1,1,'2026-12-25 20:29:51');
INSERT INTO "goose_db_version" VALUES(3,2,1,'2026-12-25 21:07:58');
INSERT INTO "goose_db_version" VALUES(4,3,1,'2026-12-26 07:22:26');
INSERT INTO "goose_db_version" VALUES(5,4,1,'2026-12-26 07:45:00');
INSERT INTO "goose_db_version" VALUES(6,5,1,'2026-12-26 07:45:00');
INSERT INTO "goose_db_version" VALUES(7,6,1,'2026-12-30 06:02:06');
INSERT INTO "goose_db_version" VALUES(8,7,1,'2026-12-30 06:07:34');
INSERT INTO "goose_db_version" VALUES(9,8,1,'2026-12-30 06:30:06');
INSERT INTO "goose_db_version" VALUES(10,9,1,'2026-12-30 09:15:00');
INSERT INTO "goose_db_version" VALUES(11,10,1,'2026-12-31 05:51:44');
INSERT INTO "goose_db_version" VALUES(12,11,1,'2026-12-31 06:00:00');
INSERT INTO "goose_db_version" VALUES(13,12,1,'2026-12-31 09:30:00');
CREATE TABLE hold_audiences (
    account  TEXT NOT NULL,
    audience TEXT NOT NULL,
    PRIMARY KEY (account, audience)
);
CREATE TABLE hold_waiters (
    account   TEXT NOT NULL,
    execution TEXT NOT NULL,
    step      TEXT NOT NULL,
    item      BIGINT NOT NULL,
    probes    BIGINT NOT NULL, -- how often it has been woken to try the account
    PRIMARY KEY (account, execution, step, item)
);
CREATE TABLE holds (
    account       TEXT PRIMARY KEY,
    source        TEXT NOT NULL, -- JSON: where the secret is
    fingerprint   TEXT NOT NULL,
    problem       TEXT NOT NULL,
    opened_at     BIGINT NOT NULL,
    next_probe_at BIGINT NOT NULL,
    probing       BOOLEAN NOT NULL
);
INSERT INTO "holds" VALUES('the credential "work"','{"credentialType":"anthropicApi","credentialName":"work"}','0a1b2c3d','claude was stopped: Your credit balance is too low',1798610400000,1798610415000,0);
CREATE TABLE journal (
    execution  TEXT NOT NULL,
    page       BIGINT NOT NULL,
    epoch      BIGINT NOT NULL,
    last_event BIGINT NOT NULL,
    events     TEXT NOT NULL, -- a JSON list
    entries    TEXT NOT NULL, -- lines of JSON
    PRIMARY KEY (execution, page)
);
INSERT INTO "journal" VALUES('01a2b13a-bd6b-745e-b35d-7b7bc9d4247e',1,0,8,'[{"at":"2026-12-26T07:22:26.539638474Z","kind":"status","status":"running"},{"at":"2026-12-26T07:22:26.53989847Z","kind":"started","node":"Hook","items":1},{"at":"2026-12-26T07:22:26.54259974Z","kind":"finished","node":"Hook","items":1,"milliseconds":2},{"at":"2026-12-26T07:22:26.542634165Z","kind":"started","node":"Remember","items":1},{"at":"2026-12-26T07:22:26.583107316Z","kind":"finished","node":"Remember","items":1,"milliseconds":40},{"at":"2026-12-26T07:22:26.583165696Z","kind":"started","node":"Pass","items":1},{"at":"2026-12-26T07:22:26.583200637Z","kind":"finished","node":"Pass","items":1},{"at":"2026-12-26T07:22:26.583212735Z","kind":"started","node":"Ask","items":1}]','{"input":[{"json":{"body":{"title":"kept"}}}]}
{"step":{"key":"1","node":"Hook","run":0,"attempt":1,"started":1798269746539,"finished":1798269746542,"outputs":[[{"json":{"headers":{"content-type":"application/json"},"params":{},"query":{},"body":{"title":"kept"},"webhookUrl":"http://localhost/webhook/stored","executionMode":"production"},"from":[0],"marks":0}]],"marks":[{"rest":["the request to \"Hook\""],"fields":{"executionMode":[]}}],"untrusted":["the request to \"Hook\""]}}
{"step":{"key":"2","node":"Remember","run":0,"attempt":1,"started":1798269746542,"finished":1798269746583,"sources":[{"key":"1","output":0,"first":0}],"outputs":[[{"json":{"n":1,"title":"kept"},"from":[0],"marks":0}]],"marks":[{"rest":["the request to \"Hook\"","\"Remember\""],"fields":{}}],"untrusted":["the request to \"Hook\"","\"Remember\""],"custom":{"data":{"k":"v"},"untrusted":"the request to \"Hook\""}}}
{"step":{"key":"3","node":"Pass","run":0,"attempt":1,"started":1798269746583,"finished":1798269746583,"sources":[{"key":"2","output":0,"first":0}],"outputs":[[0]]}}
');
INSERT INTO "journal" VALUES('01a2b13a-bd6b-745e-b35d-7b7bc9d4247e',2,0,10,'[{"at":"2026-12-26T07:22:26.59395463Z","kind":"paused","node":"Ask","text":"waiting for approval: Go on?"},{"at":"2026-12-26T07:22:26.59400698Z","kind":"status","status":"waiting","text":"waiting for approval: Go on?"}]','{"pause":true}
');
CREATE TABLE schedules (
    workflow  TEXT NOT NULL,
    node      TEXT NOT NULL,
    rule      TEXT NOT NULL, -- what next_fire was worked out from
    next_fire BIGINT NOT NULL, missed_tick BIGINT, missed_reason TEXT NOT NULL DEFAULT '', -- the first tick that has not been dealt with
    PRIMARY KEY (workflow, node)
);
CREATE TABLE web_sessions (
    id         TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
INSERT INTO "web_sessions" VALUES('A7KQ3VJ2M5XW4RT6YB3NC2DHFE',1799301600000);
CREATE TABLE seen_hashes (
    workflow TEXT NOT NULL,
    key      TEXT NOT NULL,
    bucket   TEXT NOT NULL, -- the start that the hashes have in common
    hashes   TEXT NOT NULL, -- with spaces between them
    PRIMARY KEY (workflow, key, bucket)
);
CREATE TABLE states (
    workflow   TEXT NOT NULL,
    key        TEXT NOT NULL,
    data       TEXT NOT NULL, -- a JSON object
    untrusted  TEXT, -- where untrusted data in it came from, if there is any
    updated_at BIGINT NOT NULL, -- Unix milliseconds
    PRIMARY KEY (workflow, key)
);
INSERT INTO "states" VALUES('id:w1','global','{"runs":1}',NULL,1798232878598);
CREATE TABLE tokens (
    name       TEXT PRIMARY KEY,
    role       TEXT NOT NULL,
    hash       TEXT NOT NULL UNIQUE, -- SHA-256
    created_at BIGINT NOT NULL
);
CREATE TABLE worker_key (
    id     BIGINT PRIMARY KEY,
    key_id TEXT NOT NULL
);
INSERT INTO "worker_key" VALUES(1,'02d449a31fbb');
CREATE TABLE workers (
    owner   TEXT PRIMARY KEY,
    name    TEXT NOT NULL,
    labels  TEXT NOT NULL,
    running BIGINT NOT NULL,
    seen_at BIGINT NOT NULL
, draining BOOLEAN NOT NULL DEFAULT FALSE);
CREATE TABLE workflows ( -- those from the API
    id         TEXT PRIMARY KEY,
    active     BOOLEAN NOT NULL,
    version    TEXT NOT NULL, -- a hash of the document
    updated_at BIGINT NOT NULL,
    document   TEXT NOT NULL -- JSON, sealed if it holds a secret
, source TEXT NOT NULL DEFAULT '');
CREATE INDEX executions_by_status ON executions (status, id);
CREATE INDEX executions_by_workflow ON executions (workflow, id);
CREATE INDEX executions_by_wake ON executions (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX executions_by_lane ON executions (lane, status, id) WHERE lane <> '';
CREATE UNIQUE INDEX executions_by_delivery ON executions (workflow, delivery) WHERE delivery IS NOT NULL;
CREATE INDEX charges_by_day ON charges (day);
CREATE INDEX charges_by_execution ON charges (execution, step);
CREATE INDEX executions_by_night ON executions (night, id) WHERE night IS NOT NULL;
CREATE INDEX executions_by_fingerprint ON executions (fingerprint, id) WHERE fingerprint IS NOT NULL;
CREATE INDEX executions_by_failure ON executions (workflow, finished_at, id) WHERE status = 'error';
CREATE INDEX charges_by_night ON charges (night) WHERE night IS NOT NULL;
ALTER TABLE executions ADD COLUMN turn_began_at BIGINT;
CREATE INDEX executions_by_takeovers ON executions (status, id) WHERE takeovers > 0;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('goose_db_version',13);
COMMIT;

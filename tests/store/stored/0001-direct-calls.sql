BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE applied_edits (
	id TEXT NOT NULL, 
	conversation TEXT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(conversation) REFERENCES conversations (id) ON DELETE CASCADE
);
CREATE TABLE audit (
	call TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	conversation TEXT NOT NULL, 
	seq INTEGER NOT NULL, 
	bot TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	requested_by TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	origin TEXT, 
	decided_by TEXT, 
	edited BOOLEAN NOT NULL, 
	status TEXT NOT NULL, 
	duration INTEGER, 
	PRIMARY KEY (call)
);
INSERT INTO "audit" VALUES('e4d8244e7fcd63d06e6235e7',1798915855179,'ab3476ce736698372143bf53',4,'free','','Billing','command:shop/add','http://localhost:3000',NULL,0,'ok',4);
CREATE TABLE catalog (
	origin TEXT NOT NULL, 
	app TEXT NOT NULL, 
	name TEXT NOT NULL, 
	app_title TEXT NOT NULL, 
	declaration JSON NOT NULL, 
	seen_at BIGINT NOT NULL, 
	PRIMARY KEY (origin, app, name)
);
INSERT INTO "catalog" VALUES('http://localhost:3000','shop','add','Shop','{"name":"add","description":"Does add.","input":{"type":"object"}}',1798915853033);
INSERT INTO "catalog" VALUES('http://localhost:3000','shop','pay','Shop','{"name":"pay","description":"Does pay.","input":{"type":"object"}}',1798915853033);
INSERT INTO "catalog" VALUES('http://localhost:3000','shop','hold','Shop','{"name":"hold","description":"Does hold.","input":{"type":"object","properties":{"n":{"type":"integer"}}}}',1798915853033);
CREATE TABLE channel_arrivals (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	conversation TEXT NOT NULL, 
	letter JSON NOT NULL
);
CREATE TABLE channel_deliveries (
	id TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE channel_outbox (
	conversation TEXT NOT NULL, 
	seq INTEGER NOT NULL, 
	part INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	source TEXT NOT NULL, 
	covers INTEGER NOT NULL, 
	text JSON NOT NULL, 
	buttons JSON NOT NULL, 
	status TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at BIGINT, 
	error JSON, 
	PRIMARY KEY (conversation, seq, part), 
	FOREIGN KEY(conversation) REFERENCES conversations (id) ON DELETE CASCADE, 
	UNIQUE (id)
);
CREATE TABLE channel_threads (
	conversation TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	sender TEXT NOT NULL, 
	name TEXT NOT NULL, 
	address TEXT NOT NULL, 
	trial BOOLEAN NOT NULL, 
	posted INTEGER NOT NULL, 
	PRIMARY KEY (conversation), 
	FOREIGN KEY(conversation) REFERENCES conversations (id) ON DELETE CASCADE
);
CREATE TABLE codes (
	hash TEXT NOT NULL, 
	purpose TEXT NOT NULL, 
	value JSON NOT NULL, 
	expires_at BIGINT NOT NULL, 
	PRIMARY KEY (hash)
);
CREATE TABLE conversations (
	id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	user TEXT NOT NULL, 
	bot TEXT NOT NULL, 
	version INTEGER, 
	retention BIGINT, 
	title TEXT, 
	active_at BIGINT NOT NULL, 
	resume BOOLEAN NOT NULL, 
	node TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "conversations" VALUES('ab3476ce736698372143bf53','call','owner','free',1,NULL,NULL,1798915855179,0,NULL);
INSERT INTO "conversations" VALUES('35664e8b259dc9c95734dc2b','call','owner','free',1,NULL,NULL,1798915855198,1,NULL);
INSERT INTO "conversations" VALUES('6b4146f94d2fbd930608166b','call','owner','free',1,NULL,NULL,1798915856223,1,NULL);
CREATE TABLE definitions (
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	draft JSON NOT NULL, 
	revision INTEGER NOT NULL, 
	published INTEGER, 
	updated_at BIGINT NOT NULL, 
	PRIMARY KEY (kind, name)
);
INSERT INTO "definitions" VALUES('bot','free','{"kind":"bot","name":"free","bindings":[{"tool":"command:shop/add","approval":false},{"tool":"command:shop/hold","approval":false},{"tool":"command:shop/pay"}]}',1,1,1798915852960);
CREATE TABLE handles (
	conversation TEXT NOT NULL, 
	id TEXT NOT NULL, 
	value JSON NOT NULL, 
	PRIMARY KEY (conversation, id), 
	FOREIGN KEY(conversation) REFERENCES conversations (id) ON DELETE CASCADE
);
CREATE TABLE links (
	user TEXT NOT NULL, 
	circle TEXT NOT NULL, 
	PRIMARY KEY (user)
);
CREATE TABLE log (
	conversation TEXT NOT NULL, 
	seq INTEGER NOT NULL, 
	at BIGINT NOT NULL, 
	events JSON NOT NULL, 
	notes JSON NOT NULL, 
	PRIMARY KEY (conversation, seq), 
	FOREIGN KEY(conversation) REFERENCES conversations (id) ON DELETE CASCADE
);
INSERT INTO "log" VALUES('ab3476ce736698372143bf53',1,1798915855162,'[{"type":"group","members":[{"id":"58d1bbed5554f157/shop","name":"shop","title":"Shop","origin":"http://localhost:3000","label":"shop","automatic":false}]},{"type":"run_started","run":"call","kind":"call"}]','[["fact","life","d7491d8c8ea3c231d5d27a3a"],["run","call","call",{"alias":"add","app":"shop","declaration":{"name":"add","description":"Does add.","input":{"type":"object"}},"binding":0,"arguments":{"n":1}},{"kind":"token","user":"owner","name":"Billing","origin":"program","scopes":["call","chat"],"roles":[],"tenant":"","claims":{},"local":true,"credential":"6b2a3cd3","bot":null,"anywhere":false,"until":null,"host":null},false]]');
INSERT INTO "log" VALUES('ab3476ce736698372143bf53',2,1798915855173,'[{"type":"call","call":{"id":"e4d8244e7fcd63d06e6235e7","run":"call","batch":"e4d8244e7fcd63d06e6235e7","tool":"command:shop/add","name":"add","title":"Add","status":"queued","arguments":{"n":1},"handles":{},"read_only":false,"undoable":false,"edited":false}}]','[]');
INSERT INTO "log" VALUES('ab3476ce736698372143bf53',3,1798915855175,'[{"type":"call","call":{"id":"e4d8244e7fcd63d06e6235e7","run":"call","batch":"e4d8244e7fcd63d06e6235e7","tool":"command:shop/add","name":"add","title":"Add","status":"running","arguments":{"n":1},"handles":{},"app":{"id":"58d1bbed5554f157/shop","name":"shop","title":"Shop","origin":"http://localhost:3000"},"load":"b94dd00749044c209dd162608f61ea8c","read_only":false,"undoable":false,"edited":false,"started_at":1798915855175}}]','[["step","call","e4d8244e7fcd63d06e6235e7",{"attempt":1}]]');
INSERT INTO "log" VALUES('ab3476ce736698372143bf53',4,1798915855179,'[{"type":"call","call":{"id":"e4d8244e7fcd63d06e6235e7","run":"call","batch":"e4d8244e7fcd63d06e6235e7","tool":"command:shop/add","name":"add","title":"Add","status":"ok","arguments":{"n":1},"handles":{},"app":{"id":"58d1bbed5554f157/shop","name":"shop","title":"Shop","origin":"http://localhost:3000"},"load":"b94dd00749044c209dd162608f61ea8c","read_only":false,"undoable":false,"edited":false,"result":{"n":1},"started_at":1798915855175,"ended_at":1798915855179}},{"type":"run_ended","run":"call","status":"done"}]','[]');
INSERT INTO "log" VALUES('35664e8b259dc9c95734dc2b',1,1798915855203,'[{"type":"group","members":[{"id":"58d1bbed5554f157/shop","name":"shop","title":"Shop","origin":"http://localhost:3000","label":"shop","automatic":false}]},{"type":"run_started","run":"call","kind":"call"},{"type":"call","call":{"id":"a0f4f942f2b2f56e9a48d8fe","run":"call","batch":"a0f4f942f2b2f56e9a48d8fe","tool":"command:shop/pay","name":"pay","title":"Pay","status":"waiting","arguments":{"n":2},"handles":{},"app":{"id":"58d1bbed5554f157/shop","name":"shop","title":"Shop","origin":"http://localhost:3000"},"read_only":false,"undoable":false,"interrupt":{"kind":"approval","id":"c36e6703e00058f4a832c2e1","input":{"type":"object"},"locked":[],"changes":[]},"edited":false}}]','[["fact","life","28a6777a57988f702260d8d3"],["run","call","call",{"alias":"pay","app":"shop","declaration":{"name":"pay","description":"Does pay.","input":{"type":"object"}},"binding":2,"arguments":{"n":2}},{"kind":"token","user":"owner","name":"Billing","origin":"program","scopes":["call","chat"],"roles":[],"tenant":"","claims":{},"local":true,"credential":"6b2a3cd3","bot":null,"anywhere":false,"until":null,"host":null},false],["step","call","a0f4f942f2b2f56e9a48d8fe",{"free":{"n":2},"approved":false}],["step","call","a0f4f942f2b2f56e9a48d8fe",{"free":{"n":2},"approved":false,"watched":[],"app":"58d1bbed5554f157/shop"}]]');
INSERT INTO "log" VALUES('6b4146f94d2fbd930608166b',1,1798915856223,'[{"type":"group","members":[{"id":"58d1bbed5554f157/shop","name":"shop","title":"Shop","origin":"http://localhost:3000","label":"shop","automatic":false}]},{"type":"run_started","run":"call","kind":"call"},{"type":"call","call":{"id":"2b8a9e2bb3850db100ced4ce","run":"call","batch":"2b8a9e2bb3850db100ced4ce","tool":"command:shop/hold","name":"hold","title":"Hold","status":"queued","arguments":{},"handles":{},"read_only":false,"undoable":false,"edited":false}}]','[["fact","life","810a88041a519188058f96ff"],["run","call","call",{"alias":"hold","app":"shop","declaration":{"name":"hold","description":"Does hold.","input":{"type":"object","properties":{"n":{"type":"integer"}}}},"binding":1,"arguments":{}},{"kind":"token","user":"owner","name":"Billing","origin":"program","scopes":["call","chat"],"roles":[],"tenant":"","claims":{},"local":true,"credential":"6b2a3cd3","bot":null,"anywhere":false,"until":null,"host":null},false]]');
INSERT INTO "log" VALUES('6b4146f94d2fbd930608166b',2,1798915856229,'[{"type":"call","call":{"id":"2b8a9e2bb3850db100ced4ce","run":"call","batch":"2b8a9e2bb3850db100ced4ce","tool":"command:shop/hold","name":"hold","title":"Hold","status":"running","arguments":{},"handles":{},"app":{"id":"58d1bbed5554f157/shop","name":"shop","title":"Shop","origin":"http://localhost:3000"},"load":"b94dd00749044c209dd162608f61ea8c","read_only":false,"undoable":false,"edited":false,"started_at":1798915856228}}]','[["step","call","2b8a9e2bb3850db100ced4ce",{"attempt":1}]]');
CREATE TABLE memory_chunks (
	source TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	location TEXT NOT NULL, 
	text TEXT NOT NULL, 
	vector BLOB NOT NULL, 
	PRIMARY KEY (source, number), 
	FOREIGN KEY(source) REFERENCES memory_sources (id) ON DELETE CASCADE
);
CREATE TABLE memory_sources (
	id TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	bot TEXT NOT NULL, 
	collection INTEGER NOT NULL, 
	tenant TEXT NOT NULL, 
	user TEXT NOT NULL, 
	conversation TEXT, 
	name TEXT NOT NULL, 
	lesson TEXT NOT NULL, 
	title TEXT NOT NULL, 
	url TEXT, 
	model TEXT NOT NULL, 
	chunks INTEGER NOT NULL, 
	notes JSON NOT NULL, 
	learned_at BIGINT NOT NULL, 
	ready BOOLEAN NOT NULL, 
	mark INTEGER NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(conversation) REFERENCES conversations (id) ON DELETE CASCADE
);
CREATE TABLE memory_trainings (
	id TEXT NOT NULL, 
	bot TEXT NOT NULL, 
	collection INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	standing TEXT, 
	status TEXT NOT NULL, 
	done INTEGER NOT NULL, 
	total INTEGER NOT NULL, 
	message TEXT, 
	updated_at BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE nodes (
	id TEXT NOT NULL, 
	lease_until BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE object_vectors (
	type TEXT NOT NULL, 
	shelf TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	vector BLOB NOT NULL, 
	PRIMARY KEY (type, shelf, digest)
);
CREATE TABLE objects (
	type TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	data JSON NOT NULL, 
	PRIMARY KEY (type, tenant, "key")
)
 WITHOUT ROWID

;
CREATE TABLE origins (
	origin TEXT NOT NULL, 
	PRIMARY KEY (origin)
);
CREATE TABLE secrets (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	updated_at BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE state_holds (
	call TEXT NOT NULL, 
	conversation TEXT NOT NULL, 
	run TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	PRIMARY KEY (call), 
	FOREIGN KEY(conversation) REFERENCES conversations (id) ON DELETE CASCADE
);
CREATE TABLE tokens (
	id TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	scopes JSON NOT NULL, 
	bot TEXT, 
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (hash)
);
INSERT INTO "tokens" VALUES('6b2a3cd3','281fb47f74855e8272e349e2eaf2ffb63a4e8c8cbc57addec1a7925c7cc8fb6c','token','Billing','["call","chat"]',NULL,1798915853043);
CREATE TABLE usage (
	at BIGINT NOT NULL, 
	user TEXT NOT NULL, 
	bot TEXT NOT NULL, 
	model TEXT NOT NULL, 
	input_tokens INTEGER NOT NULL, 
	output_tokens INTEGER NOT NULL, 
	duration INTEGER NOT NULL
);
CREATE TABLE versions (
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	body JSON NOT NULL, 
	published_at BIGINT NOT NULL, 
	published_by TEXT NOT NULL, 
	PRIMARY KEY (kind, name, version)
);
INSERT INTO "versions" VALUES('bot','free',1,'{"kind":"bot","name":"free","bindings":[{"tool":"command:shop/add","approval":false},{"tool":"command:shop/hold","approval":false},{"tool":"command:shop/pay"}]}',1798915852965,'File');
CREATE INDEX ix_audit_at ON audit (at);
CREATE INDEX ix_channel_arrivals_conversation ON channel_arrivals (conversation);
CREATE INDEX conversations_listed ON conversations (user, active_at) WHERE title IS NOT NULL;
CREATE INDEX conversations_to_resume ON conversations (resume) WHERE resume;
CREATE INDEX ix_memory_trainings_bot ON memory_trainings (bot);
CREATE INDEX ix_usage_at ON usage (at);
CREATE INDEX usage_of_user ON usage (user, at);
CREATE INDEX applied_edits_by_conversation ON applied_edits (conversation);
CREATE INDEX channel_outbox_unsent ON channel_outbox (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_channel_threads_channel ON channel_threads (channel);
CREATE INDEX ix_memory_sources_bot ON memory_sources (bot);
CREATE INDEX ix_memory_sources_user ON memory_sources (user);
CREATE INDEX memory_sources_by_conversation ON memory_sources (conversation);
CREATE INDEX memory_sources_by_name ON memory_sources (scope, name);
CREATE INDEX memory_sources_by_scope ON memory_sources (scope, ready, mark);
CREATE INDEX ix_state_holds_subject ON state_holds (subject);
CREATE INDEX state_holds_by_conversation ON state_holds (conversation);
DELETE FROM "sqlite_sequence";
COMMIT;

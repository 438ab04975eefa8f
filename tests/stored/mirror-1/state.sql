PRAGMA application_id = 1667527267;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE claims (
        target BLOB NOT NULL,
        digest TEXT NOT NULL,
        profile TEXT NOT NULL,
        name BLOB NOT NULL,
        PRIMARY KEY (target, digest, profile, name)
    ) WITHOUT ROWID;
INSERT INTO "claims" VALUES(X'302E6F707573','be85679321eefa5fbe4061ea165850cc','default',X'302E666C6163');
INSERT INTO "claims" VALUES(X'312E6F707573','c6fc28fb3f008d64907683800499b9bd','default',X'312E666C6163');
INSERT INTO "claims" VALUES(X'322E6F707573','c83233085bb440a001e0f05bd03eb653','default',X'322E666C6163');
INSERT INTO "claims" VALUES(X'332E6F707573','a93182f95770845dd35c1f14928714fe','default',X'332E666C6163');
INSERT INTO "claims" VALUES(X'342E6F707573','d9343a420494d5013d964dcc2e158b22','default',X'342E666C6163');
CREATE TABLE files (
        id INTEGER PRIMARY KEY,
        profile TEXT NOT NULL,
        name BLOB NOT NULL,
        size INTEGER NOT NULL,
        mtime_ns INTEGER NOT NULL,
        seconds REAL NOT NULL,
        lossy INTEGER NOT NULL,
        identity TEXT,
        present INTEGER NOT NULL DEFAULT 1,
        last_job INTEGER NOT NULL,
        UNIQUE (profile, name)
    );
INSERT INTO "files" VALUES(1,'default',X'302E666C6163',3281,1000000000000000000,0.05,0,'51d9f06fd155da2696896321feec34e8',1,1);
INSERT INTO "files" VALUES(2,'default',X'312E666C6163',9708,1000000000000000000,0.15,0,'6d4f20430c35f8889528c744816121c7',1,2);
INSERT INTO "files" VALUES(3,'default',X'322E666C6163',6490,1000000000000000000,0.1,0,'17848dab14af324d0d00773bb49f1779',1,3);
INSERT INTO "files" VALUES(4,'default',X'332E666C6163',6482,1000000000000000000,0.1,0,'a934d4cdf3df7fd792dd904da7cae283',1,4);
INSERT INTO "files" VALUES(5,'default',X'342E666C6163',3341,1000000000000000000,0.05,0,'e1745f03bf76fcd6bac470ffeaadcc95',1,5);
CREATE TABLE jobs (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        path BLOB NOT NULL,
        profile TEXT NOT NULL,
        state TEXT NOT NULL DEFAULT 'queued',
        file INTEGER,
        attempts INTEGER NOT NULL DEFAULT 0,
        due REAL NOT NULL DEFAULT 0,
        created REAL NOT NULL,
        finished REAL,
        result TEXT NOT NULL DEFAULT '{}',
        unsent INTEGER NOT NULL DEFAULT 0
    );
INSERT INTO "jobs" VALUES(1,'d308d3a4f42936171488',X'2F7372762F6D656469612F6C6962726172792F302E666C6163','default','done',1,0,0.0,1.79858345544920778273e+09,1.79858345595019435882e+09,'{"codec": "opus:40k", "bytes": 497, "source_bytes": 3281, "notes": [], "certified": false, "output": "/srv/media/mirror/0.opus", "action": "encoded"}',1);
INSERT INTO "jobs" VALUES(2,'8a6354f0e666e760762f',X'2F7372762F6D656469612F6C6962726172792F312E666C6163','default','done',2,0,0.0,1.79858345544930815695e+09,1.79858345596118569375e+09,'{"codec": "opus:40k", "bytes": 1102, "source_bytes": 9708, "notes": [], "certified": false, "output": "/srv/media/mirror/1.opus", "action": "encoded"}',1);
INSERT INTO "jobs" VALUES(3,'62125fef2beb6e657553',X'2F7372762F6D656469612F6C6962726172792F322E666C6163','default','done',3,0,0.0,1.79858345544932675362e+09,1.79858345597426819801e+09,'{"codec": "opus:40k", "bytes": 806, "source_bytes": 6490, "notes": [], "certified": false, "output": "/srv/media/mirror/2.opus", "action": "encoded"}',1);
INSERT INTO "jobs" VALUES(4,'4f61606df858f6d671c9',X'2F7372762F6D656469612F6C6962726172792F332E666C6163','default','done',4,0,0.0,1.79858345544934129711e+09,1.79858345598938536638e+09,'{"codec": "opus:40k", "bytes": 796, "source_bytes": 6482, "notes": [], "certified": false, "output": "/srv/media/mirror/3.opus", "action": "encoded"}',1);
INSERT INTO "jobs" VALUES(5,'23ca39b5f8cbbdbb8fc0',X'2F7372762F6D656469612F6C6962726172792F342E666C6163','default','done',5,0,0.0,1.79858345544935345648e+09,1.79858345600533509251e+09,'{"codec": "opus:40k", "bytes": 486, "source_bytes": 3341, "notes": [], "certified": false, "output": "/srv/media/mirror/4.opus", "action": "encoded"}',1);
CREATE TABLE measurements (
        id INTEGER PRIMARY KEY,
        identity TEXT NOT NULL,
        offset_ms INTEGER NOT NULL,
        codec TEXT NOT NULL,
        criterion TEXT NOT NULL,
        version TEXT NOT NULL,
        value REAL,  -- NULL: the clip is silent
        UNIQUE (identity, offset_ms, codec, criterion, version)
    );
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "meta" VALUES('id','"ea2f4f691be4"');
INSERT INTO "meta" VALUES('keys/default','[["opus:40k", "kbps", "opus.1 av.18.1.1 kbps.1 caps.0.0"], ["opus:40k", "peaq", "opus.1 av.18.1.1 peaq.1 caps.0.0"], ["opus:40k", "size", "opus.1 av.18.1.1 size.1 caps.0.0"]]');
CREATE TABLE outputs (
        profile TEXT NOT NULL,
        name BLOB NOT NULL,
        target BLOB NOT NULL,
        size INTEGER NOT NULL,
        mtime_ns INTEGER NOT NULL,
        identity TEXT,
        recipe TEXT NOT NULL,
        certified INTEGER NOT NULL,
        job TEXT NOT NULL,
        result TEXT NOT NULL,
        PRIMARY KEY (profile, name)
    );
INSERT INTO "outputs" VALUES('default',X'302E666C6163',X'302E6F707573',3281,1000000000000000000,'51d9f06fd155da2696896321feec34e8','opus:40k caps 0 0',0,'d308d3a4f42936171488','{"codec": "opus:40k", "bytes": 497, "source_bytes": 3281, "notes": [], "certified": false, "output": "/srv/media/mirror/0.opus", "action": "encoded"}');
INSERT INTO "outputs" VALUES('default',X'312E666C6163',X'312E6F707573',9708,1000000000000000000,'6d4f20430c35f8889528c744816121c7','opus:40k caps 0 0',0,'8a6354f0e666e760762f','{"codec": "opus:40k", "bytes": 1102, "source_bytes": 9708, "notes": [], "certified": false, "output": "/srv/media/mirror/1.opus", "action": "encoded"}');
INSERT INTO "outputs" VALUES('default',X'322E666C6163',X'322E6F707573',6490,1000000000000000000,'17848dab14af324d0d00773bb49f1779','opus:40k caps 0 0',0,'62125fef2beb6e657553','{"codec": "opus:40k", "bytes": 806, "source_bytes": 6490, "notes": [], "certified": false, "output": "/srv/media/mirror/2.opus", "action": "encoded"}');
INSERT INTO "outputs" VALUES('default',X'332E666C6163',X'332E6F707573',6482,1000000000000000000,'a934d4cdf3df7fd792dd904da7cae283','opus:40k caps 0 0',0,'4f61606df858f6d671c9','{"codec": "opus:40k", "bytes": 796, "source_bytes": 6482, "notes": [], "certified": false, "output": "/srv/media/mirror/3.opus", "action": "encoded"}');
INSERT INTO "outputs" VALUES('default',X'342E666C6163',X'342E6F707573',3341,1000000000000000000,'e1745f03bf76fcd6bac470ffeaadcc95','opus:40k caps 0 0',0,'23ca39b5f8cbbdbb8fc0','{"codec": "opus:40k", "bytes": 486, "source_bytes": 3341, "notes": [], "certified": false, "output": "/srv/media/mirror/4.opus", "action": "encoded"}');
CREATE TABLE plays (
        number INTEGER PRIMARY KEY,
        profile TEXT NOT NULL,
        codec TEXT NOT NULL,
        measured TEXT NOT NULL
    );
CREATE TABLE ratings (
        number INTEGER PRIMARY KEY,
        profile TEXT NOT NULL,
        listener TEXT NOT NULL,
        item TEXT NOT NULL,
        codec TEXT NOT NULL,
        score REAL NOT NULL,  -- scaled to 0..1
        UNIQUE (profile, listener, item, codec, score)
    );
CREATE TABLE tallies (state TEXT PRIMARY KEY, jobs INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO "tallies" VALUES('done',5);
INSERT INTO "tallies" VALUES('failed',0);
INSERT INTO "tallies" VALUES('queued',0);
CREATE INDEX jobs_new ON jobs (number) WHERE state = 'queued' AND file IS NULL;
CREATE INDEX jobs_ready ON jobs (profile, number) WHERE state = 'queued' AND file IS NOT NULL;
CREATE INDEX jobs_age ON jobs (created) WHERE state = 'queued';
CREATE INDEX jobs_failed ON jobs (finished) WHERE state = 'failed';
CREATE INDEX jobs_unsent ON jobs (number) WHERE unsent;
CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN
        UPDATE tallies SET jobs = jobs + 1 WHERE state = new.state;
    END;
CREATE TRIGGER job_moved AFTER UPDATE OF state ON jobs BEGIN
        UPDATE tallies SET jobs = jobs - 1 WHERE state = old.state;
        UPDATE tallies SET jobs = jobs + 1 WHERE state = new.state;
    END;
COMMIT;

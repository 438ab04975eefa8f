PRAGMA application_id = 1667527267;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE claims (
        target BLOB NOT NULL,
        digest TEXT NOT NULL,
        profile TEXT NOT NULL,
        name BLOB NOT NULL, folded BLOB,
        PRIMARY KEY (target, digest, profile, name)
    ) WITHOUT ROWID;
INSERT INTO "claims" VALUES(X'302E6F707573','29f344d48fb1f2512e03d665a1ab04f0','default',X'302E666C6163',X'302E6F707573');
INSERT INTO "claims" VALUES(X'312E6F707573','048cf10cf01a9bc9be95e66a592f84ca','default',X'312E666C6163',X'312E6F707573');
INSERT INTO "claims" VALUES(X'322E6F707573','29c763b06c569cfcee2306e9c81fbbc9','default',X'322E666C6163',X'322E6F707573');
INSERT INTO "claims" VALUES(X'332E6F707573','414a9e3035d8a7635e3ec9983322a1f2','default',X'332E666C6163',X'332E6F707573');
INSERT INTO "claims" VALUES(X'342E6F707573','24a5ea7531fed55bb6adc5725a4dc28e','default',X'342E666C6163',X'342E6F707573');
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
INSERT INTO "files" VALUES(1,'default',X'302E666C6163',9708,1000000000000000000,0.15,0,'6d4f20430c35f8889528c744816121c7',1,6);
INSERT INTO "files" VALUES(2,'default',X'312E666C6163',3281,1000000000000000000,0.05,0,'51d9f06fd155da2696896321feec34e8',1,7);
INSERT INTO "files" VALUES(3,'default',X'322E666C6163',6482,1000000000000000000,0.1,0,'a934d4cdf3df7fd792dd904da7cae283',1,8);
INSERT INTO "files" VALUES(4,'default',X'332E666C6163',6490,1000000000000000000,0.1,0,'17848dab14af324d0d00773bb49f1779',1,9);
INSERT INTO "files" VALUES(5,'default',X'342E666C6163',3341,1000000000000000000,0.05,0,'e1745f03bf76fcd6bac470ffeaadcc95',1,5);
CREATE TABLE holdings (
        profile, recipe, codec, certified, edition, missed, files, bytes, seconds,
        PRIMARY KEY (profile, recipe, codec, certified, edition, missed)
    ) WITHOUT ROWID;
INSERT INTO "holdings" VALUES('default','opus:40k caps 0 0','opus:40k',0,2,0,5,4987,4.49999999999999955591e-01);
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
    , name BLOB NOT NULL DEFAULT x'', companion INTEGER NOT NULL DEFAULT 0);
INSERT INTO "jobs" VALUES(1,'d308d3a4f42936171488',X'2F7372762F6D656469612F6C6962726172792F302E666C6163','default','done',1,0,0.0,1.79858347007618832582e+09,1.79858347043534278876e+09,'{"codec": "opus:40k", "bytes": 638, "notes": [], "source_bytes": 3281, "certified": false, "output": "/srv/media/mirror/0.opus", "action": "encoded"}',1,X'302E666C6163',0);
INSERT INTO "jobs" VALUES(2,'8a6354f0e666e760762f',X'2F7372762F6D656469612F6C6962726172792F312E666C6163','default','done',2,0,0.0,1.79858347007628774642e+09,1.79858347045004701618e+09,'{"codec": "opus:40k", "bytes": 1243, "notes": [], "source_bytes": 9708, "certified": false, "output": "/srv/media/mirror/1.opus", "action": "encoded"}',1,X'312E666C6163',0);
INSERT INTO "jobs" VALUES(3,'62125fef2beb6e657553',X'2F7372762F6D656469612F6C6962726172792F322E666C6163','default','done',3,0,0.0,1.79858347007631349566e+09,1.79858347046538305288e+09,'{"codec": "opus:40k", "bytes": 947, "notes": [], "source_bytes": 6490, "certified": false, "output": "/srv/media/mirror/2.opus", "action": "encoded"}',1,X'322E666C6163',0);
INSERT INTO "jobs" VALUES(4,'4f61606df858f6d671c9',X'2F7372762F6D656469612F6C6962726172792F332E666C6163','default','done',4,0,0.0,1.79858347007633304591e+09,1.79858347048493218429e+09,'{"codec": "opus:40k", "bytes": 937, "notes": [], "source_bytes": 6482, "certified": false, "output": "/srv/media/mirror/3.opus", "action": "encoded"}',1,X'332E666C6163',0);
INSERT INTO "jobs" VALUES(5,'23ca39b5f8cbbdbb8fc0',X'2F7372762F6D656469612F6C6962726172792F342E666C6163','default','done',5,0,0.0,1.79858347007635116575e+09,1.79858347049621486663e+09,'{"codec": "opus:40k", "bytes": 627, "notes": [], "source_bytes": 3341, "certified": false, "output": "/srv/media/mirror/4.opus", "action": "encoded"}',1,X'342E666C6163',0);
INSERT INTO "jobs" VALUES(6,'98bac0a92025c9f26bcd',X'2F7372762F6D656469612F6C6962726172792F302E666C6163','default','done',1,0,0.0,1.79858347147409272192e+09,1.79858347199552297593e+09,'{"codec": "opus:40k", "bytes": 1243, "notes": [], "source_bytes": 9708, "certified": false, "output": "/srv/media/mirror/0.opus", "action": "copied"}',1,X'302E666C6163',0);
INSERT INTO "jobs" VALUES(7,'281cdbc3f03c33f7b842',X'2F7372762F6D656469612F6C6962726172792F312E666C6163','default','done',2,0,0.0,1.79858347147485303878e+09,1.79858347201144790645e+09,'{"codec": "opus:40k", "bytes": 1243, "notes": [], "source_bytes": 3281, "certified": false, "output": "/srv/media/mirror/1.opus", "action": "copied"}',1,X'312E666C6163',0);
INSERT INTO "jobs" VALUES(8,'2fd400f24e1b914a7e7a',X'2F7372762F6D656469612F6C6962726172792F322E666C6163','default','done',3,0,0.0,1.79858347147489714629e+09,1.79858347202974033348e+09,'{"codec": "opus:40k", "bytes": 937, "notes": [], "source_bytes": 6482, "certified": false, "output": "/srv/media/mirror/2.opus", "action": "copied"}',1,X'322E666C6163',0);
INSERT INTO "jobs" VALUES(9,'3453940536cbbc995dcb',X'2F7372762F6D656469612F6C6962726172792F332E666C6163','default','done',4,0,0.0,1.79858347147492861751e+09,1.79858347203651380537e+09,'{"codec": "opus:40k", "bytes": 937, "notes": [], "source_bytes": 6490, "certified": false, "output": "/srv/media/mirror/3.opus", "action": "copied"}',1,X'332E666C6163',0);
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
CREATE TABLE mentions (
        profile TEXT NOT NULL,
        companion BLOB NOT NULL,
        track BLOB NOT NULL,
        PRIMARY KEY (profile, companion, track)
    ) WITHOUT ROWID;
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "meta" VALUES('id','"2999d2dc8a77"');
INSERT INTO "meta" VALUES('keys/default','[["opus:40k", "quality", "opus.2 av.18.1.1 quality.1 caps.0.0"], ["opus:40k", "kbps", "opus.2 av.18.1.1 kbps.2 caps.0.0"], ["opus:40k", "peaq", "opus.2 av.18.1.1 peaq.1 caps.0.0"], ["opus:40k", "size", "opus.2 av.18.1.1 size.2 caps.0.0"]]');
INSERT INTO "meta" VALUES('settings/default','["[(Codec(family=''opus'', mode=''vbr'', level=40),), Caps(rate=None, channels=None), Style(id3=''2.4'', art=''keep''), True][''copy'', None]", 1798583470.0660455]');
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
        result TEXT NOT NULL, style TEXT NOT NULL DEFAULT '', edition INTEGER NOT NULL DEFAULT 1, seconds REAL NOT NULL DEFAULT 0,
        PRIMARY KEY (profile, name)
    );
INSERT INTO "outputs" VALUES('default',X'342E666C6163',X'342E6F707573',3341,1000000000000000000,'e1745f03bf76fcd6bac470ffeaadcc95','opus:40k caps 0 0',0,'23ca39b5f8cbbdbb8fc0','{"codec": "opus:40k", "bytes": 627, "notes": [], "source_bytes": 3341, "certified": false, "output": "/srv/media/mirror/4.opus", "action": "encoded"}','',2,0.05);
INSERT INTO "outputs" VALUES('default',X'302E666C6163',X'302E6F707573',9708,1000000000000000000,'6d4f20430c35f8889528c744816121c7','opus:40k caps 0 0',0,'98bac0a92025c9f26bcd','{"codec": "opus:40k", "bytes": 1243, "notes": [], "source_bytes": 9708, "certified": false, "output": "/srv/media/mirror/0.opus", "action": "copied"}','',2,0.15);
INSERT INTO "outputs" VALUES('default',X'312E666C6163',X'312E6F707573',3281,1000000000000000000,'51d9f06fd155da2696896321feec34e8','opus:40k caps 0 0',0,'281cdbc3f03c33f7b842','{"codec": "opus:40k", "bytes": 1243, "notes": [], "source_bytes": 3281, "certified": false, "output": "/srv/media/mirror/1.opus", "action": "copied"}','',2,0.05);
INSERT INTO "outputs" VALUES('default',X'322E666C6163',X'322E6F707573',6482,1000000000000000000,'a934d4cdf3df7fd792dd904da7cae283','opus:40k caps 0 0',0,'2fd400f24e1b914a7e7a','{"codec": "opus:40k", "bytes": 937, "notes": [], "source_bytes": 6482, "certified": false, "output": "/srv/media/mirror/2.opus", "action": "copied"}','',2,0.1);
INSERT INTO "outputs" VALUES('default',X'332E666C6163',X'332E6F707573',6490,1000000000000000000,'17848dab14af324d0d00773bb49f1779','opus:40k caps 0 0',0,'3453940536cbbc995dcb','{"codec": "opus:40k", "bytes": 937, "notes": [], "source_bytes": 6490, "certified": false, "output": "/srv/media/mirror/3.opus", "action": "copied"}','',2,0.1);
CREATE TABLE plays (
        number INTEGER PRIMARY KEY,
        profile TEXT NOT NULL,
        codec TEXT NOT NULL,
        measured TEXT NOT NULL
    );
CREATE TABLE pools (
        profile TEXT NOT NULL,
        lossy INTEGER NOT NULL,  -- 2: files with no clips, such as pictures
        files INTEGER NOT NULL,
        clips INTEGER NOT NULL,
        seconds REAL NOT NULL,
        bytes INTEGER NOT NULL,
        turnover INTEGER NOT NULL,
        PRIMARY KEY (profile, lossy)
    ) WITHOUT ROWID;
INSERT INTO "pools" VALUES('default',2,5,0,4.49999999999999955591e-01,29302,0);
CREATE TABLE ratings (
        number INTEGER PRIMARY KEY,
        profile TEXT NOT NULL,
        listener TEXT NOT NULL,
        item TEXT NOT NULL,
        codec TEXT NOT NULL,
        score REAL NOT NULL,  -- scaled to 0..1
        UNIQUE (profile, listener, item, codec, score)
    );
CREATE TABLE snapshots (profile TEXT PRIMARY KEY, members BLOB NOT NULL);
CREATE TABLE tallies (
        profile TEXT NOT NULL,
        state TEXT NOT NULL,
        jobs INTEGER NOT NULL,
        PRIMARY KEY (profile, state)
    ) WITHOUT ROWID;
INSERT INTO "tallies" VALUES('default','done',9);
INSERT INTO "tallies" VALUES('default','queued',0);
CREATE INDEX jobs_new ON jobs (number) WHERE state = 'queued' AND file IS NULL;
CREATE INDEX jobs_age ON jobs (created) WHERE state = 'queued';
CREATE INDEX jobs_failed ON jobs (finished) WHERE state = 'failed';
CREATE INDEX jobs_unsent ON jobs (number) WHERE unsent;
CREATE INDEX jobs_ready ON jobs (profile, companion, number)
        WHERE state = 'queued' AND file IS NOT NULL;
CREATE INDEX jobs_failed_names ON jobs (profile, name) WHERE state = 'failed';
CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN
        INSERT INTO tallies VALUES (new.profile, new.state, 1)
            ON CONFLICT DO UPDATE SET jobs = jobs + 1;
    END;
CREATE TRIGGER job_moved AFTER UPDATE OF state ON jobs BEGIN
        UPDATE tallies SET jobs = jobs - 1 WHERE profile = old.profile AND state = old.state;
        INSERT INTO tallies VALUES (new.profile, new.state, 1)
            ON CONFLICT DO UPDATE SET jobs = jobs + 1;
    END;
CREATE INDEX outputs_twins ON outputs (profile, identity);
CREATE INDEX claims_alike ON claims (folded);
CREATE VIEW sorts AS
    SELECT profile, recipe, json_extract(result, '$.codec') AS codec, certified, edition,
           json_extract(result, '$.guard.met') IS 0 AS missed,
           json_extract(result, '$.bytes') AS bytes, seconds, name
    FROM outputs;
CREATE TRIGGER output_added AFTER INSERT ON outputs BEGIN
        INSERT INTO holdings
        SELECT profile, recipe, codec, certified, edition, missed, 1, bytes, seconds
        FROM sorts WHERE profile = new.profile AND name = new.name
        ON CONFLICT DO UPDATE SET files = files + 1, bytes = bytes + excluded.bytes,
                                  seconds = seconds + excluded.seconds;
    END;
CREATE TRIGGER output_removed BEFORE DELETE ON outputs BEGIN
        INSERT INTO holdings
        SELECT profile, recipe, codec, certified, edition, missed, 0, bytes, seconds
        FROM sorts WHERE profile = old.profile AND name = old.name
        ON CONFLICT DO UPDATE SET files = files - 1, bytes = bytes - excluded.bytes,
                                  seconds = seconds - excluded.seconds;
    END;
CREATE INDEX mentions_of ON mentions (profile, track);
COMMIT;

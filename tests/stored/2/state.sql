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
INSERT INTO "claims" VALUES(X'612E6F707573','0267a895cb712ee104c15b11dd3fb1c7','bandit',X'612E666C6163',X'612E6F707573');
INSERT INTO "claims" VALUES(X'612E6F707573','64dd591eb4bbc67a09901e856765f6eb','default',X'612E666C6163',X'612E6F707573');
INSERT INTO "claims" VALUES(X'426AC3B6726B2C206C6976652E6F707573','99fc6d819fe6ef0e3d3f7373bf5fe156','default',X'426AC3B6726B2C206C6976652E666C6163',X'626AC3B6726B2C206C6976652E6F707573');
INSERT INTO "claims" VALUES(X'50686F6E652F632E6D3461','b495821e263c8a53c3a5a4f5e433e18f','phone',X'50686F6E652F632E666C6163',X'70686F6E652F632E6D3461');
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
INSERT INTO "files" VALUES(1,'default',X'612E666C6163',101530,1798369617156745910,1.5,0,'f05aecb595356b1eb6914e3aabcfcf3c',1,1);
INSERT INTO "files" VALUES(2,'default',X'426AC3B6726B2C206C6976652E666C6163',102646,1798369617310037851,1.5,0,'4ccc7724bbd346a3eeda58a85ba8144c',1,2);
INSERT INTO "files" VALUES(3,'phone',X'50686F6E652F632E666C6163',101867,1798369617417212009,1.5,0,'9c0f6db076cdc5082c2bec42964735ab',1,3);
INSERT INTO "files" VALUES(4,'bandit',X'612E666C6163',101530,1798369617156745910,1.5,0,'f05aecb595356b1eb6914e3aabcfcf3c',1,4);
CREATE TABLE holdings (
        profile, recipe, codec, certified, edition, missed, files, bytes, seconds,
        PRIMARY KEY (profile, recipe, codec, certified, edition, missed)
    ) WITHOUT ROWID;
INSERT INTO "holdings" VALUES('bandit','opus:32k caps 0 0','opus:32k',0,2,0,1,9370,1.5);
INSERT INTO "holdings" VALUES('default','opus:32k caps 0 0','opus:32k',1,2,0,2,19322,3.0);
INSERT INTO "holdings" VALUES('phone','guard 1.5 aac:64k caps 44100 1','aac:64k',0,2,0,1,13808,1.5);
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
INSERT INTO "jobs" VALUES(1,'a',X'2F7372762F6D656469612F617564696F2F612E666C6163','default','done',1,0,0.0,1.79836972618411684039e+09,1.79836975850159740443e+09,'{"codec": "opus:32k", "bytes": 9370, "notes": [], "source_bytes": 101530, "certified": true, "output": "/srv/media/out/a.opus", "action": "encoded"}',0,X'612E666C6163',0);
INSERT INTO "jobs" VALUES(2,'b',X'2F7372762F6D656469612F617564696F2F426AC3B6726B2C206C6976652E666C6163','default','done',2,0,0.0,1.79836972627466034884e+09,1.79836975835273265838e+09,'{"codec": "opus:32k", "bytes": 9952, "notes": [], "source_bytes": 102646, "certified": true, "output": "/srv/media/out/Bj\u00f6rk, live.opus", "action": "encoded"}',0,X'426AC3B6726B2C206C6976652E666C6163',0);
INSERT INTO "jobs" VALUES(3,'c',X'2F7372762F6D656469612F617564696F2F50686F6E652F632E666C6163','phone','done',3,0,0.0,1.7983697263427474499e+09,1.79836975409671354295e+09,'{"codec": "aac:64k", "bytes": 13808, "notes": ["resampled: from 48000 Hz to 44100 Hz"], "guard": {"floor": 1.5, "met": true, "worst_odg": -1.426, "mean_odg": -1.426, "worst_quality": 3.749, "mean_quality": 3.749}, "source_bytes": 101867, "certified": false, "output": "/srv/media/phone/Phone/c.m4a", "action": "encoded"}',0,X'50686F6E652F632E666C6163',0);
INSERT INTO "jobs" VALUES(4,'played',X'2F7372762F6D656469612F617564696F2F612E666C6163','bandit','done',4,0,0.0,1.79836972639396905902e+09,1.79836975197302961345e+09,'{"codec": "opus:32k", "bytes": 9370, "notes": [], "source_bytes": 101530, "certified": false, "output": "/srv/media/bandit/a.opus", "action": "encoded"}',0,X'612E666C6163',0);
INSERT INTO "jobs" VALUES(5,'lost',X'2F7372762F6D656469612F617564696F2F616273656E742E666C6163','default','failed',NULL,0,0.0,1.79836972643899536137e+09,1.79836974115399098397e+09,'{"error": "/srv/media/audio/absent.flac: No such file or directory", "reason": "missing"}',0,X'616273656E742E666C6163',0);
INSERT INTO "jobs" VALUES(6,'waiting',X'2F7372762F6D656469612F617564696F2F50686F6E652F632E666C6163','default','queued',NULL,0,0.0,1.79836976229323911666e+09,NULL,'{}',0,X'50686F6E652F632E666C6163',0);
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
INSERT INTO "measurements" VALUES(1,'f05aecb595356b1eb6914e3aabcfcf3c',0,'opus:32k','kbps','opus.2 av.18.1.1 kbps.2 caps.0.0',4.796266666666667078e+01);
INSERT INTO "measurements" VALUES(2,'f05aecb595356b1eb6914e3aabcfcf3c',0,'opus:32k','peaq','opus.2 av.18.1.1 peaq.1 caps.0.0',4.2781034393094630186e-01);
INSERT INTO "measurements" VALUES(3,'f05aecb595356b1eb6914e3aabcfcf3c',0,'opus:32k','size','opus.2 av.18.1.1 size.2 caps.0.0',6.24513888888888896167e-02);
INSERT INTO "measurements" VALUES(4,'f05aecb595356b1eb6914e3aabcfcf3c',0,'opus:32k','quality','opus.2 av.18.1.1 quality.1 caps.0.0',3.48868971684458);
INSERT INTO "measurements" VALUES(5,'f05aecb595356b1eb6914e3aabcfcf3c',0,'mp3:v5','kbps','mp3.2 av.18.1.1 kbps.2 caps.0.0',67.072);
INSERT INTO "measurements" VALUES(6,'f05aecb595356b1eb6914e3aabcfcf3c',0,'mp3:v5','peaq','mp3.2 av.18.1.1 peaq.1 caps.0.0',5.88263686175182320958e-01);
INSERT INTO "measurements" VALUES(7,'f05aecb595356b1eb6914e3aabcfcf3c',0,'mp3:v5','size','mp3.2 av.18.1.1 size.2 caps.0.0',8.73333333333333322601e-02);
INSERT INTO "measurements" VALUES(8,'f05aecb595356b1eb6914e3aabcfcf3c',0,'mp3:v5','quality','mp3.2 av.18.1.1 quality.1 caps.0.0',3.25831781752754956471e+00);
INSERT INTO "measurements" VALUES(9,'9c0f6db076cdc5082c2bec42964735ab',0,'aac:64k','kbps','aac.2 av.18.1.1 kbps.2 caps.44100.1',6.58986666666666707223e+01);
INSERT INTO "measurements" VALUES(10,'9c0f6db076cdc5082c2bec42964735ab',0,'aac:64k','peaq','aac.2 av.18.1.1 peaq.1 caps.44100.1',3.56457472420443233218e-01);
INSERT INTO "measurements" VALUES(11,'9c0f6db076cdc5082c2bec42964735ab',0,'aac:64k','size','aac.2 av.18.1.1 size.2 caps.44100.1',8.58055555555555515834e-02);
INSERT INTO "measurements" VALUES(12,'9c0f6db076cdc5082c2bec42964735ab',0,'aac:64k','quality','aac.2 av.18.1.1 quality.1 caps.44100.1',3.74921122643756188352e+00);
INSERT INTO "measurements" VALUES(13,'4ccc7724bbd346a3eeda58a85ba8144c',0,'opus:32k','kbps','opus.2 av.18.1.1 kbps.2 caps.0.0',5.10666666666666628753e+01);
INSERT INTO "measurements" VALUES(14,'4ccc7724bbd346a3eeda58a85ba8144c',0,'opus:32k','peaq','opus.2 av.18.1.1 peaq.1 caps.0.0',0.272556780798758);
INSERT INTO "measurements" VALUES(15,'4ccc7724bbd346a3eeda58a85ba8144c',0,'opus:32k','size','opus.2 av.18.1.1 size.2 caps.0.0',6.64930555555555552471e-02);
INSERT INTO "measurements" VALUES(16,'4ccc7724bbd346a3eeda58a85ba8144c',0,'opus:32k','quality','opus.2 av.18.1.1 quality.1 caps.0.0',3.90587598722997);
INSERT INTO "measurements" VALUES(17,'4ccc7724bbd346a3eeda58a85ba8144c',0,'mp3:v5','kbps','mp3.2 av.18.1.1 kbps.2 caps.0.0',67.84);
INSERT INTO "measurements" VALUES(18,'4ccc7724bbd346a3eeda58a85ba8144c',0,'mp3:v5','peaq','mp3.2 av.18.1.1 peaq.1 caps.0.0',4.87302247527588772157e-01);
INSERT INTO "measurements" VALUES(19,'4ccc7724bbd346a3eeda58a85ba8144c',0,'mp3:v5','size','mp3.2 av.18.1.1 size.2 caps.0.0',8.83333333333333331482e-02);
INSERT INTO "measurements" VALUES(20,'4ccc7724bbd346a3eeda58a85ba8144c',0,'mp3:v5','quality','mp3.2 av.18.1.1 quality.1 caps.0.0',3.56604320240317029799e+00);
CREATE TABLE mentions (
        profile TEXT NOT NULL,
        companion BLOB NOT NULL,
        track BLOB NOT NULL,
        PRIMARY KEY (profile, companion, track)
    ) WITHOUT ROWID;
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "meta" VALUES('folder/PosixPath(''/srv/media/bandit'')','true');
INSERT INTO "meta" VALUES('folder/PosixPath(''/srv/media/car'')','true');
INSERT INTO "meta" VALUES('folder/PosixPath(''/srv/media/out'')','true');
INSERT INTO "meta" VALUES('folder/PosixPath(''/srv/media/panel'')','true');
INSERT INTO "meta" VALUES('folder/PosixPath(''/srv/media/phone'')','true');
INSERT INTO "meta" VALUES('id','"2ea7b97cc802"');
INSERT INTO "meta" VALUES('keys/bandit','[["opus:32k", "kbps", "opus.2 av.18.1.1 kbps.2 caps.0.0"], ["opus:32k", "peaq", "opus.2 av.18.1.1 peaq.1 caps.0.0"], ["opus:32k", "size", "opus.2 av.18.1.1 size.2 caps.0.0"], ["opus:32k", "quality", "opus.2 av.18.1.1 quality.1 caps.0.0"], ["mp3:v5", "kbps", "mp3.2 av.18.1.1 kbps.2 caps.0.0"], ["mp3:v5", "peaq", "mp3.2 av.18.1.1 peaq.1 caps.0.0"], ["mp3:v5", "size", "mp3.2 av.18.1.1 size.2 caps.0.0"], ["mp3:v5", "quality", "mp3.2 av.18.1.1 quality.1 caps.0.0"]]');
INSERT INTO "meta" VALUES('keys/car','[["mp3:v5", "kbps", "mp3.2 av.18.1.1 kbps.2 caps.0.0"], ["mp3:v5", "peaq", "mp3.2 av.18.1.1 peaq.1 caps.0.0"], ["mp3:v5", "size", "mp3.2 av.18.1.1 size.2 caps.0.0"], ["mp3:v5", "quality", "mp3.2 av.18.1.1 quality.1 caps.0.0"]]');
INSERT INTO "meta" VALUES('keys/default','[["opus:32k", "kbps", "opus.2 av.18.1.1 kbps.2 caps.0.0"], ["opus:32k", "peaq", "opus.2 av.18.1.1 peaq.1 caps.0.0"], ["opus:32k", "size", "opus.2 av.18.1.1 size.2 caps.0.0"], ["opus:32k", "quality", "opus.2 av.18.1.1 quality.1 caps.0.0"], ["mp3:v5", "kbps", "mp3.2 av.18.1.1 kbps.2 caps.0.0"], ["mp3:v5", "peaq", "mp3.2 av.18.1.1 peaq.1 caps.0.0"], ["mp3:v5", "size", "mp3.2 av.18.1.1 size.2 caps.0.0"], ["mp3:v5", "quality", "mp3.2 av.18.1.1 quality.1 caps.0.0"]]');
INSERT INTO "meta" VALUES('keys/panel','[["opus:32k", "kbps", "opus.2 av.18.1.1 kbps.2 caps.0.0"], ["opus:32k", "size", "opus.2 av.18.1.1 size.2 caps.0.0"], ["mp3:v5", "kbps", "mp3.2 av.18.1.1 kbps.2 caps.0.0"], ["mp3:v5", "size", "mp3.2 av.18.1.1 size.2 caps.0.0"]]');
INSERT INTO "meta" VALUES('keys/phone','[["aac:64k", "kbps", "aac.2 av.18.1.1 kbps.2 caps.44100.1"], ["aac:64k", "peaq", "aac.2 av.18.1.1 peaq.1 caps.44100.1"], ["aac:64k", "size", "aac.2 av.18.1.1 size.2 caps.44100.1"], ["aac:64k", "quality", "aac.2 av.18.1.1 quality.1 caps.44100.1"]]');
INSERT INTO "meta" VALUES('life/default/ca35b7c287d7c758','1');
INSERT INTO "meta" VALUES('paused','true');
INSERT INTO "meta" VALUES('race/default','{"setup": "76022dac7c71e9cc", "number": 0, "turnover": 2, "audio": [[1, "f05aecb595356b1eb6914e3aabcfcf3c"], [2, "4ccc7724bbd346a3eeda58a85ba8144c"]], "unreadable": []}');
INSERT INTO "meta" VALUES('shadowed/bandit','4');
INSERT INTO "meta" VALUES('shadowed/car','0');
INSERT INTO "meta" VALUES('shadowed/default','2');
INSERT INTO "meta" VALUES('shadowed/phone','3');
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
INSERT INTO "outputs" VALUES('bandit',X'612E666C6163',X'612E6F707573',101530,1798369617156745910,'f05aecb595356b1eb6914e3aabcfcf3c','opus:32k caps 0 0',0,'played','{"codec": "opus:32k", "bytes": 9370, "notes": [], "source_bytes": 101530, "certified": false, "output": "/srv/media/bandit/a.opus", "action": "encoded"}','',2,1.5);
INSERT INTO "outputs" VALUES('phone',X'50686F6E652F632E666C6163',X'50686F6E652F632E6D3461',101867,1798369617417212009,'9c0f6db076cdc5082c2bec42964735ab','guard 1.5 aac:64k caps 44100 1',0,'c','{"codec": "aac:64k", "bytes": 13808, "notes": ["resampled: from 48000 Hz to 44100 Hz"], "guard": {"floor": 1.5, "met": true, "worst_odg": -1.426, "mean_odg": -1.426, "worst_quality": 3.749, "mean_quality": 3.749}, "source_bytes": 101867, "certified": false, "output": "/srv/media/phone/Phone/c.m4a", "action": "encoded"}','portable',2,1.5);
INSERT INTO "outputs" VALUES('default',X'426AC3B6726B2C206C6976652E666C6163',X'426AC3B6726B2C206C6976652E6F707573',102646,1798369617310037851,'4ccc7724bbd346a3eeda58a85ba8144c','opus:32k caps 0 0',1,'b','{"codec": "opus:32k", "bytes": 9952, "notes": [], "source_bytes": 102646, "certified": true, "output": "/srv/media/out/Bj\u00f6rk, live.opus", "action": "encoded"}','',2,1.5);
INSERT INTO "outputs" VALUES('default',X'612E666C6163',X'612E6F707573',101530,1798369617156745910,'f05aecb595356b1eb6914e3aabcfcf3c','opus:32k caps 0 0',1,'a','{"codec": "opus:32k", "bytes": 9370, "notes": [], "source_bytes": 101530, "certified": true, "output": "/srv/media/out/a.opus", "action": "encoded"}','',2,1.5);
CREATE TABLE plays (
        number INTEGER PRIMARY KEY,
        profile TEXT NOT NULL,
        codec TEXT NOT NULL,
        measured TEXT NOT NULL
    );
INSERT INTO "plays" VALUES(1,'bandit','opus:32k','{"kbps": 47.96266666666667, "peaq": 0.4278103439309463, "size": 0.06245138888888889, "quality": 3.48868971684458}');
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
INSERT INTO "pools" VALUES('bandit',0,1,1,1.5,101530,1);
INSERT INTO "pools" VALUES('default',0,2,2,3.0,204176,2);
INSERT INTO "pools" VALUES('phone',0,1,1,1.5,101867,1);
CREATE TABLE ratings (
        number INTEGER PRIMARY KEY,
        profile TEXT NOT NULL,
        listener TEXT NOT NULL,
        item TEXT NOT NULL,
        codec TEXT NOT NULL,
        score REAL NOT NULL,  -- scaled to 0..1
        UNIQUE (profile, listener, item, codec, score)
    );
INSERT INTO "ratings" VALUES(1,'panel','l0','i0','opus:32k',0.25);
INSERT INTO "ratings" VALUES(2,'panel','l0','i0','mp3:v5',1.0);
INSERT INTO "ratings" VALUES(3,'panel','l1','i1','opus:32k',0.25);
INSERT INTO "ratings" VALUES(4,'panel','l1','i1','mp3:v5',1.0);
INSERT INTO "ratings" VALUES(5,'panel','l2','i2','opus:32k',0.25);
INSERT INTO "ratings" VALUES(6,'panel','l2','i2','mp3:v5',1.0);
CREATE TABLE snapshots (profile TEXT PRIMARY KEY, members BLOB NOT NULL);
INSERT INTO "snapshots" VALUES('default',X'0200000000000000019868418466A3570100000000000000000000000000F83F01000000000000009FC8361990BF58740100000000000000000000000000F83F');
CREATE TABLE tallies (
        profile TEXT NOT NULL,
        state TEXT NOT NULL,
        jobs INTEGER NOT NULL,
        PRIMARY KEY (profile, state)
    ) WITHOUT ROWID;
INSERT INTO "tallies" VALUES('bandit','done',1);
INSERT INTO "tallies" VALUES('bandit','queued',0);
INSERT INTO "tallies" VALUES('default','done',2);
INSERT INTO "tallies" VALUES('default','failed',1);
INSERT INTO "tallies" VALUES('default','queued',1);
INSERT INTO "tallies" VALUES('phone','done',1);
INSERT INTO "tallies" VALUES('phone','queued',0);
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

"""The state database's schema. Its version is the number of steps applied (`user_version`).

A released step is never edited: a change to the schema is a new step at the end.
Paths and names are BLOBs, since a file's name need not be text.
"""

APPLICATION_ID = int.from_bytes(b"cdrc")

STEPS = (
    """
    CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    INSERT INTO meta VALUES ('id', json_quote(lower(hex(randomblob(6)))));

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
    CREATE INDEX jobs_new ON jobs (number) WHERE state = 'queued' AND file IS NULL;
    CREATE INDEX jobs_ready ON jobs (profile, number) WHERE state = 'queued' AND file IS NOT NULL;
    CREATE INDEX jobs_age ON jobs (created) WHERE state = 'queued';
    CREATE INDEX jobs_failed ON jobs (finished) WHERE state = 'failed';
    CREATE INDEX jobs_unsent ON jobs (number) WHERE unsent;

    -- Counting must not cost more as the jobs pile up.
    CREATE TABLE tallies (state TEXT PRIMARY KEY, jobs INTEGER NOT NULL) WITHOUT ROWID;
    INSERT INTO tallies VALUES ('queued', 0), ('done', 0), ('failed', 0);
    CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN
        UPDATE tallies SET jobs = jobs + 1 WHERE state = new.state;
    END;
    CREATE TRIGGER job_moved AFTER UPDATE OF state ON jobs BEGIN
        UPDATE tallies SET jobs = jobs - 1 WHERE state = old.state;
        UPDATE tallies SET jobs = jobs + 1 WHERE state = new.state;
    END;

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

    -- What codecrace wrote, or was about to. Only a file with such a digest may be replaced.
    CREATE TABLE claims (
        target BLOB NOT NULL,
        digest TEXT NOT NULL,
        profile TEXT NOT NULL,
        name BLOB NOT NULL,
        PRIMARY KEY (target, digest, profile, name)
    ) WITHOUT ROWID;
    """,
    """
    -- A new file must cost a pool no more than a counter. Turnover is the clips that came or went.
    CREATE TABLE pools (
        profile TEXT NOT NULL,
        lossy INTEGER NOT NULL,
        files INTEGER NOT NULL,
        clips INTEGER NOT NULL,
        seconds REAL NOT NULL,
        bytes INTEGER NOT NULL,
        turnover INTEGER NOT NULL,
        PRIMARY KEY (profile, lossy)
    ) WITHOUT ROWID;
    INSERT INTO pools
    SELECT profile, lossy, count(*), sum((CAST(round(seconds * 1000) AS INTEGER) + 9999) / 10000),
           sum(seconds), sum(size), 0
    FROM files WHERE present AND seconds >= 1 GROUP BY profile, lossy;

    -- The files that a profile's latest race draws from.
    CREATE TABLE snapshots (profile TEXT PRIMARY KEY, members BLOB NOT NULL);
    """,
)

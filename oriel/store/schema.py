"""The store's format. A database's version is the number of these scripts that it has run: append, never edit.

The index holds only what can be read again from the footage. The audit database holds what cannot: the log, the id
counters and the user's decisions. docs/store.md describes both.
"""

INDEX = [
    """
    CREATE TABLE sessions (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL,
        kind TEXT NOT NULL,           -- recorded, imported, or cached (imported because a model asked)
        started_us INTEGER NOT NULL,  -- wall clock
        origin_us INTEGER,            -- the steady clock at session time 0; means something only while live
        fingerprint TEXT UNIQUE,      -- of an imported file
        ready INTEGER NOT NULL,       -- 0 while an import is under way
        note TEXT                     -- said with every answer about the session
    );
    CREATE TABLE decks (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        name TEXT NOT NULL,
        position INTEGER NOT NULL,
        text_bytes INTEGER NOT NULL DEFAULT 0,  -- about what its pages and events take
        UNIQUE (session, name)
    );
    -- A stretch of unbroken footage. Time that no segment covers is a gap.
    CREATE TABLE segments (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        deck INTEGER NOT NULL REFERENCES decks ON DELETE CASCADE,
        start_us INTEGER NOT NULL,
        end_us INTEGER NOT NULL,      -- when its last frame was last known to be current
        wall_us INTEGER,              -- the wall clock at start_us, if recorded
        path TEXT NOT NULL,           -- from the store's folder
        bytes INTEGER NOT NULL DEFAULT 0,
        codec TEXT NOT NULL,          -- JSON: what a decoder needs
        source TEXT NOT NULL,         -- the kind of source
        fallback INTEGER NOT NULL DEFAULT 0,
        brief INTEGER NOT NULL DEFAULT 0,  -- recorded for a server, so kept for a day only
        state TEXT NOT NULL           -- open, closed, or going (marked for removal)
    );
    CREATE INDEX segments_by_time ON segments (deck, start_us);
    CREATE INDEX segments_by_wall ON segments (wall_us);
    CREATE INDEX segments_unsettled ON segments (state) WHERE state != 'closed';
    -- One row a packet, in decoding order.
    CREATE TABLE frames (
        segment INTEGER NOT NULL REFERENCES segments ON DELETE CASCADE,
        number INTEGER NOT NULL,
        at_us INTEGER,                -- NULL if the packet shows no picture
        keyframe INTEGER NOT NULL,    -- the number of the packet that decoding starts from
        offset INTEGER NOT NULL,
        size INTEGER NOT NULL,
        crc INTEGER NOT NULL,
        PRIMARY KEY (segment, number)
    ) WITHOUT ROWID;
    CREATE INDEX frames_by_time ON frames (segment, at_us);
    -- A claim on a deck name. It counts only while its lock is held.
    CREATE TABLE writers (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL UNIQUE,
        source TEXT NOT NULL,
        pid INTEGER NOT NULL,
        fps REAL,                     -- NULL if a program pushes frames
        newest TEXT NOT NULL,         -- where its newest frame can be read
        session INTEGER,
        frames INTEGER NOT NULL DEFAULT 0,
        dropped INTEGER NOT NULL DEFAULT 0,
        trouble TEXT,
        stopping INTEGER NOT NULL DEFAULT 0,
        cut_us INTEGER                -- it is asked to close any segment that began by then
    );
    CREATE TABLE drops (
        deck INTEGER NOT NULL REFERENCES decks ON DELETE CASCADE,
        at_us INTEGER NOT NULL,       -- the first frame stored after them
        frames INTEGER NOT NULL,
        PRIMARY KEY (deck, at_us)
    ) WITHOUT ROWID;
    CREATE TABLE changes (
        deck INTEGER NOT NULL REFERENCES decks ON DELETE CASCADE,
        at_us INTEGER NOT NULL,
        x0 INTEGER NOT NULL, y0 INTEGER NOT NULL, x1 INTEGER NOT NULL, y1 INTEGER NOT NULL,
        kind TEXT NOT NULL,           -- last, or the integrity check of SQLite 3.40 takes it for NULL
        PRIMARY KEY (deck, at_us, x0, y0, x1, y1)
    ) WITHOUT ROWID;
    CREATE TABLE moments (
        id INTEGER PRIMARY KEY,
        deck INTEGER NOT NULL REFERENCES decks ON DELETE CASCADE,
        number INTEGER NOT NULL,
        kind TEXT NOT NULL,
        began_us INTEGER NOT NULL,
        ended_us INTEGER,
        shown_us INTEGER NOT NULL,
        x0 INTEGER NOT NULL, y0 INTEGER NOT NULL, x1 INTEGER NOT NULL, y1 INTEGER NOT NULL,
        width INTEGER NOT NULL, height INTEGER NOT NULL,
        weight REAL NOT NULL,
        signature BLOB NOT NULL,
        read_us INTEGER,              -- equal to shown_us once its text is among the events
        UNIQUE (deck, number)
    );
    CREATE INDEX moments_by_time ON moments (deck, began_us);
    CREATE INDEX moments_unread ON moments (deck, shown_us) WHERE read_us IS NOT shown_us AND weight;
    -- Stretches of a long cached file whose moments have not been looked for yet.
    CREATE TABLE unwatched (
        deck INTEGER NOT NULL REFERENCES decks ON DELETE CASCADE,
        start_us INTEGER NOT NULL,
        end_us INTEGER NOT NULL,
        PRIMARY KEY (deck, start_us)
    ) WITHOUT ROWID;
    -- Files whose content is known without reading them again.
    CREATE TABLE originals (
        identity TEXT PRIMARY KEY,    -- device, inode, size and times
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE
    ) WITHOUT ROWID;
    CREATE INDEX originals_by_session ON originals (session);
    CREATE TABLE tiles (
        moment INTEGER PRIMARY KEY REFERENCES moments ON DELETE CASCADE,
        x0 INTEGER NOT NULL, y0 INTEGER NOT NULL, x1 INTEGER NOT NULL, y1 INTEGER NOT NULL,
        jpeg BLOB NOT NULL
    );
    -- The text of a frame, as far as it has been read.
    CREATE TABLE pages (
        deck INTEGER NOT NULL REFERENCES decks ON DELETE CASCADE,
        at_us INTEGER NOT NULL,
        width INTEGER NOT NULL, height INTEGER NOT NULL,
        unread BLOB NOT NULL,         -- zlib of a byte for each 16 px square
        lines BLOB NOT NULL,          -- JSON
        UNIQUE (deck, at_us)
    );
    CREATE TRIGGER page_added AFTER INSERT ON pages BEGIN
        UPDATE decks SET text_bytes = text_bytes + length(new.lines) + length(new.unread) WHERE id = new.deck;
    END;
    CREATE TRIGGER page_removed AFTER DELETE ON pages BEGIN
        UPDATE decks SET text_bytes = text_bytes - length(old.lines) - length(old.unread) WHERE id = old.deck;
    END;
    CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        deck INTEGER NOT NULL REFERENCES decks ON DELETE CASCADE,
        kind TEXT NOT NULL,           -- gap, scene, flash, shown, said or subtitle
        at_us INTEGER NOT NULL,
        end_us INTEGER NOT NULL,
        text TEXT NOT NULL DEFAULT '',
        doubtful INTEGER NOT NULL DEFAULT 0,
        terms TEXT                    -- the text as it is searched, if that differs
    );
    CREATE INDEX events_by_time ON events (deck, kind, at_us);
    CREATE VIRTUAL TABLE search USING fts5 (
        terms, deck, content = '', columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2'
    );
    CREATE TRIGGER event_added AFTER INSERT ON events WHEN new.text != '' BEGIN
        INSERT INTO search (rowid, terms, deck) VALUES (new.id, coalesce(new.terms, new.text), new.deck);
        UPDATE decks SET text_bytes = text_bytes + 64 + 2 * length(CAST(new.text AS BLOB)) WHERE id = new.deck;
    END;
    CREATE TRIGGER event_removed AFTER DELETE ON events WHEN old.text != '' BEGIN
        INSERT INTO search (search, rowid, terms, deck)
            VALUES ('delete', old.id, coalesce(old.terms, old.text), old.deck);
        UPDATE decks SET text_bytes = text_bytes - 64 - 2 * length(CAST(old.text AS BLOB)) WHERE id = old.deck;
    END;
    -- An imported file whose sound is kept, from this time on, until it has been transcribed.
    CREATE TABLE unheard (deck INTEGER PRIMARY KEY REFERENCES decks ON DELETE CASCADE, start_us INTEGER NOT NULL);
    """,
    """
    CREATE INDEX segments_brief ON segments (wall_us) WHERE brief;
    -- Where lines of text came and went, and thumbnails: what a replay's tiles are chosen from. See states.py.
    CREATE TABLE states (
        deck INTEGER NOT NULL REFERENCES decks ON DELETE CASCADE,
        at_us INTEGER NOT NULL,
        whole INTEGER NOT NULL,       -- it needs none of the states before it
        content BLOB NOT NULL,
        unread INTEGER NOT NULL DEFAULT 0,  -- lines came with it, and their words are not among the events yet
        UNIQUE (deck, at_us)
    );
    CREATE INDEX states_unread ON states (deck, at_us) WHERE unread;
    CREATE TRIGGER state_added AFTER INSERT ON states BEGIN
        UPDATE decks SET text_bytes = text_bytes + 32 + length(new.content) WHERE id = new.deck;
    END;
    CREATE TRIGGER state_removed AFTER DELETE ON states BEGIN
        UPDATE decks SET text_bytes = text_bytes - 32 - length(old.content) WHERE id = old.deck;
    END;
    -- Stretches of format 1 footage whose states are found when a replay first needs them.
    CREATE TABLE untracked (
        deck INTEGER NOT NULL REFERENCES decks ON DELETE CASCADE,
        start_us INTEGER NOT NULL,
        end_us INTEGER NOT NULL,
        PRIMARY KEY (deck, start_us)
    ) WITHOUT ROWID;
    INSERT INTO untracked
        SELECT deck, 0, max(end_us) + 1 FROM segments WHERE codec != '' AND source != 'world' GROUP BY deck;
    ALTER TABLE segments ADD COLUMN desktop_bytes INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE events ADD COLUMN box TEXT;
    CREATE INDEX moments_by_kind ON moments (deck, kind, began_us, weight);  -- a long replay reads little else
    DROP TABLE tiles;
    DELETE FROM pages;  -- for its trigger
    DROP TABLE pages;
    ALTER TABLE moments DROP COLUMN signature;
    UPDATE moments SET kind = 'local' WHERE kind = 'flash' AND ended_us - began_us > 10000000;
    -- Terms are folded and parted by terms.py, which gives this script its search_terms().
    DROP TABLE search;
    CREATE VIRTUAL TABLE search USING fts5 (
        terms, deck, content = '', columnsize = 0, tokenize = "porter ascii tokenchars '_'"
    );
    UPDATE events SET terms = nullif(search_terms(text), text) WHERE text != '';
    INSERT INTO search (rowid, terms, deck) SELECT id, coalesce(terms, text), deck FROM events WHERE text != '';
    UPDATE decks SET text_bytes = text_bytes
        + (SELECT 2 * total(length(CAST(terms AS BLOB))) FROM events WHERE deck = decks.id);
    CREATE TRIGGER terms_added AFTER INSERT ON events WHEN new.terms != '' BEGIN
        UPDATE decks SET text_bytes = text_bytes + 2 * length(CAST(new.terms AS BLOB)) WHERE id = new.deck;
    END;
    CREATE TRIGGER terms_removed AFTER DELETE ON events WHEN old.terms != '' BEGIN
        UPDATE decks SET text_bytes = text_bytes - 2 * length(CAST(old.terms AS BLOB)) WHERE id = old.deck;
    END;
    """,
]

AUDIT = [
    """
    CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
    INSERT INTO counters VALUES ('look', 0), ('session', 0), ('picture_bytes', 0);
    CREATE TABLE looks (
        id INTEGER PRIMARY KEY,
        asked_us INTEGER NOT NULL,
        client TEXT NOT NULL,
        tokens INTEGER NOT NULL,
        sha256 TEXT,
        session INTEGER,
        arguments TEXT NOT NULL,      -- JSON
        meta TEXT NOT NULL,           -- JSON, with the text
        panels TEXT NOT NULL          -- JSON: which source pixels each part of the picture shows
    );
    CREATE INDEX looks_by_session ON looks (session);
    CREATE INDEX looks_by_time ON looks (asked_us, tokens);
    -- The stretches whose text or speech an answer quoted, apart from the frames in its panels.
    CREATE TABLE quotes (
        look INTEGER NOT NULL REFERENCES looks,
        session INTEGER NOT NULL,
        deck TEXT NOT NULL,
        start_us INTEGER NOT NULL,
        end_us INTEGER NOT NULL,
        PRIMARY KEY (session, deck, start_us, end_us, look)
    ) WITHOUT ROWID;
    -- How far an answer got through the events, for the next to go on from.
    CREATE TABLE bookmarks (look INTEGER PRIMARY KEY REFERENCES looks, action TEXT NOT NULL, marks TEXT NOT NULL);
    CREATE INDEX bookmarks_by_action ON bookmarks (action);
    CREATE TABLE pictures (
        id INTEGER PRIMARY KEY,
        sha256 TEXT NOT NULL UNIQUE,
        bytes INTEGER NOT NULL,
        last_look INTEGER NOT NULL,
        kept INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX pictures_by_age ON pictures (last_look) WHERE NOT kept;
    CREATE TABLE jpegs (picture INTEGER PRIMARY KEY REFERENCES pictures ON DELETE CASCADE, jpeg BLOB NOT NULL);
    CREATE TABLE kept (session INTEGER PRIMARY KEY);
    -- The codes that answers about worlds have used. A name is JSON.
    CREATE TABLE kinds (name TEXT PRIMARY KEY, code TEXT NOT NULL UNIQUE) WITHOUT ROWID;
    -- What the user had forgotten.
    CREATE TABLE removals (
        id INTEGER PRIMARY KEY,
        asked_us INTEGER NOT NULL,
        session INTEGER NOT NULL,
        deck TEXT NOT NULL,
        start_us INTEGER NOT NULL,
        end_us INTEGER NOT NULL,
        done INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX removals_by_session ON removals (session);
    """,
    """
    -- A picture is kept while any of its looks is. Format 1 marked only the picture, so each look of it inherits that.
    CREATE TABLE kept_looks (look INTEGER PRIMARY KEY);
    CREATE INDEX looks_by_picture ON looks (sha256) WHERE sha256 IS NOT NULL;
    INSERT INTO kept_looks SELECT looks.id FROM pictures JOIN looks USING (sha256)
        WHERE kept AND json_extract(meta, '$.forgotten') IS NULL;
    -- Looks that the user had forgotten, until they have been erased.
    CREATE TABLE look_removals (look INTEGER PRIMARY KEY);
    -- The wall clock at each recorded session's time 0, so that its looks can be placed once its footage has gone.
    CREATE TABLE starts (session INTEGER PRIMARY KEY, started_us INTEGER NOT NULL);
    """,
]

-- The kernel's live facts, and the runtime's under the table name 'setup'. Values are JSON.
CREATE TABLE state (
    name TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (name, key)
) STRICT;

-- The log, which only grows.
CREATE TABLE log (
    seq INTEGER PRIMARY KEY,
    dialog TEXT NOT NULL,
    course INTEGER NOT NULL,
    record TEXT NOT NULL,
    checksum INTEGER NOT NULL
) STRICT;

CREATE INDEX log_by_course ON log (dialog, course);

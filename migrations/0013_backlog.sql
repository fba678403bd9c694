-- A batch commits what it changed in cells and tallies as one row here. Filing later applies many such rows
-- at once, so a busy counter is rewritten once for all of them. The state is the tables, and then these in order.
CREATE TABLE backlog (
    turn    bigint PRIMARY KEY,
    -- JSON in an LZ4 block, after its length as four little-endian bytes.
    changes bytea NOT NULL
) WITH (toast_tuple_target = 8160);
ALTER TABLE backlog ALTER changes SET STORAGE EXTERNAL;

CREATE TABLE filing (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    -- The last turn whose changes have left the backlog.
    filed     bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 10);
INSERT INTO filing DEFAULT VALUES;

-- A node from before the backlog would count without it. With this column gone, it can allow nothing.
ALTER TABLE cells RENAME value TO contents;

-- Batches whose allowed calls are not rolled up yet. `traffic_journal` holds the rest.
CREATE TABLE batch_journal (
    at   timestamptz NOT NULL,
    turn bigint NOT NULL
);

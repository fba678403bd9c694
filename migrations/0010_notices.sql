-- Where notices go, and the outbox that takes them there.

CREATE TABLE notice_channels (
    id            uuid PRIMARY KEY,
    name          text NOT NULL,
    kind          text NOT NULL CHECK (kind IN ('webhook', 'slack')),
    events        text[] NOT NULL,
    -- The only part of the URL that is shown again.
    origin        text NOT NULL,
    -- Both are encrypted under a key that is kept outside the database.
    sealed_url    bytea NOT NULL,
    sealed_secret bytea,
    -- Until then a node is sending to it, or its receiver has asked for a pause.
    busy_until    timestamptz NOT NULL DEFAULT 'epoch'
);

-- One notice for one channel. Once it has ended, it stays as a line of the delivery log.
CREATE TABLE notice_deliveries (
    number      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- The `webhook-id`. It is random so that a restored database repeats none.
    id          uuid NOT NULL DEFAULT gen_random_uuid(),
    channel_id  uuid NOT NULL REFERENCES notice_channels ON DELETE CASCADE,
    at          timestamptz NOT NULL,
    event       text NOT NULL,
    text        text NOT NULL,
    path        text NOT NULL,
    details     jsonb NOT NULL,
    tries       integer NOT NULL DEFAULT 0,
    -- Null once it has been delivered or given up.
    next_try_at timestamptz,
    delivered   boolean NOT NULL DEFAULT false,
    outcome     text NOT NULL DEFAULT 'Not tried yet.'
);
CREATE INDEX ON notice_deliveries (channel_id, number);
CREATE INDEX ON notice_deliveries (channel_id, next_try_at) WHERE next_try_at IS NOT NULL;

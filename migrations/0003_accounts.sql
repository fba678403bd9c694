-- How people prove who they are, and the record of what they changed.

-- Sign-ins, personal tokens and one-time links. Only the hash of each secret is kept.
CREATE TABLE credentials (
    id           uuid  PRIMARY KEY,
    secret_hash  bytea NOT NULL UNIQUE,
    kind         text  NOT NULL CHECK (kind IN ('session', 'token', 'link')),
    -- NULL only on the link that creates the first admin.
    email        text  REFERENCES people CHECK (email IS NOT NULL OR kind = 'link'),
    name         text  NOT NULL,
    hint         text  NOT NULL,
    -- The admin who made a link, which is good only while they are one.
    made_by      text  REFERENCES people,
    created_at   timestamptz NOT NULL,
    expires_at   timestamptz,
    last_used_at timestamptz
);
CREATE INDEX ON credentials (email);

-- Password attempts since the last success. Keyed by the hash of whatever was typed as the email,
-- which may be nobody's, or a password put in the wrong field.
CREATE TABLE password_attempts (
    email_hash bytea   PRIMARY KEY,
    attempts   integer NOT NULL,
    resets_at  timestamptz NOT NULL
);

CREATE TABLE audit (
    id       bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    at       timestamptz NOT NULL,
    -- NULL is the operator, at the command line.
    actor    text,
    action   text NOT NULL,
    subject  text NOT NULL,
    -- The agent concerned, whose owners may read the entry.
    agent_id text,
    before   jsonb,
    after    jsonb
);
CREATE INDEX ON audit (agent_id, id) WHERE agent_id IS NOT NULL;

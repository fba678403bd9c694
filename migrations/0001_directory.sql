-- Who is who, and the limits set for them.

CREATE TABLE organization (
    singleton            boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    limits               jsonb   NOT NULL DEFAULT '{}',
    -- The policy version of the last save; the document's ETag.
    limits_version       bigint  NOT NULL DEFAULT 0,
    -- For each counter that the limits name, the policy version since which they have named it.
    counted_since        jsonb   NOT NULL DEFAULT '{}',
    approval_ttl_seconds integer NOT NULL DEFAULT 3600 CHECK (approval_ttl_seconds > 0),
    is_demo              boolean NOT NULL DEFAULT false
);
INSERT INTO organization DEFAULT VALUES;

CREATE TABLE people (
    email          text PRIMARY KEY,
    name           text NOT NULL DEFAULT '',
    role           text NOT NULL CHECK (role IN ('admin', 'member', 'viewer')),
    password_hash  text,
    created_at     timestamptz NOT NULL,
    deactivated_at timestamptz
);

CREATE TABLE agents (
    id              text PRIMARY KEY,
    name            text    NOT NULL,
    limits          jsonb   NOT NULL DEFAULT '{}',
    limits_version  bigint  NOT NULL DEFAULT 0,
    counted_since   jsonb   NOT NULL DEFAULT '{}',
    -- The tenants that it may act for. NULL is any; an empty list makes it an internal agent.
    tenants         text[],
    require_person  boolean NOT NULL DEFAULT false,
    paused_by       text REFERENCES people,
    paused_by_admin boolean NOT NULL DEFAULT false,
    created_at      timestamptz NOT NULL
);

CREATE TABLE agent_owners (
    agent_id text NOT NULL REFERENCES agents,
    email    text NOT NULL REFERENCES people,
    PRIMARY KEY (agent_id, email)
);
CREATE INDEX ON agent_owners (email);

CREATE TABLE runtime_keys (
    id           uuid PRIMARY KEY,
    agent_id     text  NOT NULL REFERENCES agents,
    name         text  NOT NULL,
    secret_hash  bytea NOT NULL UNIQUE,
    -- Enough of the secret for a person to tell keys apart.
    hint         text  NOT NULL,
    person       text REFERENCES people,
    tenant       text,
    created_by   text REFERENCES people,
    created_at   timestamptz NOT NULL,
    expires_at   timestamptz,
    revoked_at   timestamptz,
    last_used_at timestamptz
);
CREATE INDEX ON runtime_keys (agent_id);

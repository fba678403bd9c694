-- One agent's own value for a limit of the organization's, from the request for it to its end.

CREATE TABLE exceptions (
    id           uuid PRIMARY KEY,
    agent_id     text NOT NULL REFERENCES agents,
    -- The limit. These follow the organization's saves while the exception is pending or active.
    kind         text   NOT NULL,
    limit_id     text   NOT NULL,
    counts       text   NOT NULL,
    unit         text   NOT NULL,
    terms        text   NOT NULL,
    org_value    bigint NOT NULL,

    value        bigint NOT NULL CHECK (value >= 0),
    reason       text   NOT NULL,
    -- Past this it has expired, whatever its status says.
    expires_at   timestamptz,
    status       text NOT NULL CHECK (status IN ('pending', 'active', 'declined', 'withdrawn', 'ended', 'expired')),
    requested_by text REFERENCES people,
    -- Who gave it its status, when, and what they said.
    changed_by   text REFERENCES people,
    changed_at   timestamptz NOT NULL,
    note         text NOT NULL DEFAULT ''
);
CREATE INDEX ON exceptions (agent_id, id);
CREATE INDEX ON exceptions (status) WHERE status IN ('pending', 'active');

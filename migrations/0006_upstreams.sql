-- The model providers and MCP servers that the gateway forwards to.

CREATE TABLE upstreams (
    name       text COLLATE "C" PRIMARY KEY,
    kind       text NOT NULL CHECK (kind IN ('openai', 'anthropic', 'mcp')),
    url        text NOT NULL,
    -- Encrypted under a key that is kept outside the database, and bound to the three columns above.
    sealed_key bytea
);

ALTER TABLE organization
    ADD gateway_wait_seconds      integer NOT NULL DEFAULT 50   CHECK (gateway_wait_seconds >= 0),
    ADD default_max_output_tokens integer NOT NULL DEFAULT 4096 CHECK (default_max_output_tokens > 0),
    ADD upstream_timeout_seconds  integer NOT NULL DEFAULT 600  CHECK (upstream_timeout_seconds > 0);

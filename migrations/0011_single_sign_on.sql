-- Signing in through an OpenID Connect provider.

-- No row, or one.
CREATE TABLE single_sign_on (
    only_row      boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    settings      jsonb   NOT NULL,
    -- Encrypted under a key that is kept outside the database, and bound to the issuer and the client id.
    sealed_secret bytea,
    passwords_off boolean NOT NULL,
    -- Whether an admin has signed in through the provider with these settings.
    is_proven     boolean NOT NULL
);

ALTER TABLE people
    ADD sso_issuer  text,
    ADD sso_subject text,
    ADD UNIQUE (sso_issuer, sso_subject);

-- A sign-in under way lives in its browser's cookie. It gets a row only once the provider has vouched for it.
CREATE TABLE finished_sign_ins (
    state_hash bytea PRIMARY KEY,
    expires_at timestamptz NOT NULL
);

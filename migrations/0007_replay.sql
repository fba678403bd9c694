-- What a replay needs to decide recorded traffic again.

ALTER TABLE calls
    -- Orders records that share a time, here and in `usage_records`: the ledger's turn, then the place in its batch.
    ADD seq      bigint  NOT NULL DEFAULT 0,
    -- A short digest that the checkpoints of one action share.
    ADD context  bigint  NOT NULL DEFAULT 0,
    -- It came in a model's reply, so no rate counted it.
    ADD in_reply boolean NOT NULL DEFAULT false;

ALTER TABLE usage_records
    ADD seq        bigint NOT NULL DEFAULT 0,
    -- The decision that reserved it. NULL for usage that was only reported.
    ADD request    uuid,
    -- When it was entered. NULL for a reservation, and for a repricing's correction.
    ADD settled_at timestamptz;

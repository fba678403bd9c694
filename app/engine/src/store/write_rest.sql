-- What few batches have. It follows write.sql, in one transaction.
WITH approvals_written AS (
    INSERT INTO approvals SELECT * FROM jsonb_populate_recordset(NULL::approvals, $2)
    ON CONFLICT (id) DO UPDATE SET
        state = excluded.state, status = excluded.status, approvers = excluded.approvers,
        expires_at = excluded.expires_at
), keys_stamped AS (
    UPDATE runtime_keys SET last_used_at = $1 WHERE id = ANY($3)
)
INSERT INTO tenants (id, last_seen_at) SELECT id, $1 FROM unnest($4::text[]) AS id
ON CONFLICT (id) DO UPDATE SET last_seen_at = excluded.last_seen_at

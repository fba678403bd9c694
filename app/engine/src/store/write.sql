-- Both rows wait on the first part, and are not written unless it found the turn unchanged.
WITH advanced AS (
    UPDATE ledger SET turn = turn + 1 WHERE turn = $1 RETURNING turn
), counts AS (
    INSERT INTO backlog SELECT turn, $2 FROM advanced WHERE $2::bytea IS NOT NULL
), records AS (
    INSERT INTO record_backlog
    SELECT turn, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23,
           $24, $25, $26, $27, $28, $29, $30, $31, $32, $33, $34, $35, $36, $37, $38, $39, $40, $41, $42, $43, $44,
           $45
    FROM advanced WHERE cardinality($3::timestamptz[]) + cardinality($29::timestamptz[]) > 0
)
SELECT turn FROM advanced

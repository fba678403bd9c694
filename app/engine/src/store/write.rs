//! Writes the effects of a run of the rules: nearly always in one statement.

use capstan_rules::ledger::Effects;
use capstan_rules::{CallFacts, Time};
use serde_json::{Value, json};
use sqlx::types::Json;
use sqlx::{Connection, PgConnection};

use super::calls::CallRow;
use super::{BEGIN, CallLog, PLACE_BITS, changes, column};
use crate::Result;
use crate::error::unreadable;

/// Writes all of `effects` and advances the turn, or nothing if the turn is no longer `turn`. Says which.
pub async fn write(
    connection: &mut PgConnection,
    turn: i64,
    effects: &Effects,
    log: &mut CallLog,
    now: Time,
) -> Result<bool> {
    let calls = log.rows(&effects.calls, now);
    let (keys, tenants) = (log.keys_to_stamp(&effects.calls), log.tenants_to_stamp(&effects.tenants_seen));
    if effects.approvals.len() + effects.notices.len() + keys.len() + tenants.len() == 0 {
        return write_backlogs(connection, turn, effects, &calls, now).await;
    }
    let write_all = async |transaction: &mut PgConnection| -> Result<bool> {
        if !write_backlogs(transaction, turn, effects, &calls, now).await? {
            return Ok(false);
        }
        let (approvals, tenants) = (approval_rows(effects)?, column(&tenants, |tenant| tenant.as_str()));
        let rest = sqlx::query_file!("src/store/write_rest.sql", now, approvals, &keys, tenants as _);
        rest.execute(&mut *transaction).await?;
        if !effects.notices.is_empty() {
            crate::post_notices(transaction, now, &effects.notices).await?;
        }
        Ok(true)
    };
    let written = if connection.is_in_transaction() {
        write_all(connection).await?
    } else {
        let mut transaction = connection.begin_with(BEGIN).await?;
        let written = write_all(&mut transaction).await?;
        transaction.commit().await?;
        written
    };
    if written {
        log.stamped(keys, tenants);
    }
    Ok(written)
}

async fn write_backlogs(
    connection: &mut PgConnection,
    turn: i64,
    effects: &Effects,
    calls: &[CallRow<'_>],
    now: Time,
) -> Result<bool> {
    let facts: Vec<&CallFacts> = calls.iter().map(|row| &row.record.facts).collect();
    let (lines, seq) = (&effects.usage_records, |place: i64| (turn << PLACE_BITS) + place);
    // In the order of the table `record_backlog`.
    let statement = sqlx::query_file_scalar!(
        "src/store/write.sql",
        turn,
        changes::pack(effects)?,
        column(calls, |row| row.at) as _,
        column(calls, |row| row.id) as _,
        column(&facts, |call| call.key_id) as _,
        sparse(&facts, |call| call.approval_id) as _,
        sparse(calls, |row| row.record.count.map(|(used, _)| used)) as _,
        sparse(calls, |row| row.record.count.map(|(_, size)| size)) as _,
        column(calls, |row| row.repeats) as _,
        column(&facts, |call| call.replayed) as _,
        column(&facts, |call| call.agent.as_str()) as _,
        sparse(&facts, |call| call.person.as_ref().map(|person| person.as_str())) as _,
        sparse(&facts, |call| call.tenant.as_ref().map(|tenant| tenant.as_str())) as _,
        sparse(&facts, |call| call.session.as_ref().map(|session| session.as_str())) as _,
        column(&facts, |call| call.called.kind()) as _,
        column(&facts, |call| call.called.name()) as _,
        column(&facts, |call| call.stage.as_str()) as _,
        column(&facts, |call| call.verdict.as_str()) as _,
        sparse(&facts, |call| call.code.map(|code| code.as_str())) as _,
        sparse(&facts, |call| call.limit.as_ref().map(|(id, ..)| id.as_str())) as _,
        column(&facts, |call| call.called.canonical()) as _,
        sparse(&facts, |call| call.limit.as_ref().map(|(_, kind, ..)| kind.as_str())) as _,
        sparse(&facts, |call| call.limit.as_ref().map(|(_, _, source, _)| source.as_str())) as _,
        sparse(&facts, |call| call.limit.as_ref().map(|(.., unit)| unit.as_str())) as _,
        column(calls, |row| seq(row.record.place)) as _,
        column(calls, |row| row.record.context) as _,
        column(calls, |row| row.record.in_reply) as _,
        sparse(calls, |row| (!row.record.observed.is_empty()).then_some(Json(&row.record.observed))) as _,
        column(lines, |line| line.charge.at) as _,
        column(lines, |line| line.charge.era) as _,
        column(lines, |line| line.charge.key_id) as _,
        column(lines, |line| line.usage.input) as _,
        column(lines, |line| line.usage.output) as _,
        column(lines, |line| line.usage.cache_read) as _,
        column(lines, |line| line.usage.cache_write) as _,
        column(lines, |line| line.usage.queries) as _,
        column(lines, |line| line.usage.cost) as _,
        column(lines, |line| line.estimated) as _,
        column(lines, |line| line.charge.agent.as_str()) as _,
        sparse(lines, |line| line.charge.person.as_ref().map(|person| person.as_str())) as _,
        sparse(lines, |line| line.charge.tenant.as_ref().map(|tenant| tenant.as_str())) as _,
        column(lines, |line| line.charge.model.as_str()) as _,
        column(lines, |line| seq(line.place)) as _,
        sparse(lines, |line| line.charge.request) as _,
        sparse(lines, |line| (!line.reserves).then_some(now)) as _,
    );
    Ok(statement.fetch_optional(connection).await?.is_some())
}

/// Empty if no row has a value, since `unnest` fills a short array out with NULL.
fn sparse<'a, Row, T>(rows: &'a [Row], field: impl Fn(&'a Row) -> Option<T>) -> Vec<Option<T>> {
    if rows.iter().any(|row| field(row).is_some()) { column(rows, field) } else { Vec::new() }
}

/// As JSON, since an array parameter cannot hold a list for each row.
fn approval_rows(effects: &Effects) -> Result<Value> {
    let row = |approval: &capstan_rules::Approval| {
        Ok(json!({
            "id": approval.id,
            "state": serde_json::to_string(approval).map_err(unreadable)?,
            "arguments": effects.held_arguments.get(&approval.id),
            "agent_id": approval.agent,
            "status": approval.status,
            "approvers": approval.named_people().collect::<Vec<_>>(),
            "expires_at": approval.expires_at,
        }))
    };
    effects.approvals.values().map(row).collect()
}

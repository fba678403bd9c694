//! Writes the effects of a run of the rules in one statement. Notices, which are rare, take a second.

use capstan_rules::ledger::Effects;
use capstan_rules::{CallFacts, Time};
use serde_json::{Value, json};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::{CallLog, PLACE_BITS, changes, column};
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
    let (calls, lines) = (log.rows(&effects.calls, now), &effects.usage_records);
    let facts: Vec<&CallFacts> = calls.iter().map(|row| &row.record.facts).collect();
    let (keys, tenants) = (log.keys_to_stamp(&effects.calls), log.tenants_to_stamp(&effects.tenants_seen));
    let seq = |place: i64| (turn << PLACE_BITS) + place;

    let statement = sqlx::query_file_scalar!(
        "src/store/write.sql",
        turn,
        now,
        changes::pack(effects)?,
        approval_rows(effects)?,
        &keys,
        column(&tenants, |tenant| tenant.as_str()) as _,
        column(&calls, |row| row.at) as _,
        column(&calls, |row| row.id) as _,
        column(&facts, |call| call.key_id) as _,
        sparse(&facts, |call| call.approval_id) as _,
        sparse(&calls, |row| row.record.count.map(|(used, _)| used)) as _,
        sparse(&calls, |row| row.record.count.map(|(_, size)| size)) as _,
        column(&calls, |row| row.repeats) as _,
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
        column(&calls, |row| seq(row.record.place)) as _,
        column(&calls, |row| row.record.context) as _,
        column(&calls, |row| row.record.in_reply) as _,
        sparse(&calls, |row| (!row.record.observed.is_empty()).then_some(Json(&row.record.observed))) as _,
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
    let written = statement.fetch_optional(&mut *connection).await?.is_some();
    if written && !effects.notices.is_empty() {
        crate::post_notices(connection, now, &effects.notices).await?;
    }
    if written {
        log.stamped(keys, tenants);
    }
    Ok(written)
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

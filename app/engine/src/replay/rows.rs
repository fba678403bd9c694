//! The records that a draft can meet, in the order that a replay takes them.

use std::str::FromStr;

use capstan_rules::replay::{Event, Record, Replay, Rule};
use capstan_rules::tally::TallyQuery;
use capstan_rules::{Caller, LimitKind, Per, Stage, Target, Time, Usage};
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, PgConnection, Postgres, Row};
use uuid::Uuid;

use crate::Result;
use crate::error::unreadable;

const OF_AGENTS: &str = "($3::text[] IS NULL OR agent_id = ANY($3))";

/// What ran, and what only the limit being replaced kept from running. A held call is there once: when it
/// was released, or else when it was first held.
const WANTED_TO_RUN: &str = "(outcome = 'allow' OR limit_id = $4 AND limit_kind = $5 AND limit_source = $6
    AND (approval_id IS NULL OR approval_id = id AND
         (SELECT status FROM approvals WHERE approvals.id = approval_id) <> 'released'))";

/// Every query gives `times, at, seq, id, agent_id, key_id, person`, and then its own columns.
const CALL: &str = "CASE outcome WHEN 'block' THEN repeats ELSE 1 END, at, seq, id, agent_id";

pub fn query(replay: &Replay, agents: Option<&[String]>) -> Query<'static, Postgres, PgArguments> {
    let (rule, (id, kind, source)) = (&replay.draft.rule, replay.draft.replaces());
    let (for_actions, for_conversations) = replay.leads();
    let by_person =
        kind == LimitKind::PersonRate || matches!(rule, Rule::Budget(budget) if budget.per == Per::Person);
    let (person, scope) = match by_person {
        true => ("person", format!("at <= $2 AND {OF_AGENTS} AND person IS NOT NULL")),
        false => ("NULL::text", format!("at <= $2 AND {OF_AGENTS}")),
    };
    let sql = match rule {
        Rule::Cap(_) => {
            let matching = format!(
                "SELECT {CALL}, key_id, {person}, session_id, name, stage, context FROM calls
                 WHERE {scope} AND kind = 'tool' AND canonical LIKE $7 AND NOT replayed"
            );
            let recent = format!("{matching} AND at >= $8 AND {WANTED_TO_RUN}");
            match replay.draft.is_per_conversation() {
                false => format!("{recent} ORDER BY at, seq"),
                true => format!(
                    "{recent} UNION ALL {matching} AND at >= $9 AND at < $8 AND outcome = 'allow'
                         AND (agent_id, session_id) IN
                             (SELECT agent_id, session_id FROM calls WHERE at >= $1 AND {scope} AND canonical LIKE $7)
                     ORDER BY agent_id, session_id, at, seq"
                ),
            }
        }
        Rule::Rate(_) => format!(
            "SELECT {CALL}, key_id, {person}, session_id FROM calls
             WHERE at >= $1 AND {scope} AND NOT in_reply AND {WANTED_TO_RUN} ORDER BY at, seq"
        ),
        Rule::Budget(_) => format!(
            "SELECT 1, at, seq, request, agent_id, key_id, {person}, model, input, output, cache_read, cache_write,
                    CASE WHEN settled_at IS NOT NULL OR NOT estimated OR queries < 1 THEN coalesce(settled_at, at) END
             FROM usage_records WHERE at >= $8 AND (at >= $1 OR settled_at >= $1) AND {scope} AND queries <> 0
             ORDER BY at, seq"
        ),
    };
    sqlx::query(AssertSqlSafe(sql))
        .bind(replay.span.start)
        .bind(replay.span.end)
        .bind(agents)
        // A peak is of what ran, since refused retries would inflate it. No refusal has a null id.
        .bind(replay.draft.size.map(|_| id.as_str()))
        .bind(kind.as_str())
        .bind(source.as_str())
        .bind(if let Rule::Cap(cap) = rule { loosely(&cap.target) } else { String::new() })
        .bind(for_actions)
        .bind(for_conversations)
}

/// A `LIKE` pattern for the tools that `target` matches, on any server or none. A proposal often lacks its
/// server's name, and still decides which credit a matching call finds.
fn loosely(target: &Target) -> String {
    let like = |letter: char| match letter {
        '*' => '%',
        _ if letter.is_ascii_punctuation() => '_',
        _ => letter,
    };
    let name = target.canonical().split_once('/').map_or(target.canonical(), |(_, name)| name);
    ['%'].into_iter().chain(name.chars().map(like)).collect()
}

pub fn times(row: &PgRow) -> Result<i64> {
    Ok(row.try_get::<i32, _>(0)?.into())
}

pub fn record(rule: &Rule, row: &PgRow) -> Result<Record> {
    let (session, event) = match rule {
        Rule::Cap(_) => {
            let tool = required(row, 8)?;
            let stage = Stage::parse(row.try_get(9)?).ok_or_else(|| unreadable("an unknown stage"))?;
            (optional(row, 7)?, Event::Call { tool, stage, context: row.try_get(10)? })
        }
        Rule::Rate(_) => (optional(row, 7)?, Event::Request),
        Rule::Budget(_) => {
            let (model, input, output) = (required(row, 7)?, row.try_get(8)?, row.try_get(9)?);
            let (cache_read, cache_write) = (row.try_get(10)?, row.try_get(11)?);
            let tokens = Usage { input, output, cache_read, cache_write, ..Usage::default() };
            match row.try_get::<Option<Time>, _>(12)? {
                Some(entered_at) => (None, Event::Settled { model, tokens, entered_at }),
                None => (None, Event::Reserved { model, tokens }),
            }
        }
    };
    let (agent, key_id, person) = (required(row, 4)?, row.try_get(5)?, optional(row, 6)?);
    let caller = Caller { key_id, agent, person, tenant: None, expires_at: None };
    let id = row.try_get::<Option<Uuid>, _>(3)?.unwrap_or_default();
    Ok(Record { at: row.try_get(1)?, seq: row.try_get(2)?, id, caller, session, times: times(row)?, event })
}

fn required<T: FromStr<Err = String>>(row: &PgRow, column: usize) -> Result<T> {
    row.try_get::<&str, _>(column)?.parse().map_err(unreadable)
}

fn optional<T: FromStr<Err = String>>(row: &PgRow, column: usize) -> Result<Option<T>> {
    row.try_get::<Option<&str>, _>(column)?.map(str::parse).transpose().map_err(unreadable)
}

/// A budget whose window began before the span starts from what each account had used by then.
pub async fn start_budget(connection: &mut PgConnection, replay: &mut Replay) -> Result<()> {
    let Rule::Budget(budget) = &replay.draft.rule else { return Ok(()) };
    let since = replay.first_window(budget);
    let used = sqlx::query!(
        r#"SELECT accounts.name AS "account!", model, era, input AS "input!", output AS "output!",
                  cache_read AS "cache_read!", cache_write AS "cache_write!", cost AS "cost!"
           FROM (SELECT 'org' AS name UNION ALL SELECT 'agent ' || id FROM agents
                 UNION ALL SELECT 'person ' || email FROM people UNION ALL SELECT 'key ' || id FROM runtime_keys) accounts,
                LATERAL (SELECT model, era, least(sum(input), 9e18)::bigint AS input,
                                least(sum(output), 9e18)::bigint AS output,
                                least(sum(cache_read), 9e18)::bigint AS cache_read,
                                least(sum(cache_write), 9e18)::bigint AS cache_write,
                                greatest(least(sum(cost), 9e18), -9e18)::bigint AS cost
                         FROM usage_tallies WHERE account = accounts.name AND slot >= $1 AND slot < $2
                         GROUP BY model, era) sums
           WHERE starts_with(accounts.name, $3)"#,
        since,
        replay.span.start,
        replay.draft.agent.as_ref().map_or(budget.per.as_str().to_owned(), |agent| format!("agent {agent}")),
    );
    for row in used.fetch_all(connection).await? {
        let (input, output, cache_read, cache_write) =
            (row.input, row.output, row.cache_read, row.cache_write);
        let usage = Usage { input, output, cache_read, cache_write, queries: 0, cost: row.cost };
        replay.start_from(TallyQuery { scope: row.account, since }, ((row.model, row.era), usage));
    }
    Ok(())
}

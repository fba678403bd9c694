//! The log of calls.

use std::fmt;
use std::str::FromStr;

use capstan_contract::{Call, CallQuery, LimitMet, Page};
use capstan_engine::{CallFilter, RecordedCall};
use capstan_rules::{Code, FieldError, LimitKind, Source, Stage, Time, Unit, Verdict};
use uuid::Uuid;

use super::{Names, agents_of, filter, range};
use crate::csv::{self, Cell, Export};
use crate::failure::{engine_failed, unexpected};
use crate::paging::{MAX_SIZE, Paging};
use crate::{Actor, Admin, Result};

const OBSERVED: &str = "observed";
const HEADER: [&str; 20] = [
    "time_utc",
    "id",
    "agent",
    "agent_name",
    "key",
    "key_name",
    "person",
    "tenant",
    "session_id",
    "tool",
    "model",
    "stage",
    "decision",
    "code",
    "limit_id",
    "used",
    "limit",
    "replayed",
    "repeats",
    "observed_by",
];

struct Cursor(Time, Uuid);

impl FromStr for Cursor {
    type Err = ();

    fn from_str(text: &str) -> std::result::Result<Self, ()> {
        let (micros, id) = text.split_once('_').ok_or(())?;
        let at = micros.parse().ok().filter(|micros| *micros >= 0).and_then(Time::from_timestamp_micros);
        Ok(Self(at.ok_or(())?, id.parse().map_err(drop)?))
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}_{}", self.0.timestamp_micros(), self.1)
    }
}

impl Admin {
    /// Newest first.
    pub async fn calls(&self, actor: &Actor, query: &CallQuery) -> Result<Page<Call>> {
        self.page_of_calls(&self.call_filter(actor, query).await?, query.cursor.as_deref(), query.limit).await
    }

    /// Says that records are gone, if the query reaches back to them.
    pub async fn deleted_from_log(&self, query: &CallQuery) -> Result<Option<String>> {
        let from = range::moment("from", &query.from, self.engine().known_policy().zone)?;
        self.deleted_calls_note(from.unwrap_or_default()).await
    }

    pub async fn calls_csv(&self, actor: &Actor, query: &CallQuery) -> Result<Export> {
        let (admin, filter) = (self.clone(), self.call_filter(actor, query).await?);
        let fetch = move |cursor: Option<String>| {
            let (admin, filter) = (admin.clone(), filter.clone());
            async move { admin.page_of_calls(&filter, cursor.as_deref(), Some(MAX_SIZE)).await }
        };
        Ok(csv::export(&HEADER, csv::pages(fetch, cells)))
    }

    async fn page_of_calls(
        &self,
        filter: &CallFilter,
        cursor: Option<&str>,
        limit: Option<u32>,
    ) -> Result<Page<Call>> {
        let paging = Paging::<Cursor>::read(cursor, limit)?;
        let before = paging.after.as_ref().map(|Cursor(at, id)| (*at, *id));
        let calls =
            self.engine().calls(filter, before, paging.rows_to_fetch()).await.map_err(engine_failed)?;
        Ok(paging.page(self.presented(calls).await?, |call: &Call| Cursor(call.at, call.id)))
    }

    pub(super) async fn presented(&self, calls: Vec<RecordedCall>) -> Result<Vec<Call>> {
        let (agents, keys) = calls.iter().map(|call| (call.agent_id.clone(), call.key_id)).unzip();
        let names = self.names(agents, keys).await?;
        let calls = calls.into_iter().map(|call| present(call, &names)).collect::<Option<_>>();
        calls.ok_or_else(|| unexpected("a call's record holds a word that this version does not know"))
    }

    async fn call_filter(&self, actor: &Actor, query: &CallQuery) -> Result<CallFilter> {
        let agents = agents_of(actor, &query.agent)?;
        let invalid = |field, message| FieldError::new(field, "INVALID", message);
        let decision = filter("decision", &query.decision)?;
        let verdicts = match decision.as_deref() {
            None | Some(OBSERVED) => Vec::new(),
            Some("refused") => vec![Verdict::Block, Verdict::Ask],
            Some(word) => vec![
                Verdict::parse(word)
                    .ok_or_else(|| invalid("decision", "Expected allow, block, ask, refused or observed."))?,
            ],
        };
        let key = filter("key", &query.key)?
            .map(|key| key.parse())
            .transpose()
            .map_err(|_| invalid("key", "Expected a key's id."))?;
        let zone = self.policy().await?.zone;
        Ok(CallFilter {
            agents,
            verdicts,
            observed: decision.as_deref() == Some(OBSERVED),
            key,
            tenant: filter("tenant", &query.tenant)?,
            session: filter("session_id", &query.session_id)?,
            person: filter("person", &query.person)?.map(|email| email.to_lowercase()),
            name: filter("name", &query.name)?,
            limit_id: filter("limit_id", &query.limit_id)?,
            limit_kind: query.limit_kind.map(LimitKind::as_str),
            limit_source: query.limit_source.map(Source::as_str),
            from: range::moment("from", &query.from, zone)?,
            to: range::moment("to", &query.to, zone)?,
        })
    }
}

fn present(call: RecordedCall, names: &Names) -> Option<Call> {
    let code = call.code.as_deref().and_then(Code::parse);
    let limit = || {
        let unit = Unit::parse(call.limit_unit.as_ref()?)?;
        let (kind, source) =
            (LimitKind::parse(call.limit_kind.as_ref()?)?, Source::parse(call.limit_source.as_ref()?)?);
        Some(LimitMet {
            id: call.limit_id.clone()?,
            kind,
            source,
            code: code?,
            unit,
            used: unit.amount(call.used?),
            limit: unit.amount(call.size?),
        })
    };
    let limit = limit();
    let (tool, model) = if call.kind == "tool" { (Some(call.name), None) } else { (None, Some(call.name)) };
    Some(Call {
        id: call.id,
        at: call.at,
        agent_name: names.agents.get(&call.agent_id).cloned().unwrap_or_default(),
        agent: call.agent_id,
        key: call.key_id,
        key_name: names.keys.get(&call.key_id.to_string()).cloned().unwrap_or_default(),
        person: call.person,
        tenant: call.tenant,
        session_id: call.session_id,
        tool,
        model,
        stage: Stage::parse(&call.stage)?,
        decision: Verdict::parse(&call.outcome)?,
        code,
        limit,
        observed: call.observed.map(|limits| limits.0).unwrap_or_default(),
        approval_id: call.approval_id,
        replayed: call.replayed,
        repeats: call.repeats,
    })
}

fn cells(call: Call) -> Vec<Cell> {
    let amount = |pick: fn(&LimitMet) -> capstan_rules::Amount| {
        Cell::value(call.limit.as_ref().map(|limit| pick(limit).to_string()).unwrap_or_default())
    };
    let (used, size) = (amount(|limit| limit.used), amount(|limit| limit.limit));
    vec![
        Cell::time(call.at),
        Cell::value(call.id),
        Cell::text(call.agent),
        Cell::text(call.agent_name),
        Cell::value(call.key),
        Cell::text(call.key_name),
        Cell::maybe(call.person),
        Cell::maybe(call.tenant),
        Cell::maybe(call.session_id),
        Cell::maybe(call.tool),
        Cell::maybe(call.model),
        Cell::value(call.stage.as_str()),
        Cell::value(call.decision.as_str()),
        Cell::maybe(call.code.map(Code::as_str)),
        Cell::maybe(call.limit.map(|limit| limit.id)),
        used,
        size,
        Cell::value(call.replayed),
        Cell::value(call.repeats),
        Cell::text(call.observed.into_iter().map(|limit| limit.id).collect::<Vec<_>>().join(", ")),
    ]
}

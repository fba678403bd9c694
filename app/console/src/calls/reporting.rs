//! Gathers what the report pages show from `Admin`'s reads.

use capstan_admin::{Actor, Admin};
use capstan_contract::{Agent, ApprovalQuery, CallQuery, Problem, Role, UsageOrder, UsageQuery};
use capstan_rules::window::{Period, floor};
use capstan_rules::{Budget, BudgetUnit, LimitKind, Meter, Per, Source, Time};
use chrono::TimeDelta;
use futures::try_join;

use super::reports::{Activity, BudgetCourse, Overview, Usage};

const OVERVIEW_ROWS: Option<u32> = Some(5);

type Result<T> = std::result::Result<T, Problem>;

fn between(from: Time, to: Time) -> UsageQuery {
    UsageQuery { from: Some(from.to_rfc3339()), to: Some(to.to_rfc3339()), ..Default::default() }
}

pub async fn overview(admin: &Admin, actor: &Actor) -> Result<Overview> {
    let hour = TimeDelta::hours(1);
    let end = floor(admin.engine().now(), hour) + hour;
    let last_day = between(end - TimeDelta::days(1), end);
    let pending =
        ApprovalQuery { status: Some("pending".into()), limit: OVERVIEW_ROWS, ..Default::default() };
    let by_agent = UsageQuery {
        group_by: Some("agent".into()),
        sort: UsageOrder::Calls,
        limit: OVERVIEW_ROWS,
        ..last_day.clone()
    };
    let last_month = UsageQuery { range: Some("30d".into()), ..Default::default() };
    let waiting = async {
        match actor.role() {
            Role::Viewer => Ok(Vec::new()),
            _ => admin.approvals(actor, &pending).await.map(|page| page.items),
        }
    };
    let (first_run, waiting, near_full, hours, days, busiest) = try_join!(
        admin.checklist(actor),
        waiting,
        admin.near_full(actor),
        admin.usage_series(actor, &last_day),
        admin.usage_series(actor, &last_month),
        admin.usage(actor, &by_agent),
    )?;
    let retention_warning = admin.retention_warning(actor).await?;
    Ok(Overview { first_run, retention_warning, waiting, near_full, hours, days, busiest: busiest.items })
}

pub async fn usage(admin: &Admin, actor: &Actor, id: Option<String>, query: UsageQuery) -> Result<Usage> {
    let agent = agent_of(admin, actor, id.as_deref()).await?;
    let scoped = UsageQuery { agent: id.clone(), ..query.clone() };
    let report = beside_filters(try_join!(admin.usage(actor, &scoped), admin.usage_series(actor, &scoped)))?;

    let meters =
        if query.tenant.is_none() { budgets(admin, actor, id.as_deref()).await? } else { Vec::new() };
    let mut budgets = Vec::new();
    for unit in BudgetUnit::ALL {
        // Usage is summed by the hour, which would give an hour's budget a single bar.
        let charted = meters.iter().filter(|(budget, _)| {
            budget.mode.enforces() && budget.unit == *unit && budget.window != Period::Hour
        });
        let Some((budget, meter)) = charted.max_by_key(|(_, meter)| meter.permille()).cloned() else {
            continue;
        };
        let (Some(end), Some(seconds)) = (meter.resets_at, meter.window_seconds) else { continue };
        let window = UsageQuery { agent: id.clone(), ..between(end - TimeDelta::seconds(seconds), end) };
        budgets.push(BudgetCourse { budget, meter, series: admin.usage_series(actor, &window).await? });
    }
    Ok(Usage { agent, query, report, budgets })
}

/// The budgets that count exactly what the report does: one agent, or the whole organization.
async fn budgets(admin: &Admin, actor: &Actor, agent: Option<&str>) -> Result<Vec<(Budget, Meter)>> {
    let (per, org, own, meters) = match agent {
        Some(agent) => {
            let view = admin.agent_limits(actor, agent).await?;
            (Per::Agent, view.org.budgets, view.limits.budgets, view.effective)
        }
        None => {
            let org = admin.org_limits(actor).await?.limits.budgets;
            if actor.role() == Role::Member || org.iter().all(|budget| budget.per != Per::Org) {
                return Ok(Vec::new());
            }
            let holders = admin.org_activity(actor).await?.limits.into_iter().flat_map(|limit| limit.fullest);
            (Per::Org, org, Vec::new(), holders.map(|holder| holder.meter).collect())
        }
    };
    let with_budget = |meter: Meter| {
        let list = if meter.source == Source::Org { &org } else { &own };
        Some((list.iter().find(|budget| budget.id == meter.id && budget.per == per)?.clone(), meter))
    };
    Ok(meters.into_iter().filter(|meter| meter.kind == LimitKind::Budget).filter_map(with_budget).collect())
}

pub async fn activity(
    admin: &Admin,
    actor: &Actor,
    id: Option<String>,
    query: CallQuery,
) -> Result<Activity> {
    let agent = agent_of(admin, actor, id.as_deref()).await?;
    let scoped = CallQuery { agent: id.or(query.agent.clone()), ..query.clone() };
    let calls = beside_filters(admin.calls(actor, &scoped).await)?;
    let is_last = calls.as_ref().is_ok_and(|page| page.next.is_none());
    let deleted = if is_last { admin.deleted_from_log(&query).await? } else { None };
    Ok(Activity { agent, calls, deleted, query })
}

async fn agent_of(admin: &Admin, actor: &Actor, id: Option<&str>) -> Result<Option<Agent>> {
    let Some(id) = id else { return Ok(None) };
    admin.agent(actor, id).await.map(Some)
}

/// A mistake in a filter leaves the page standing, so that it can be put right.
pub fn beside_filters<T>(read: Result<T>) -> Result<std::result::Result<T, String>> {
    match read {
        Err(Problem { status: 400 | 403 | 404 | 422, detail, errors, .. }) => {
            Ok(Err(errors.into_iter().next().map_or(detail, |error| error.message)))
        }
        read => read.map(Ok),
    }
}

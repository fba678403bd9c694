//! What did it cost, and for whom?

mod charts;
mod range;
mod table;

use capstan_contract::{Totals, UsageOrder, UsageQuery};
use capstan_rules::Unit;
use capstan_rules::words::grouped;
use leptos::prelude::*;

use self::charts::Charts;
use self::range::Range;
use self::table::Breakdown;
use super::of_id;
use super::report::{Export, Mistake, Pager, ReportPage};
use crate::address::Filters;
use crate::calls::reports::{Usage, read_usage};
use crate::load::{Data, load};
use crate::rows::row_of;
use crate::ui::*;

const FILTERS: &[&str] = &["range", "from", "to", "tenant", "group_by", "sort"];
const ROWS: u32 = 50;

/// What the page reports on.
#[derive(Clone, Copy)]
struct Scope {
    agent: StoredValue<Option<String>>,
    filters: Filters,
}

impl Scope {
    fn group(self) -> String {
        let usual = if self.agent.read_value().is_some() { "model" } else { "agent" };
        self.filters.get("group_by").filter(|group| table::is_group(group)).unwrap_or_else(|| usual.into())
    }

    /// Tools cost nothing, so they go by their calls.
    fn sort(self) -> (UsageOrder, &'static str) {
        match self.filters.get("sort").as_deref() {
            Some("blocked") => (UsageOrder::Blocked, "blocked"),
            Some("tokens") => (UsageOrder::Tokens, "tokens"),
            sort if sort == Some("calls") || (sort.is_none() && self.group() == "tool") => {
                (UsageOrder::Calls, "calls")
            }
            _ => (UsageOrder::Dollars, "dollars"),
        }
    }

    fn query(self) -> UsageQuery {
        let [range, from, to, tenant, cursor] =
            ["range", "from", "to", "tenant", "cursor"].map(|name| self.filters.get(name));
        let (group_by, sort) = (Some(self.group()), self.sort().0);
        UsageQuery {
            range,
            from,
            to,
            tenant,
            cursor,
            group_by,
            sort,
            limit: Some(ROWS),
            ..Default::default()
        }
    }

    fn csv(self) -> String {
        let (agent, group) = (self.agent.get_value().unwrap_or_default(), self.group());
        self.filters.at(
            "/api/usage",
            &[("agent", &agent), ("group_by", &group), ("sort", self.sort().1), ("format", "csv")],
        )
    }
}

pub fn usage() -> AnyView {
    of_id(|id| {
        let agent = StoredValue::new(Some(id.get_value()).filter(|id| !id.is_empty()));
        let scope = Scope { agent, filters: Filters::new(FILTERS) };
        load(move || read_usage(agent.get_value(), scope.query()), move |data| page(data, scope))
    })
}

fn page(data: Data<Usage>, scope: Scope) -> AnyView {
    let filters = scope.filters;
    let report = data.part(|page| page.report.clone().ok());
    let has_report = data.part(|page| page.report.is_ok());
    let (answered, budgets) = (data.part(|page| page.query.clone()), data.part(|page| page.budgets.clone()));
    let body = move || {
        let report = row_of(move || report.get())?;
        let (table, series) = (Memo::new(move |_| report.get().0), Memo::new(move |_| report.get().1));
        let tile = move |label: &'static str, words: fn(Totals) -> (String, String)| {
            let words = Memo::new(move |_| words(table.read().total));
            view! { <Stat label words /> }
        };
        let has_usage = Memo::new(move |_| table.read().total != Totals::default());
        Some(view! {
            <Tiles>{tile("Total spend", spend)}{tile("Total tokens", tokens)}{tile("Total requests", requests)}</Tiles>
            {move || has_usage.get().then(|| view! { <Charts series budgets scope /> })}
            <Breakdown table group=data.part(|page| page.query.group_by.clone().unwrap_or_default()) scope />
            <Pager filters anchor="#breakdown" next=Memo::new(move |_| table.read().next.clone()) />
        })
    };
    let zone = move || report.get().map(|(table, _)| format!("Days start at 00:00 {}", table.timezone));
    let tenant = move || {
        let words = format!("Tenant: {}", filters.get("tenant")?);
        Some(view! { <Chip words without=filters.with(&[("tenant", "")]) /> })
    };
    view! {
        <ReportPage title="Usage" about="What the agents used, and what it cost." agent=data.part(|page| page.agent.clone()) reload=data.reload>
            <Inline>
                <Range filters series=Memo::new(move |_| report.get().map(|(_, series)| series)) />
                {tenant}
                <span class="max-sm:order-last max-sm:basis-full"><Hint>{zone}</Hint></span>
                <Export href=Signal::derive(move || scope.csv()) />
            </Inline>
            <Mistake words=data.part(|page| page.report.as_ref().err().cloned()) />
            <Awaiting busy=Signal::derive(move || answered.get() != scope.query())>
                {move || has_report.get().then(|| untrack(body))}
            </Awaiting>
        </ReportPage>
    }
    .into_any()
}

fn spend(total: Totals) -> (String, String) {
    let note = match total.estimated_dollars.nanos() {
        0 => "All of it reported".to_owned(),
        estimated => format!("Plus {} estimated, not yet reported", Unit::Dollars.show(estimated)),
    };
    (Unit::Dollars.show(total.dollars.nanos()), note)
}

fn tokens(total: Totals) -> (String, String) {
    let show = |tokens| Unit::Tokens.show(tokens);
    let note = match total.estimated_tokens {
        0 => format!("{} read from the cache", show(total.cache_read_tokens)),
        estimated => format!("Plus {} estimated, not yet reported", show(estimated)),
    };
    (show(total.tokens), note)
}

fn requests(total: Totals) -> (String, String) {
    (grouped(total.calls), format!("{} stopped, {} held", grouped(total.blocked), grouped(total.held)))
}

//! Usage as a table.

use capstan_contract::{Totals, UsageOrder, UsageQuery, UsageRow, UsageTable};
use capstan_engine::{Group, Order, Selection, Sums, UsageGroup};
use capstan_rules::{Dollars, FieldError};
use chrono_tz::Tz;
use futures::{TryStreamExt, future};

use super::{agents_of, filter, range};
use crate::csv::{self, Cell, Export};
use crate::failure::engine_failed;
use crate::paging::Paging;
use crate::{Actor, Admin, Result};

const MEASURES: [&str; 12] = [
    "calls",
    "allowed",
    "blocked",
    "held",
    "tokens",
    "input_tokens",
    "output_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "dollars",
    "estimated_tokens",
    "estimated_dollars",
];

impl Admin {
    pub async fn usage(&self, actor: &Actor, query: &UsageQuery) -> Result<UsageTable> {
        // Rows move as traffic comes, so the cursor is a place in the list.
        let paging = Paging::<u32>::read(query.cursor.as_deref(), query.limit)?;
        let (groups, selection) = (read_groups(query)?, self.selection(actor, query).await?);
        let (skip, order) = (paging.after.unwrap_or(0), order_of(query));
        let rows = self.engine().usage(&selection, &groups, order, (skip.into(), paging.rows_to_fetch()));
        let both = future::try_join(rows, self.engine().usage(&selection, &[], order, (0, 1)));
        let (rows, total) = both.await.map_err(engine_failed)?;

        let rows = self.present_usage(rows, selection.zone).await?.into_iter().zip(1..).collect();
        let page = paging.page(rows, |(_, place)| skip.saturating_add(*place));
        Ok(UsageTable {
            from: selection.span.start,
            to: selection.span.end,
            timezone: selection.zone.name().into(),
            total: totals(total.first().map(|total| total.sums).unwrap_or_default()),
            items: page.items.into_iter().map(|(row, _)| row).collect(),
            next: page.next,
        })
    }

    pub async fn usage_csv(&self, actor: &Actor, query: &UsageQuery) -> Result<Export> {
        let (groups, selection) = (read_groups(query)?, self.selection(actor, query).await?);
        let columns = groups.iter().flat_map(|group| match group {
            Group::Agent => vec!["agent", "agent_name"],
            Group::Key => vec!["key", "key_name"],
            other => vec![other.as_str()],
        });
        let header: Vec<_> = columns.chain(MEASURES).collect();
        let busy = || capstan_engine::Error::Overloaded;
        let place = self.0.exports.clone().try_acquire_owned().map_err(|_| crate::problem_of(busy()))?;
        let (admin, chunks) = (self.clone(), self.engine().all_usage(&selection, &groups, order_of(query)));
        let pages = chunks.map_err(engine_failed).and_then(move |rows| {
            let (admin, groups, _held_until_the_end) = (admin.clone(), groups.clone(), &place);
            async move {
                Ok(admin
                    .present_usage(rows, selection.zone)
                    .await?
                    .into_iter()
                    .map(|row| cells(&row, &groups))
                    .collect())
            }
        });
        Ok(csv::export(&header, pages))
    }

    pub(super) async fn selection(&self, actor: &Actor, query: &UsageQuery) -> Result<Selection> {
        let (agents, tenant) = (agents_of(actor, &query.agent)?, filter("tenant", &query.tenant)?);
        let zone = self.engine().report_zone().await.map_err(engine_failed)?;
        let span =
            range::within_what_is_kept(range::span(query, zone, self.now())?, &self.kept().await?, zone)?;
        Ok(Selection { span, zone, agents, tenant })
    }

    async fn present_usage(&self, rows: Vec<UsageGroup>, zone: Tz) -> Result<Vec<UsageRow>> {
        let agents = rows.iter().filter_map(|row| row.agent.clone()).collect();
        let names = self
            .names(agents, rows.iter().filter_map(|row| row.key.as_ref()?.parse().ok()).collect())
            .await?;
        let present = |UsageGroup { day, agent, tenant, model, tool, person, key, sums }| UsageRow {
            day: day.map(|start: capstan_rules::Time| start.with_timezone(&zone).date_naive()),
            agent_name: agent.as_ref().and_then(|id| names.agents.get(id).cloned()),
            key_name: key.as_ref().and_then(|id| names.keys.get(id).cloned()),
            totals: totals(sums),
            agent,
            tenant,
            model,
            tool,
            person,
            key,
        };
        Ok(rows.into_iter().map(present).collect())
    }
}

pub(super) fn totals(sums: Sums) -> Totals {
    let input_tokens = sums.input.saturating_add(sums.cache_read).saturating_add(sums.cache_write);
    Totals {
        calls: sums.allowed + sums.blocked + sums.held,
        allowed: sums.allowed,
        blocked: sums.blocked,
        held: sums.held,
        tokens: input_tokens.saturating_add(sums.output),
        input_tokens,
        output_tokens: sums.output,
        cache_read_tokens: sums.cache_read,
        cache_write_tokens: sums.cache_write,
        dollars: Dollars::from_nanos(sums.cost),
        estimated_tokens: sums.estimated_tokens,
        estimated_dollars: Dollars::from_nanos(sums.estimated_cost),
    }
}

fn read_groups(query: &UsageQuery) -> Result<Vec<Group>> {
    let mut groups = Vec::new();
    for name in query
        .group_by
        .iter()
        .flat_map(|names| names.split(','))
        .map(str::trim)
        .filter(|name| !name.is_empty())
    {
        let unknown = || {
            FieldError::new(
                "group_by",
                "INVALID",
                format!("Choose from: {}.", Group::ALL.map(Group::as_str).join(", ")),
            )
        };
        let group = Group::ALL.into_iter().find(|group| group.as_str() == name).ok_or_else(unknown)?;
        if !groups.contains(&group) {
            groups.push(group);
        }
    }
    Ok(groups)
}

fn order_of(query: &UsageQuery) -> Order {
    match query.sort {
        UsageOrder::Dollars => Order::Cost,
        UsageOrder::Tokens => Order::Tokens,
        UsageOrder::Calls => Order::Calls,
        UsageOrder::Blocked => Order::Blocked,
    }
}

fn cells(row: &UsageRow, groups: &[Group]) -> Vec<Cell> {
    let text = |text: &Option<String>| Cell::maybe(text.as_ref());
    let grouped = groups.iter().flat_map(|group| match group {
        Group::Day => vec![Cell::value(row.day.unwrap_or_default())],
        Group::Agent => vec![text(&row.agent), text(&row.agent_name)],
        Group::Tenant => vec![text(&row.tenant)],
        Group::Model => vec![text(&row.model)],
        Group::Tool => vec![text(&row.tool)],
        Group::Person => vec![text(&row.person)],
        Group::Key => vec![text(&row.key), text(&row.key_name)],
    });
    let sums = row.totals;
    let counts = [
        sums.calls,
        sums.allowed,
        sums.blocked,
        sums.held,
        sums.tokens,
        sums.input_tokens,
        sums.output_tokens,
        sums.cache_read_tokens,
        sums.cache_write_tokens,
    ];
    let money =
        [Cell::value(sums.dollars), Cell::value(sums.estimated_tokens), Cell::value(sums.estimated_dollars)];
    grouped.chain(counts.map(Cell::value)).chain(money).collect()
}

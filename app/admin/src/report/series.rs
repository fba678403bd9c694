//! Usage over time, for charts.

use capstan_contract::{UsageQuery, UsageSeries, UsageStep};
use capstan_engine::{Group, Order, Selection, Sums};
use capstan_rules::tally::SLOT;
use capstan_rules::window::{self, Period, Span};
use chrono::TimeDelta;

use super::usage::totals;
use crate::failure::engine_failed;
use crate::{Actor, Admin, Result};

impl Admin {
    pub async fn usage_series(&self, actor: &Actor, query: &UsageQuery) -> Result<UsageSeries> {
        let selection = self.selection(actor, query).await?;
        let Selection { span, zone, .. } = selection;
        // Quarter hours go with the call records, and tenants have none. Two days may have 49 hours.
        let has_hours = selection.tenant.is_none() && self.kept().await?.calls_from <= Some(span.start);
        let step = match (span.end - span.start).num_hours() {
            ..=49 if has_hours => Period::Hour,
            hours if hours <= 367 * 24 => Period::Day,
            _ => Period::Month,
        };
        let (first, rows) = if step == Period::Hour {
            let start = window::floor(span.start, SLOT);
            (
                start,
                self.engine().usage_by_slot(&Selection { span: Span { start, ..span }, ..selection }).await,
            )
        } else {
            (
                step.around(span.start, zone).start,
                self.engine().usage(&selection, &[Group::Day], Order::Calls, (0, i64::MAX)).await,
            )
        };

        // Hours run from the range's start, which in some zones is not on the hour in UTC.
        let end_of = |start| {
            if step == Period::Hour { start + TimeDelta::hours(1) } else { step.around(start, zone).end }
        };
        let starts = std::iter::successors(Some(first), |start| Some(end_of(*start)))
            .take_while(|start| *start < span.end);
        let mut steps: Vec<_> = starts.map(|start| (start, Sums::default())).collect();
        for row in rows.map_err(engine_failed)? {
            let begun = steps.partition_point(|(start, _)| Some(*start) <= row.day);
            if let Some((_, sums)) = begun.checked_sub(1).and_then(|last| steps.get_mut(last)) {
                *sums = sums.plus(row.sums);
            }
        }
        let present = |(from, sums): (capstan_rules::Time, _)| UsageStep {
            from,
            to: end_of(from),
            day: from.with_timezone(&zone).date_naive(),
            totals: totals(sums),
        };
        Ok(UsageSeries {
            step,
            timezone: zone.name().into(),
            items: steps.into_iter().map(present).collect(),
        })
    }
}

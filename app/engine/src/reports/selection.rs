//! Turns a selection into SQL. Whole months and days come from rollups, and only ragged ends from records.

use capstan_rules::window::{Period, Span};
use sqlx::{Postgres, QueryBuilder};

use super::{Group, Order, Selection, each_measure};

/// Where one part of a range is read from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grain {
    Records,
    Slot,
    Day,
    Month,
}

impl Selection {
    pub(super) fn grouped(&self, groups: &[Group], order: Order) -> QueryBuilder<Postgres> {
        let by_month = self.dimension(groups).is_some() && !groups.contains(&Group::Day);
        let mut query = self.query(groups, &self.parts(by_month));
        query.push(if groups.contains(&Group::Day) { " ORDER BY day, " } else { " ORDER BY " }).push(
            match order {
                Order::Cost => "sum(cost) DESC, sum(allowed + blocked + held) DESC",
                Order::Tokens => "sum(input) + sum(output) + sum(cache_read) + sum(cache_write) DESC",
                Order::Calls => "sum(allowed + blocked + held) DESC",
                Order::Blocked => "sum(blocked) DESC",
            },
        );
        for place in 1..=groups.len() {
            query.push(format_args!(", {place}"));
        }
        query
    }

    /// The dimension of `traffic_sums` that can answer, if one can.
    fn dimension(&self, groups: &[Group]) -> Option<Option<Group>> {
        let filters =
            [self.agents.as_ref().map(|_| Group::Agent), self.tenant.as_ref().map(|_| Group::Tenant)];
        let mut needed =
            groups.iter().copied().chain(filters.into_iter().flatten()).filter(|group| *group != Group::Day);
        let first = needed.next();
        needed.all(|group| Some(group) == first).then_some(first)
    }

    fn parts(&self, by_month: bool) -> Vec<(Grain, Span)> {
        let whole = |period: Period, span: Span| {
            let first = period.around(span.start, self.zone);
            let start = if first.start == span.start { first.start } else { first.end }.min(span.end);
            Span { start, end: period.around(span.end, self.zone).start.max(start) }
        };
        let days = whole(Period::Day, self.span);
        let months = if by_month { whole(Period::Month, days) } else { Span { end: days.start, ..days } };
        [
            (Grain::Records, Span { start: self.span.start, end: days.start }),
            (Grain::Day, Span { start: days.start, end: months.start }),
            (Grain::Month, months),
            (Grain::Day, Span { start: months.end, end: days.end }),
            (Grain::Records, Span { start: days.end, end: self.span.end }),
        ]
        .into_iter()
        .filter(|(_, span)| span.start < span.end)
        .collect()
    }

    pub(super) fn query(&self, groups: &[Group], parts: &[(Grain, Span)]) -> QueryBuilder<Postgres> {
        let mut query = QueryBuilder::new("SELECT ");
        for name in groups.iter().map(|group| group.as_str()) {
            query.push(if name == "day" {
                "day, ".into()
            } else {
                format!("nullif({name}, '') AS {name}, ")
            });
        }
        query
            .push(each_measure("greatest(least(coalesce(sum(#), 0), 9e18), 0)::bigint AS #"))
            .push(" FROM (");
        for (place, part) in parts.iter().enumerate() {
            self.push_part(query.push(if place == 0 { "" } else { " UNION ALL " }), groups, *part);
        }
        query.push(") parts");
        for (place, group) in groups.iter().enumerate() {
            query.push(if place == 0 { " GROUP BY parts." } else { ", parts." }).push(group.as_str());
        }
        query
    }

    fn push_part(&self, query: &mut QueryBuilder<Postgres>, groups: &[Group], (grain, span): (Grain, Span)) {
        let dimension = self.dimension(groups).filter(|_| grain != Grain::Records);
        let column = |group: Group| if dimension.is_some() { "value" } else { group.as_str() };
        query.push("SELECT ");
        for &group in groups {
            match (group, grain) {
                (Group::Day, Grain::Records) => {
                    query.push_bind(Period::Day.around(span.start, self.zone).start)
                }
                (Group::Day, _) => query.push("period"),
                _ => query.push(column(group)).push(r#" COLLATE "C""#),
            };
            query.push(format_args!(" AS {}, ", group.as_str()));
        }
        query.push(each_measure("#"));
        let time = if grain == Grain::Records { "at" } else { "period" };
        query.push(match (grain, dimension) {
            (Grain::Records, _) => " FROM traffic WHERE ".into(),
            (_, None) => " FROM traffic_days WHERE ".into(),
            (_, Some(dimension)) => {
                let grain = match grain {
                    Grain::Slot => "slot",
                    Grain::Month => "month",
                    _ => "day",
                };
                let dimension = dimension.map_or("total", Group::as_str);
                format!(" FROM traffic_sums WHERE dimension = '{dimension}' AND grain = '{grain}' AND ")
            }
        });
        query
            .push(format_args!("{time} >= "))
            .push_bind(span.start)
            .push(format_args!(" AND {time} < "))
            .push_bind(span.end);
        if let Some(agents) = &self.agents {
            query.push(format_args!(" AND {} = ANY(", column(Group::Agent))).push_bind(agents).push(")");
        }
        if let Some(tenant) = &self.tenant {
            query.push(format_args!(" AND {} = ", column(Group::Tenant))).push_bind(tenant);
        }
    }
}

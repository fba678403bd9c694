//! Turns a selection into SQL. Whole periods come from rollups, and only the ragged ends that remain from records.

use std::collections::BTreeMap;

use capstan_rules::Time;
use capstan_rules::tally::SLOT;
use capstan_rules::window::{self, Period, Span};
use sqlx::{Postgres, QueryBuilder};

use super::{Group, Order, Selection, each_measure};

/// One part of a range, by where it is read from.
enum Part {
    Records(Span),
    Slots(Span),
    Days(Span),
    /// Whole periods of one length, by their starts.
    Periods(Period, Vec<Time>),
}

pub(super) struct Plan<'a> {
    selection: &'a Selection,
    groups: &'a [Group],
    /// The dimension of `traffic_sums` that can answer, if one can. The inner `None` is the total.
    dimension: Option<Option<Group>>,
    parts: Vec<Part>,
}

impl<'a> Plan<'a> {
    pub fn new(selection: &'a Selection, groups: &'a [Group], now: Time) -> Self {
        let Selection { span, zone, .. } = *selection;
        // Nothing is recorded after `now`, so a range that reaches past it can take its last day whole.
        let last = Period::Day.around(span.end, zone);
        let span =
            if span.end > now && last.start < span.end { Span { end: last.end, ..span } } else { span };
        let first = Period::Day.around(span.start, zone);
        let start = if first.start == span.start { first.start } else { first.end }.min(span.end);
        let days = Span { start, end: Period::Day.around(span.end, zone).start.max(start) };

        let mut plan = Self { selection, groups, dimension: dimension(selection, groups), parts: Vec::new() };
        if plan.dimension.is_some() && !groups.contains(&Group::Day) {
            plan.parts.extend(
                tile(days, selection, now).into_iter().map(|(period, starts)| Part::Periods(period, starts)),
            );
        }
        if plan.parts.is_empty() {
            plan.parts.push(Part::Days(days));
        }
        let ends = [Span { start: span.start, end: days.start }, Span { start: days.end, end: span.end }];
        let has_slots =
            matches!(plan.dimension, Some(None | Some(Group::Agent))) && !groups.contains(&Group::Day);
        let part = |end: Span| {
            let is_on_slots = [end.start, end.end].iter().all(|at| window::floor(*at, SLOT) == *at);
            if has_slots && is_on_slots { Part::Slots(end) } else { Part::Records(end) }
        };
        plan.parts.extend(ends.into_iter().filter(|end| end.start < end.end).map(part));
        plan
    }

    pub fn by_slot(selection: &'a Selection) -> Self {
        let groups = &[Group::Day];
        Self {
            selection,
            groups,
            dimension: dimension(selection, groups),
            parts: vec![Part::Slots(selection.span)],
        }
    }

    /// Whether it pays to choose a page's rows first, summing only what they are sorted by.
    pub fn ranks_first(&self) -> bool {
        self.dimension.is_some() && matches!(self.groups, [group] if *group != Group::Day)
    }

    /// The one group's values, in order.
    pub fn ranking(&self, order: Order) -> QueryBuilder<Postgres> {
        self.query(&self.groups.iter().map(|group| group.as_str()).collect::<String>(), None, order)
    }

    /// `among` keeps to some values of the one group.
    pub fn sums(&self, among: Option<&[String]>, order: Order) -> QueryBuilder<Postgres> {
        let name = |group: &Group| match group.as_str() {
            "day" => "day, ".into(),
            name => format!("nullif({name}, '') AS {name}, "),
        };
        let sums = each_measure("greatest(least(coalesce(sum(#), 0), 9e18), 0)::bigint AS #");
        self.query(&(self.groups.iter().map(name).collect::<String>() + &sums), among, order)
    }

    fn query(&self, columns: &str, among: Option<&[String]>, order: Order) -> QueryBuilder<Postgres> {
        let mut query = QueryBuilder::new(format!("SELECT {columns} FROM ("));
        for (place, part) in self.parts.iter().enumerate() {
            self.push_part(query.push(if place == 0 { "" } else { " UNION ALL " }), part, among);
        }
        query.push(") parts");
        if !self.groups.is_empty() {
            let groups: Vec<_> =
                self.groups.iter().map(|group| format!("parts.{}", group.as_str())).collect();
            let by_day = if self.groups.contains(&Group::Day) { "day, " } else { "" };
            let size = match order {
                Order::Cost => "sum(cost) DESC, sum(allowed + blocked + held)",
                Order::Tokens => "sum(input + output + cache_read + cache_write)",
                Order::Calls => "sum(allowed + blocked + held)",
                Order::Blocked => "sum(blocked)",
            };
            query.push(format_args!(" GROUP BY {0} ORDER BY {by_day}{size} DESC, {0}", groups.join(", ")));
        }
        query
    }

    fn push_part(&self, query: &mut QueryBuilder<Postgres>, part: &Part, among: Option<&[String]>) {
        let dimension = self.dimension.filter(|_| !matches!(part, Part::Records(_)));
        let column = |group: Group| if dimension.is_some() { "value" } else { group.as_str() };
        query.push("SELECT ");
        for &group in self.groups {
            match (group, part) {
                (Group::Day, Part::Records(span)) => {
                    query.push_bind(Period::Day.around(span.start, self.selection.zone).start)
                }
                (Group::Day, _) => query.push("period"),
                _ => query.push(column(group)).push(r#" COLLATE "C""#),
            };
            query.push(format_args!(" AS {}, ", group.as_str()));
        }
        query.push(each_measure("#"));

        let rollup = |grain: &str| match dimension.map(|group| group.map_or("total", Group::as_str)) {
            Some(name) => format!(" FROM traffic_sums WHERE dimension = '{name}' AND grain = '{grain}' AND "),
            None => " FROM traffic_days WHERE ".into(),
        };
        match part {
            Part::Records(span) => push_span(query.push(" FROM traffic WHERE "), "at", span),
            Part::Slots(span) => push_span(query.push(rollup("slot")), "period", span),
            Part::Days(span) => push_span(query.push(rollup("day")), "period", span),
            Part::Periods(period, starts) => push_any(query.push(rollup(period.as_str())), "period", starts),
        }
        if let Some(agents) = &self.selection.agents {
            push_any(query.push(" AND "), column(Group::Agent), agents);
        }
        if let Some(tenant) = &self.selection.tenant {
            query.push(format_args!(" AND {} = ", column(Group::Tenant))).push_bind(tenant);
        }
        if let (Some(values), Some(&group)) = (among, self.groups.first()) {
            push_any(query.push(" AND "), column(group), values);
        }
    }
}

fn push_span(query: &mut QueryBuilder<Postgres>, column: &str, span: &Span) {
    query
        .push(format_args!("{column} >= "))
        .push_bind(span.start)
        .push(format_args!(" AND {column} < "))
        .push_bind(span.end);
}

fn push_any<'v>(
    query: &mut QueryBuilder<Postgres>,
    column: &str,
    values: impl sqlx::Encode<'v, Postgres> + sqlx::Type<Postgres>,
) {
    query.push(format_args!("{column} = ANY(")).push_bind(values).push(")");
}

fn dimension(selection: &Selection, groups: &[Group]) -> Option<Option<Group>> {
    let filters =
        [selection.agents.as_ref().map(|_| Group::Agent), selection.tenant.as_ref().map(|_| Group::Tenant)];
    let mut needed =
        groups.iter().copied().chain(filters.into_iter().flatten()).filter(|group| *group != Group::Day);
    let first = needed.next();
    needed.all(|group| Some(group) == first).then_some(first)
}

/// Covers whole days with few periods. Nothing is recorded after `now`, so if the days reach past it,
/// the present week or month counts as whole.
fn tile(days: Span, selection: &Selection, now: Time) -> BTreeMap<Period, Vec<Time>> {
    let fits = |span: Span| span.end <= days.end || days.end > now;
    let (mut tiles, mut start) = (BTreeMap::<_, Vec<_>>::new(), days.start);
    while start < days.end && start <= now {
        let around = |period: Period| (period, period.around(start, selection.zone));
        let next_month = Period::Month.around(around(Period::Month).1.end, selection.zone);
        // A week must not reach into a month that can be taken whole.
        let is_usable = |(_, span): &(Period, Span)| {
            span.start == start && fits(*span) && !(span.end > next_month.start && fits(next_month))
        };
        let longest = [Period::Month, Period::Week].map(around).into_iter().find(is_usable);
        let (period, span) = longest.unwrap_or_else(|| around(Period::Day));
        tiles.entry(period).or_default().push(start);
        start = span.end;
    }
    tiles
}

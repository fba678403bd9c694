//! What a draft limit would have done: recorded traffic goes through [`decide::authorize`] again.
//!
//! The draft is taken to have been saved at the start of the span, as the only limit. Every count is
//! at hand, so the rules run once for each record, and only their cells are kept.

mod draft;
mod record;
mod summary;

use std::collections::BTreeMap;

use chrono::TimeDelta;
use foldhash::HashSet;
use uuid::Uuid;

pub use self::draft::{Draft, Rule};
pub use self::record::{Audience, Event, Outcome, Record};
pub use self::summary::{Day, Summary};
use crate::credit::Credits;
use crate::decide::{self, Reservation};
use crate::ledger::{CellValue, Cells, Facts, Ledger};
use crate::tally::{TallyQuery, UsageItem};
use crate::window::{self, Period, Span};
use crate::{
    AgentId, Arguments, Ask, Charge, ModelName, ModelRequest, Policy, Request, SessionId, Time, Tool,
    ToolCall, Unit, Usage, budget, conversation, credit,
};

/// Today, and the six days before it.
pub const DAYS: usize = 7;
const FEWEST_SWEPT: usize = 4096;

pub struct Replay {
    pub draft: Draft,
    /// Up to and including its end.
    pub span: Span,
    /// The highest count that an agent, key, person or conversation reached. Only for a draft with no size.
    pub peak: i64,
    /// The requests that a dollar budget stopped because their model has no price.
    pub unpriced: i64,
    /// The most that was held in memory at once: cells, and settlements that were not yet due.
    pub most_held: usize,
    /// Before the span, and during it.
    policies: [Policy; 2],
    facts: Facts,
    cells: Cells,
    sweep_at: usize,
    conversation: Option<(AgentId, Option<SessionId>)>,
    /// A settlement's record comes with its request's, and waits here for its own time.
    pending: BTreeMap<(Time, i64), Vec<(Charge, Usage)>>,
    /// The model requests of one moment that were stopped, and so used nothing.
    never_ran: (Time, HashSet<Uuid>),
    no_arguments: Arguments,
    any_tool: Option<Tool>,
}

impl Replay {
    pub fn new(current: &Policy, draft: Draft, now: Time) -> Self {
        let first_day = days_up_to(now, current).first().map_or(now, |day| day.start);
        // Some zones' days begin within an hour.
        let start = if draft.is_hourly() { window::floor(first_day, TimeDelta::hours(1)) } else { first_day };
        Self {
            policies: draft.policies(current, now),
            draft,
            span: Span { start, end: now },
            peak: 0,
            unpriced: 0,
            most_held: 0,
            facts: Facts { complete: true, ..Facts::default() },
            cells: Cells::default(),
            sweep_at: FEWEST_SWEPT,
            conversation: None,
            pending: BTreeMap::new(),
            never_ran: Default::default(),
            no_arguments: Arguments::default(),
            any_tool: Tool::parse("any").ok(),
        }
    }

    /// From when records before the span are needed: those of actions and requests that were under way,
    /// and those of the conversations that go on in it.
    pub fn leads(&self) -> (Time, Time) {
        (self.span.start - credit::LIFETIME * 2, self.span.start - conversation::IDLE_LIMIT)
    }

    /// The agents that are replayed with an exception in place of the draft's size.
    pub fn excepted(&self) -> impl Iterator<Item = &AgentId> {
        let (id, ..) = self.draft.replaces();
        let agents = self.policies[1].agents.values();
        agents.filter(move |agent| agent.exceptions.iter().any(|it| it.limit_id == id)).map(|agent| &agent.id)
    }

    /// When the budget's first window began.
    pub fn first_window(&self, budget: &crate::Budget) -> Time {
        budget.window.around(self.span.start, self.policies[1].zone).start
    }

    /// Notes what an account used between [`Self::first_window`] and the span.
    pub fn start_from(&mut self, query: TallyQuery, used: (UsageItem, Usage)) {
        self.facts.usage.entry(query).or_default().push(used);
    }

    /// Records come by `at` and `seq`. For a cap per conversation, they come one conversation after another.
    pub fn run(&mut self, records: &[Record], audience: &mut impl Audience) {
        let by_conversation = self.draft.is_per_conversation();
        let together = |one: &Record, next: &Record| {
            !by_conversation || (one.session == next.session && one.caller.agent == next.caller.agent)
        };
        for run in records.chunk_by(together) {
            let conversation = run.first().map(|first| (first.caller.agent.clone(), first.session.clone()));
            if by_conversation && conversation != self.conversation {
                (self.conversation, self.cells) = (conversation, Cells::default());
            }
            self.with_ledger(|replay, ledger| {
                run.iter().for_each(|record| replay.meet(record, ledger, audience))
            });
            self.most_held = self.most_held.max(self.cells.len() + self.pending.len());
        }
        if let Some(last) = records.last().filter(|_| self.cells.len() > self.sweep_at) {
            self.sweep(last.at);
        }
    }

    /// Enters the settlements that came after the last request.
    pub fn finish(&mut self) {
        self.with_ledger(|replay, ledger| replay.settle_before((Time::MAX_UTC, 0), ledger));
    }

    fn with_ledger(&mut self, work: impl FnOnce(&mut Self, &mut Ledger)) {
        let facts = std::mem::take(&mut self.facts);
        let mut ledger = Ledger::resume(&facts, self.span.start, std::mem::take(&mut self.cells));
        work(self, &mut ledger);
        self.cells = ledger.into_cells();
        self.facts = facts;
    }

    fn sweep(&mut self, now: Time) {
        self.cells.retain(|_, (cell, keep_until)| {
            let is_spent = Credits::within(cell).is_some_and(|credits| credits.are_spent(now));
            now < *keep_until && !is_spent && Reservation::within(cell).is_none()
        });
        self.sweep_at = FEWEST_SWEPT.max(self.cells.len() * 2);
    }

    fn meet(&mut self, record: &Record, ledger: &mut Ledger, audience: &mut impl Audience) {
        self.settle_before((record.at, record.seq), ledger);
        if self.never_ran.0 != record.at {
            self.never_ran = (record.at, HashSet::default());
        }
        let ask = match &record.event {
            Event::Call { tool, stage, context } => {
                let arguments = self.no_arguments.known_as(*context);
                Ask::Tool(ToolCall { stage: *stage, ..ToolCall::new(tool.clone(), arguments) })
            }
            Event::Request => {
                let Some(tool) = self.any_tool.clone() else { return };
                Ask::Tool(ToolCall::new(tool, self.no_arguments.clone()))
            }
            Event::Reserved { model, tokens } => Ask::Model(ModelRequest {
                model: model.clone(),
                input_tokens: Some(tokens.input),
                max_output_tokens: Some(tokens.output),
                by_gateway: false,
            }),
            Event::Settled { model, tokens, entered_at } => {
                return self.postpone(record, model, *tokens, *entered_at, ledger);
            }
        };
        let session = record.session.clone().filter(|_| self.draft.is_per_conversation());
        let is_in_span = record.at >= self.span.start;
        let policy = if is_in_span { &self.policies[1] } else { &self.policies[0] };
        let Some(agent) = policy.agents.get(&record.caller.agent) else { return };

        let (request, mut outcome) = (Request { session, ..Request::new(ask) }, Outcome::default());
        ledger.now = record.at;
        while outcome.ran < record.times {
            let decision = decide::authorize(policy, agent, &record.caller, &request, record.id, ledger);
            ledger.drop_records();
            if !decision.is_allowed() {
                outcome.stopped = record.times - outcome.ran;
                break;
            }
            (outcome.ran, outcome.uncounted) = (outcome.ran + 1, !decision.uncounted.is_empty());
            let meter = decision.limit.filter(|meter| meter.limit == draft::UNSIZED);
            self.peak = self.peak.max(meter.map_or(0, |meter| meter.used));
        }
        if outcome.stopped > 0 && matches!(record.event, Event::Reserved { .. }) && !record.id.is_nil() {
            self.never_ran.1.insert(record.id);
        }
        if is_in_span && self.draft.meets(&record.event) {
            let has_no_price =
                matches!(&record.event, Event::Reserved { model, .. } if policy.price_of(model).is_none());
            if has_no_price && self.draft.unit() == Unit::Dollars {
                self.unpriced += outcome.stopped;
            }
            audience.hear(record, outcome);
        }
    }

    fn postpone(
        &mut self,
        record: &Record,
        model: &ModelName,
        tokens: Usage,
        entered_at: Time,
        ledger: &mut Ledger,
    ) {
        if self.never_ran.1.contains(&record.id) {
            return;
        }
        let policy = &self.policies[1];
        // A price takes no negative tokens, so each direction is priced by itself.
        let given_back = Usage::default().minus(tokens);
        let cost = policy.price_of(model).map_or(0, |price| price.cost(&tokens) - price.cost(&given_back));
        let charge = Charge::new(policy, &record.caller, None, model.clone(), record.at);
        let change = Usage { cost, ..tokens };
        // The starting count holds this already, and must not until it is due.
        if let Some(agent) = policy.agents.get(&charge.agent).filter(|_| record.at < self.span.start) {
            ledger.now = self.span.start;
            decide::correct_counts(policy, agent, &charge, &Usage::default().minus(change), ledger);
        }
        self.pending.entry((entered_at, record.seq)).or_default().push((charge, change));
    }

    fn settle_before(&mut self, moment: (Time, i64), ledger: &mut Ledger) {
        let policy = &self.policies[1];
        while let Some(due) = self.pending.first_entry().filter(|due| *due.key() < moment) {
            ledger.now = due.key().0;
            for (charge, change) in due.remove() {
                let Some(agent) = policy.agents.get(&charge.agent) else { continue };
                decide::correct_counts(policy, agent, &charge, &change, ledger);
                if self.draft.size.is_none() {
                    let checks = budget::checks(policy, agent, &charge.accounts(), &change, ledger);
                    let meters =
                        checks.iter().map(|check| &check.meter).filter(|it| it.limit == draft::UNSIZED);
                    self.peak = meters.fold(self.peak, |peak, meter| peak.max(meter.used));
                }
            }
        }
    }
}

fn days_up_to(now: Time, policy: &Policy) -> Vec<Span> {
    let day_before = |day: &Span| Some(Period::Day.around(day.start - TimeDelta::seconds(1), policy.zone));
    let today = Period::Day.around(now, policy.zone);
    let mut days: Vec<_> = std::iter::successors(Some(today), day_before).take(DAYS).collect();
    days.reverse();
    days
}

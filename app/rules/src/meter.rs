//! Limits with their counts, read by the code that enforces them.

use chrono::{DateTime, Utc};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use crate::conversation::{self, Conversation};
use crate::decide::{About, Check};
use crate::ledger::{self, Cell, CellValue, Ledger};
use crate::tally::{self, TallyQuery, Traffic};
use crate::window::Period;
use crate::{
    Account, Agent, AgentId, Amount, Caller, CapWindow, LimitId, Mode, Policy, Time, Unit, Usage, budget,
    lower_only, rate, word_enum,
};

word_enum!(LimitKind {
    CallCap = "call_cap",
    AgentRate = "rate_limit_rpm",
    KeyRate = "rate_limit_rpm_per_key",
    PersonRate = "rate_limit_rpm_per_user",
    Budget = "budget",
    TenantQuota = "tenant_quota",
});

word_enum!(
    /// Whose document a limit is in.
    Source { Org = "org", Agent = "agent", Tenant = "tenant" }
);

/// A limit is told from all others of one agent by its `kind`, `source` and `id` together.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Meter {
    pub id: LimitId,
    pub kind: LimitKind,
    pub source: Source,
    #[serde(default, skip_serializing_if = "Mode::enforces")]
    pub mode: Mode,
    pub unit: Unit,
    #[serde(deserialize_with = "Amount::deserialize_value")]
    #[cfg_attr(feature = "openapi", schema(value_type = Amount))]
    pub limit: i64,
    #[serde(deserialize_with = "Amount::deserialize_value")]
    #[cfg_attr(feature = "openapi", schema(value_type = Amount))]
    pub used: i64,
    /// The end of the current window. A conversation has none.
    pub resets_at: Option<DateTime<Utc>>,
    pub window_seconds: Option<i64>,
    /// The conversation, agent, key or person that `used` is about.
    pub subject: Option<String>,
    /// The organization has since gone beneath this limit of the agent's.
    #[serde(default)]
    pub superseded: bool,
    /// Requests that it stopped today, or this hour if its window is an hour. For a limit that
    /// observes, those that it would have stopped or held.
    #[serde(default)]
    pub stopped: i64,
    /// Calls today that it could not count, since they named no conversation.
    #[serde(default)]
    pub uncounted: i64,
}

/// By hand, because how `limit` and `used` are written depends on `unit`.
impl Serialize for Meter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            id,
            kind,
            source,
            mode,
            unit,
            limit,
            used,
            resets_at,
            window_seconds,
            subject,
            superseded,
            stopped,
            uncounted,
        } = self;
        let (limit, used) = (&unit.amount(*limit), &unit.amount(*used));
        let mut meter = serializer.serialize_map(None)?;
        macro_rules! entries {
            ($($field:ident)+) => { $(meter.serialize_entry(stringify!($field), $field)?;)+ };
        }
        entries!(id kind source unit limit used resets_at window_seconds subject superseded stopped uncounted);
        if mode.observes() {
            entries!(mode);
        }
        meter.end()
    }
}

impl Meter {
    pub(crate) fn new(id: LimitId, kind: LimitKind, source: Source, unit: Unit, limit: i64) -> Self {
        Self {
            unit,
            id,
            kind,
            source,
            mode: Mode::Enforce,
            limit,
            used: 0,
            resets_at: None,
            window_seconds: None,
            subject: None,
            superseded: false,
            stopped: 0,
            uncounted: 0,
        }
    }

    pub fn remaining(&self) -> i64 {
        self.limit.saturating_sub(self.used).max(0)
    }

    /// How full it is, from 0 to 1,000.
    pub fn permille(&self) -> i64 {
        let share = (i128::from(self.used) * 1000).checked_div(self.limit.into()).unwrap_or(1000);
        share.clamp(0, 1000) as i64
    }

    pub(crate) fn tally_item(&self) -> String {
        tally::limit_item(self.kind, self.source, self.id.as_str())
    }

    /// Where the requests that it stops, or would, are tallied.
    fn stops(&self) -> Traffic {
        if self.mode.observes() { Traffic::Observed } else { Traffic::Stopped }
    }
}

/// Every limit that applies to an agent. Caps per conversation read 0 until [`Busiest`] fills them in.
pub fn of_agent(policy: &Policy, agent: &Agent, ledger: &mut Ledger) -> Vec<Meter> {
    let start_of = |period: Period| period.around(ledger.now, policy.zone).start;
    let (this_hour, today) = (start_of(Period::Hour), start_of(Period::Day));
    let tallied = |ledger: &Ledger, traffic: Traffic, since, meter: &Meter| {
        let item = meter.tally_item();
        ledger.tallied(TallyQuery { scope: traffic.scope(&agent.id), since }, |tallied| tallied == item)
    };

    let ceilings = agent.ceilings(&policy.org, ledger.now);
    let mut meters = Vec::new();
    for (source, cap) in policy.caps(agent) {
        let mut meter = Check::cap(policy, agent, (source, cap), None, ledger).meter;
        let since = if cap.window == CapWindow::Hour { this_hour } else { today };
        meter.stopped = tallied(ledger, meter.stops(), since, &meter);
        if cap.window == CapWindow::Conversation {
            meter.uncounted = tallied(ledger, Traffic::Uncounted, today, &meter);
        }
        meter.superseded =
            source == Source::Agent && lower_only::check_cap(&ceilings, cap).iter().any(|f| f.refuses());
        meters.push(meter);
    }
    meters.extend(rate::agent_checks(policy, agent, ledger).map(|Check { meter, .. }| Meter {
        stopped: tallied(ledger, Traffic::Stopped, today, &meter),
        superseded: lower_only::check_rate(&ceilings, meter.limit).is_some(),
        ..meter
    }));
    let accounts = [Account::Org, Account::Agent(agent.id.clone())];
    for Check { meter, about, .. } in budget::checks(policy, agent, &accounts, &Usage::default(), ledger) {
        let About::Budget(budget) = about else { continue };
        let finding = lower_only::check_budget(&ceilings, budget).filter(|_| meter.source == Source::Agent);
        let since = if budget.window == Period::Hour { this_hour } else { today };
        let stopped = tallied(ledger, meter.stops(), since, &meter);
        meters.push(Meter { stopped, superseded: finding.is_some_and(|finding| finding.refuses()), ..meter });
    }
    meters
}

/// The rates and budgets of a key and of its person, where the organization limits them.
pub fn of_key(policy: &Policy, caller: &Caller, ledger: &mut Ledger) -> Vec<Meter> {
    let accounts: Vec<_> =
        caller.person.clone().map(Account::Person).into_iter().chain([Account::Key(caller.key_id)]).collect();
    let rates = [rate::key_check(policy, caller, ledger), rate::person_check(policy, caller, ledger)];
    let agent = policy.agents.get(&caller.agent);
    let budgets = agent.map(|agent| budget::checks(policy, agent, &accounts, &Usage::default(), ledger));
    rates.into_iter().flatten().chain(budgets.into_iter().flatten()).map(|check| check.meter).collect()
}

/// Finds today's busiest conversation for each of an agent's caps per conversation.
pub struct Busiest<'a> {
    policy: &'a Policy,
    agent: &'a Agent,
    today: Time,
}

impl<'a> Busiest<'a> {
    /// `None` when no cap needs it.
    pub fn new(policy: &'a Policy, agent: &'a Agent, now: Time) -> Option<Self> {
        let needed = policy.caps(agent).any(|(_, cap)| cap.window == CapWindow::Conversation);
        needed.then(|| Self { policy, agent, today: Period::Day.around(now, policy.zone).start })
    }

    /// The series of the cells to offer.
    pub fn series(agent: &AgentId) -> String {
        conversation::series(agent)
    }

    /// Cells kept for less long than this were last active before today.
    pub fn kept_until(&self) -> Time {
        ledger::keep_until(self.today + conversation::IDLE_LIMIT)
    }

    /// Raises the meters from [`of_agent`] to this conversation's counts, where they are higher.
    pub fn offer(&self, session: &str, cell: &Cell, meters: &mut [Meter]) {
        let Some(conversation) = Conversation::within(cell).filter(|known| known.last_active >= self.today)
        else {
            return;
        };
        for ((_, cap), meter) in self.policy.caps(self.agent).zip(meters) {
            let used =
                if cap.window == CapWindow::Conversation { conversation.calls_to(&cap.target) } else { 0 };
            // A tie goes by name, so that the meter does not flicker between conversations.
            if used > 0 && (used, Some(session)) > (meter.used, meter.subject.as_deref()) {
                (meter.used, meter.subject) = (used, Some(session.to_owned()));
            }
        }
    }
}

//! An organization with the agents `support` and `billing`, and a clock at 14:10 UTC on a Wednesday.

use capstan_rules::memory::Memory;
use capstan_rules::*;
use chrono::TimeDelta;
use serde_json::{Value, json};
use uuid::Uuid;

#[derive(Clone)]
pub struct World {
    pub policy: Policy,
    pub memory: Memory,
    pub now: Time,
    pub caller: Caller,
    decisions: u128,
}

pub fn time(text: &str) -> Time {
    text.parse().unwrap()
}

pub fn cap(target: &str, limit: i64, window: &str, action: &str) -> Value {
    json!({ "id": format!("{target} {window} {action}"), "target": target, "limit": limit, "window": window, "action": action })
}

pub const DOLLAR: i64 = 1_000_000_000;

pub fn budget(per: &str, limit: i64, unit: &str, window: &str) -> Value {
    json!({ "id": format!("{per} {unit} {window}"), "per": per, "limit": limit, "unit": unit, "window": window })
}

pub fn with(mut object: Value, field: &str, value: impl serde::Serialize) -> Value {
    object[field] = json!(value);
    object
}

pub fn key(number: u128, agent: &str, person: Option<&str>) -> Caller {
    let person = person.map(|email| email.parse().unwrap());
    Caller {
        key_id: Uuid::from_u128(number),
        agent: agent.parse().unwrap(),
        person,
        tenant: None,
        expires_at: None,
    }
}

pub fn admin() -> Decider {
    Decider { is_admin: true, ..member("admin@example.com") }
}

pub fn owner() -> Decider {
    Decider { owned_agents: vec!["support".parse().unwrap()], ..member("owner@example.com") }
}

pub fn member(email: &str) -> Decider {
    Decider { email: email.parse().unwrap(), is_admin: false, owned_agents: Vec::new() }
}

impl World {
    pub fn new(org: Value) -> Self {
        let mut policy = Policy::default();
        for id in ["support", "billing"] {
            policy.agents.insert(id.parse().unwrap(), Agent::new(id.parse().unwrap()));
        }
        let (now, caller) = (time("2027-03-10T14:10:00Z"), key(1, "support", None));
        let mut world = Self { policy, memory: Memory::default(), now, caller, decisions: 0 };
        world.save_org(org);
        world
    }

    pub fn with_caps(caps: impl IntoIterator<Item = Value>) -> Self {
        Self::new(json!({ "call_caps": caps.into_iter().collect::<Vec<_>>() }))
    }

    pub fn with_budgets(budgets: impl IntoIterator<Item = Value>) -> Self {
        Self::new(json!({ "budgets": budgets.into_iter().collect::<Vec<_>>() })).priced()
    }

    pub fn save_org(&mut self, body: Value) {
        let limits = self.policy.org.merged(&body).unwrap();
        self.policy.version += 1;
        self.policy.counted_since = self.policy.counted_since.after_org_save(&limits, self.policy.version);
        self.policy = self.policy.clone().with_org(limits);
    }

    pub fn save_agent(&mut self, body: Value) {
        let org = self.policy.agents[&self.caller.agent].ceilings(&self.policy.org, self.now).into_owned();
        let limits = self.agent().limits.merged(&body, &org).unwrap();
        self.install(limits);
    }

    /// Gives the agent its own value for the organization's limit at `place`, if there is one.
    pub fn except(&mut self, place: usize, value: i64, seconds: Option<i64>) {
        let Some(limit) = Exceptable::all(&self.policy.org).into_iter().nth(place) else { return };
        let expires_at = seconds.map(|seconds| self.now + TimeDelta::seconds(seconds));
        let exception =
            Exception { kind: limit.kind, limit_id: limit.id, counts: limit.counts, value, expires_at };
        self.agent().exceptions.insert(0, exception);
    }

    /// Without validation.
    pub fn install(&mut self, limits: AgentLimits) {
        self.policy.version += 1;
        let version = self.policy.version;
        let agent = self.agent();
        agent.counted_since = agent.counted_since.after_agent_save(&limits, version);
        agent.limits = limits;
    }

    pub fn agent(&mut self) -> &mut Agent {
        self.policy.agents.get_mut(&self.caller.agent).unwrap()
    }

    pub fn wait(&mut self, seconds: i64) {
        self.now += TimeDelta::seconds(seconds);
    }

    pub fn ask(&mut self, body: Value) -> Decision {
        self.decide(&Request::read(&body).unwrap())
    }

    pub fn decide(&mut self, request: &Request) -> Decision {
        self.decisions += 1;
        let (agent, id) = (&self.policy.agents[&self.caller.agent], Uuid::from_u128(self.decisions));
        self.memory
            .run(self.now, |ledger| decide::authorize(&self.policy, agent, &self.caller, request, id, ledger))
    }

    /// "allow", or the refusal's code.
    pub fn code(&mut self, body: Value) -> &'static str {
        self.ask(body).code.map_or("allow", Code::as_str)
    }

    pub fn call(&mut self, tool: &str) -> &'static str {
        self.code(json!({ "tool": tool }))
    }

    /// How many of `times` are allowed.
    pub fn allowed(&mut self, body: Value, times: usize) -> usize {
        (0..times).filter(|_| self.ask(body.clone()).is_allowed()).count()
    }

    pub fn held(&mut self, body: Value) -> Uuid {
        let decision = self.ask(body);
        assert_eq!(decision.decision, Verdict::Ask, "{decision:?}");
        decision.approval.unwrap().id
    }

    pub fn answer(
        &mut self,
        by: Decider,
        id: Uuid,
        approve: bool,
        note: &str,
    ) -> Result<ApprovalStatus, Unanswerable> {
        let answer = Answer { by, approve, note: Some(note.parse().unwrap()) };
        self.memory
            .run(self.now, |ledger| decide::answer(&self.policy, id, &answer, ledger))
            .map(|held| held.status)
    }

    pub fn approve(&mut self, by: Decider, id: Uuid) -> Result<ApprovalStatus, Unanswerable> {
        self.answer(by, id, true, "")
    }

    pub fn status(&self, id: Uuid) -> ApprovalStatus {
        self.memory.approval(id, self.now).unwrap().status
    }

    /// A model request of `some-model`, which costs a dollar for 1,000 tokens once [`World::priced`].
    pub fn reserve(&mut self, tokens: i64) -> Decision {
        self.ask(json!({ "model": "some-model", "input_tokens": tokens }))
    }

    pub fn priced(mut self) -> Self {
        self.save_prices(json!({ "some-model": { "input": 1000, "output": 1000 } }));
        self
    }

    pub fn save_prices(&mut self, body: Value) {
        self.policy.version += 1;
        self.policy.prices = self.policy.prices.merged(&body).unwrap();
    }

    pub fn reprice(&mut self, model: &str) {
        self.policy.version += 1;
        let price = self.policy.price_of(&model.parse().unwrap()).unwrap();
        self.policy.recounts.reprice(model.parse().unwrap(), price, self.policy.version);
    }

    pub fn try_report(&mut self, body: Value) -> Result<Receipt, Rejection> {
        let (report, agent) = (UsageReport::read(&body).unwrap(), &self.policy.agents[&self.caller.agent]);
        self.memory.run(self.now, |ledger| decide::report(&self.policy, agent, &self.caller, &report, ledger))
    }

    pub fn report(&mut self, body: Value) -> Receipt {
        self.try_report(body).unwrap()
    }

    pub fn spend(&mut self, tokens: i64) {
        self.report(json!({ "model": "some-model", "input_tokens": tokens }));
    }

    pub fn settle(&mut self, id: Uuid, tokens: i64) -> Receipt {
        self.report(json!({ "id": id, "input_tokens": tokens }))
    }

    /// The agent's count of each of the organization's budgets.
    pub fn reset_budgets(&mut self) {
        self.policy.version += 1;
        let (policy, account) = (&self.policy, Account::Agent(self.caller.agent.clone()));
        for budget in &policy.org.budgets {
            self.memory.run(self.now, |ledger| {
                decide::reset::budget(policy, budget, &account, policy.version, ledger)
            });
        }
    }

    pub fn save_quotas(&mut self, body: Value) {
        self.policy.version += 1;
        self.policy.quotas = self.policy.quotas.merged(&body).unwrap();
    }

    pub fn meters(&mut self) -> Vec<Meter> {
        self.memory.meters(&self.policy, &self.policy.agents[&self.caller.agent], self.now)
    }

    pub fn used(&mut self) -> Vec<i64> {
        self.meters().iter().map(|meter| meter.used).collect()
    }
}

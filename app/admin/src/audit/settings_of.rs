//! Each audited document as a list of settings. A version that cannot be read has none.

use capstan_contract::{AgentSettings, Person, UpstreamKind};
use capstan_rules::words::{grouped, span};
use capstan_rules::{
    AgentLimits, Approvers, Budget, BudgetUnit, CallCap, Dimension, Gate, GatePolicy, GateRule, OrgLimits,
    Price, Prices, Quota, Quotas, Seconds, Unit,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::setting::Setting;

pub const API_KEY: &str = "the API key";
const OBSERVES: &str = ", observing only";
const FAILS_OPEN: &str = ", uncounted if the database is down";

pub fn read<T: DeserializeOwned>(state: &Value) -> Option<T> {
    T::deserialize(state).ok()
}

pub fn org_limits(state: &Value) -> Option<Vec<Setting>> {
    let limits: OrgLimits = read(state)?;
    let rates = [
        rate("each agent’s rate", limits.rate_limit_rpm),
        rate("each key’s rate", limits.rate_limit_rpm_per_key),
        rate("each person’s rate", limits.rate_limit_rpm_per_user),
    ];
    let budgets =
        limits.budgets.iter().map(|own| budget(own, format!("the budget for {}", own.per.phrase())));
    let zone = Setting::new("the time zone", &limits.timezone);
    Some(
        limits
            .call_caps
            .iter()
            .map(cap)
            .chain(rates.into_iter().flatten())
            .chain(budgets)
            .chain([zone])
            .collect(),
    )
}

pub fn agent_limits(state: &Value) -> Option<Vec<Setting>> {
    let limits: AgentLimits = read(state)?;
    let budgets = limits.budgets.iter().map(|own| budget(own, "the budget".into()));
    let caps = limits.call_caps.iter().map(cap);
    Some(
        caps.chain(rate("the rate", limits.rate_limit_rpm))
            .chain(budgets)
            .chain(limits.gates.iter().map(gate))
            .collect(),
    )
}

fn rate(name: &str, rpm: Option<i64>) -> Option<Setting> {
    rpm.map(|rpm| Setting::sized(name, rpm, grouped(rpm), " a minute"))
}

fn cap(cap: &CallCap) -> Setting {
    let mut terms = format!(", then {}", cap.action.phrase());
    match &cap.approvers {
        Some(Approvers::Admins) => terms += " (admins)",
        Some(Approvers::People(people)) => {
            terms +=
                &format!(" ({})", people.iter().map(|email| email.as_str()).collect::<Vec<_>>().join(", "));
        }
        None => {}
    }
    terms.extend(cap.mode.observes().then_some(OBSERVES));
    terms.extend(cap.require_session.then_some(", conversation required"));
    terms.extend(cap.fail_open.then_some(FAILS_OPEN));
    let size = Setting::sized(
        cap.target.to_string(),
        cap.limit,
        grouped(cap.limit),
        format!(" {}", cap.window.phrase()),
    );
    Setting { id: cap.id.to_string(), kind: "the cap on ", terms, ..size }
}

fn budget(budget: &Budget, name: String) -> Setting {
    let tokens = if budget.unit == BudgetUnit::Tokens { " tokens" } else { "" };
    let (size, per) = (budget.limit.value(), format!("{tokens} {}", budget.window.phrase()));
    let terms = [budget.mode.observes().then_some(OBSERVES), budget.fail_open.then_some(FAILS_OPEN)];
    let terms = terms.into_iter().flatten().collect();
    Setting {
        id: budget.id.to_string(),
        terms,
        ..Setting::sized(name, size, Unit::from(budget.unit).exact(size), per)
    }
}

fn gate(gate: &Gate) -> Setting {
    let (value, counted, then) = match gate.rule {
        GateRule::Ratelimit { limit, policy: GatePolicy::Wait, max_wait_seconds } => {
            (grouped(limit), "runs", format!("wait up to {}", span(max_wait_seconds)))
        }
        GateRule::Ratelimit { limit, .. } => (grouped(limit), "runs", "deny".into()),
        GateRule::Quota { budget_tokens, .. } => (Unit::Tokens.exact(budget_tokens), "tokens", "deny".into()),
    };
    let per = format!(" {counted} {}", Seconds(gate.window()).phrase());
    let key = if gate.is_per_key() { format!(" by the key {}", gate.key_expr) } else { String::new() };
    Setting {
        terms: format!("{key}, then {then}"),
        ..Setting::sized(format!("the gate {}", gate.id), gate.size(), value, per)
    }
}

pub fn quotas(state: &Value) -> Option<Vec<Setting>> {
    let quotas: Quotas = read(state)?;
    let window = |name, length: Seconds| {
        let phrase = length.phrase();
        Setting::sized(name, length.0.num_milliseconds(), phrase.trim_start_matches("in ").into(), "")
    };
    let mut settings = vec![
        Setting::new("tenant quotas", if quotas.enabled { "on" } else { "off" }),
        Setting::new(
            "requests while the database is down",
            if quotas.fail_open { "allowed" } else { "refused" },
        ),
        window("the window for requests", quotas.qps_window_seconds),
        window("the monthly window", quotas.monthly_window_seconds),
    ];
    settings.extend(quotas.dollars_per_1k_tokens.map(|price| {
        Setting::sized(
            "the fallback price",
            price.nanos(),
            Unit::Dollars.exact(price.nanos()),
            " for 1,000 tokens",
        )
    }));
    settings.extend(quota(quotas.default, "default"));
    Some(settings)
}

pub fn tenant(state: &Value) -> Option<Vec<Setting>> {
    Some(
        name(state.get("name")?.as_str()?)
            .into_iter()
            .chain(quota(read(state.get("quota")?)?, "override"))
            .collect(),
    )
}

fn quota(quota: Quota, role: &str) -> impl Iterator<Item = Setting> {
    Dimension::ALL.iter().filter_map(move |&dimension| {
        let name = format!("the {role} for {}", counted_by(dimension));
        Some(match quota.get(dimension)?.limit() {
            Some(size) => Setting::sized(name, size, dimension.unit().exact(size), ""),
            None => Setting::sized(name, i64::MAX, "unlimited".into(), ""),
        })
    })
}

fn counted_by(dimension: Dimension) -> &'static str {
    match dimension {
        Dimension::Qps => "requests",
        Dimension::Cost => "spend",
        other => other.as_str(),
    }
}

pub fn tenant_counts(state: &Value) -> Option<Vec<Setting>> {
    let count = |&dimension: &Dimension| {
        let used = state.get(dimension.as_str())?.get("used")?.as_i64()?;
        // Spend is reported in micro-dollars.
        let used = if dimension == Dimension::Cost { used.saturating_mul(1000) } else { used };
        Some(Setting::new(counted_by(dimension), dimension.unit().exact(used)))
    };
    Some(Dimension::ALL.iter().filter_map(count).collect())
}

pub fn budget_count(state: &Value) -> Option<Vec<Setting>> {
    let (unit, used): (Unit, capstan_rules::Amount) = (read(state.get("unit")?)?, read(state.get("used")?)?);
    Some(vec![Setting::new("the count", unit.phrase(used.value()))])
}

pub fn prices(state: &Value) -> Option<Vec<Setting>> {
    let setting = |(model, own): (&capstan_rules::ModelName, &Price)| Setting {
        kind: "the price of ",
        ..Setting::new(model.to_string(), price(own))
    };
    Some(read::<Prices>(state)?.0.iter().map(setting).collect())
}

pub fn price(price: &Price) -> String {
    let parts = [
        (Some(price.input), "in"),
        (Some(price.output), "out"),
        (price.cache_read, "cache read"),
        (price.cache_write, "cache write"),
    ];
    let parts = parts
        .iter()
        .filter_map(|(dollars, side)| Some(format!("{} {side}", Unit::Dollars.exact((*dollars)?.nanos()))));
    format!("{} for 1M tokens", parts.collect::<Vec<_>>().join(", "))
}

pub fn agent(state: &Value) -> Option<Vec<Setting>> {
    let agent: AgentSettings = read(state)?;
    let listed =
        |names: &[String], none: &str| if names.is_empty() { none.to_owned() } else { names.join(", ") };
    let others = [
        Setting::new("the owners", listed(&agent.owners, "nobody")),
        Setting::new("the tenants", agent.tenants.map_or("any".into(), |tenants| listed(&tenants, "none"))),
        Setting::new("a person on each key", if agent.require_person { "required" } else { "optional" }),
    ];
    Some(name(&agent.name).into_iter().chain(others).collect())
}

pub fn person(state: &Value) -> Option<Vec<Setting>> {
    let person: Person = read(state)?;
    let others = [
        Setting::new("the role", person.role.as_str()),
        Setting::new("the status", state.get("status")?.as_str()?),
    ];
    Some(name(&person.name).into_iter().chain(others).collect())
}

/// Field by field, since an entry has only the settings that existed when it was written.
pub fn organization(state: &Value) -> Option<Vec<Setting>> {
    let number = |field| state.get(field).and_then(Value::as_i64);
    let time = |field, name| {
        let seconds = number(field)?;
        // `span` rounds, and two different times must not read the same.
        let is_exact = seconds % 60 == 0 && (seconds < 48 * 3600 || seconds % 86_400 == 0);
        let value = if is_exact { span(seconds) } else { format!("{} s", grouped(seconds)) };
        Some(Setting::sized(name, seconds, value, ""))
    };
    let settings = [
        time("approval_ttl_seconds", "the time that held calls wait"),
        time("gateway_wait_seconds", "the gateway’s wait for an approval"),
        number("default_max_output_tokens").map(|tokens| {
            Setting::sized("the output reserved by default", tokens, grouped(tokens), " tokens")
        }),
        time("upstream_timeout_seconds", "the upstream timeout"),
    ];
    Some(settings.into_iter().flatten().collect())
}

pub fn upstream(state: &Value) -> Option<Vec<Setting>> {
    Some(vec![
        Setting::new("the kind", read::<UpstreamKind>(state.get("kind")?)?.label()),
        Setting::new("the URL", state.get("url")?.as_str()?),
        Setting::new(API_KEY, state.get("api_key")?.as_str()?),
    ])
}

/// A runtime key or a personal token.
pub fn credential(state: &Value) -> Option<Vec<Setting>> {
    let fields = [
        ("name", "the name"),
        ("person", "the person"),
        ("tenant", "the tenant"),
        ("expires_at", "the expiry"),
        ("status", "the status"),
    ];
    let setting = |(field, name): (&str, &str)| {
        Some(Setting::new(name, state.get(field)?.as_str().filter(|text| !text.is_empty())?))
    };
    Some(fields.into_iter().filter_map(setting).collect())
}

fn name(name: &str) -> Option<Setting> {
    (!name.is_empty()).then(|| Setting::new("the name", name))
}

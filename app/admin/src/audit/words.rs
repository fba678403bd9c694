//! An entry in words. They are worked out as it is read, so old entries read like new ones.

use capstan_contract::Change;
use capstan_rules::words::{counted, is_invisible};
use serde_json::Value;

use super::Action::{self, *};
use super::setting::{Difference, differences};
use super::settings_of;

/// A longer list ends "and 4 more changes".
const PHRASES_IN_A_SUMMARY: usize = 3;

pub struct Words {
    pub about: String,
    pub summary: String,
    pub changes: Vec<Change>,
}

pub fn describe(
    action: Action,
    subject: &str,
    agent: Option<&str>,
    before: Option<&Value>,
    after: Option<&Value>,
) -> Words {
    let settings = |state: Option<&Value>| state.and_then(reader(action)).unwrap_or_default();
    let (old, new) = (settings(before), settings(after));
    let differences = differences(&old, &new);
    let edits = || summarise(&differences);
    let state = after.or(before).unwrap_or(&Value::Null);
    let text = |field| state.get(field).and_then(Value::as_str).filter(|text| !text.is_empty());
    let with = |lead: &str, field, end: &str| {
        text(field).map(|text| format!("{lead}{text}{end}")).unwrap_or_default()
    };
    let (agent, name, tool, note) = (
        agent.unwrap_or_default(),
        with(" “", "name", "”"),
        with(" to ", "tool", ""),
        with(": “", "note", "”"),
    );
    let counts = || {
        old.iter().map(|count| format!("{} from {}", count.name, count.value)).collect::<Vec<_>>().join(", ")
    };

    let summary = match action {
        TenantSaved if before.is_none() && new.is_empty() => format!("added the tenant {subject}"),
        TenantSaved if before.is_none() => format!("added the tenant {subject}: {}", edits()),
        AgentChanged | AgentLimitsSaved | OrgLimitsSaved | OrgQuotasSaved | OrgSettingsSaved
        | PersonChanged | PricesSaved | TenantSaved => edits(),
        AgentLimitsRestored | OrgLimitsRestored | OrgQuotasRestored | PricesRestored | TenantRestored => {
            format!("restored an earlier version: {}", edits())
        }
        AgentCreated => format!("added the agent {subject}"),
        AgentPaused => format!("paused {subject}"),
        AgentResumed => format!("resumed {subject}"),
        ApprovalApproved => format!("approved a call{tool}{note}"),
        ApprovalBlocked => format!("approved a call{tool}, which a limit then stopped{note}"),
        ApprovalDenied => format!("denied a call{tool}{note}"),
        BudgetReset => format!("reset {}{}", counts(), with(" for ", "subject", "")),
        ExceptionDeclined | ExceptionEnded | ExceptionGranted | ExceptionRequested | ExceptionWithdrawn => {
            super::exception_words::summary(action, state)
        }
        ChannelAdded => format!("added the channel {subject}{}", with(" at ", "origin", "")),
        ChannelChanged => super::channel::changes(&differences, state),
        ChannelDeleted => format!("deleted the channel {subject}"),
        KeyCreated => format!("created the key{name}{}", with(" (", "hint", ")")),
        KeyRevoked => format!("revoked the key{name}{}", with(" (", "hint", ")")),
        OrgSsoRemoved => "removed single sign-on".into(),
        OrgSsoSaved if before.is_none() => format!("set up single sign-on{}", with(" with ", "issuer", "")),
        OrgRetentionSaved | OrgSsoSaved => edits(),
        PersonJoined => format!("joined through single sign-on{}", with(" as ", "role", "")),
        PersonRoleFollowed => format!("signed in, and their groups {}", edits()),
        PersonSsoLinked => format!("linked their account to single sign-on{}", with(" at ", "issuer", "")),
        PersonAdded => format!("added {subject}{}", with(" as ", "role", "")),
        PersonDeactivated => format!("deactivated {subject}"),
        PersonLinkMade => format!("made a sign-in link for {subject}"),
        PersonLinkUsed => "used a sign-in link".into(),
        PersonPasswordChanged => "changed their password".into(),
        PersonReactivated => format!("reactivated {subject}"),
        PricesImported => format!("imported prices for {}", counted(differences.len() as i64, "model")),
        PricesRepriced => {
            let price = settings_of::read(state).map(|price| format!(" at {}", settings_of::price(&price)));
            format!("repriced the usage of {subject}{}", price.unwrap_or_default())
        }
        TenantDeleted => format!("removed the tenant {subject}"),
        TenantReset => format!("reset {}", counts()),
        TokenCreated => format!("created a personal token{name}"),
        TokenRevoked => format!("revoked a personal token{name}"),
        UpstreamAdded => format!("added the upstream {subject}{}", with(" at ", "url", "")),
        UpstreamChanged => {
            let phrase = |difference: &Difference| match (difference, text("api_key")) {
                (Difference::Changed(_, new), Some(key)) if new.name == settings_of::API_KEY => {
                    format!("{} {}", if key == "none" { "removed" } else { key }, new.name)
                }
                _ => difference.phrase(),
            };
            differences.iter().map(phrase).collect::<Vec<_>>().join("; ")
        }
        UpstreamDeleted => format!("deleted the upstream {subject}"),
    };
    let change = |difference: &Difference| {
        let Change { what, before, after } = difference.change();
        Change { what: visible(what), before: before.map(visible), after: after.map(visible) }
    };
    Words {
        about: about(action, subject, agent),
        summary: visible(summary),
        changes: differences.iter().map(change).collect(),
    }
}

fn reader(action: Action) -> fn(&Value) -> Option<Vec<super::setting::Setting>> {
    match action {
        AgentChanged | AgentCreated => settings_of::agent,
        AgentLimitsRestored | AgentLimitsSaved => settings_of::agent_limits,
        BudgetReset => settings_of::budget_count,
        ChannelAdded | ChannelChanged | ChannelDeleted => super::channel::settings,
        KeyCreated | KeyRevoked | TokenCreated | TokenRevoked => settings_of::credential,
        OrgLimitsRestored | OrgLimitsSaved => settings_of::org_limits,
        OrgQuotasRestored | OrgQuotasSaved => settings_of::quotas,
        OrgRetentionSaved => super::retention::settings,
        OrgSettingsSaved => settings_of::organization,
        OrgSsoRemoved | OrgSsoSaved => super::sso::settings,
        PersonJoined | PersonRoleFollowed => settings_of::person,
        PersonAdded | PersonChanged | PersonDeactivated | PersonReactivated => settings_of::person,
        PricesImported | PricesRestored | PricesSaved => settings_of::prices,
        TenantDeleted | TenantRestored | TenantSaved => settings_of::tenant,
        TenantReset => settings_of::tenant_counts,
        UpstreamAdded | UpstreamChanged | UpstreamDeleted => settings_of::upstream,
        AgentPaused
        | AgentResumed
        | ApprovalApproved
        | ApprovalBlocked
        | ApprovalDenied
        | ExceptionDeclined
        | ExceptionEnded
        | ExceptionGranted
        | ExceptionRequested
        | ExceptionWithdrawn
        | PersonLinkMade
        | PersonLinkUsed
        | PersonPasswordChanged
        | PersonSsoLinked
        | PricesRepriced => |_| None,
    }
}

fn about(action: Action, subject: &str, agent: &str) -> String {
    match action {
        AgentChanged | AgentCreated | AgentPaused | AgentResumed => format!("Agent {subject}"),
        AgentLimitsRestored | AgentLimitsSaved => format!("Limits of {subject}"),
        ApprovalApproved | ApprovalBlocked | ApprovalDenied => format!("Held calls of {agent}"),
        BudgetReset => format!("Budget {subject}"),
        ChannelAdded | ChannelChanged | ChannelDeleted => format!("Channel {subject}"),
        ExceptionDeclined | ExceptionEnded | ExceptionGranted | ExceptionRequested | ExceptionWithdrawn => {
            format!("Exceptions of {agent}")
        }
        KeyCreated | KeyRevoked => format!("Keys of {agent}"),
        OrgLimitsRestored | OrgLimitsSaved => "The organization’s limits".into(),
        OrgQuotasRestored | OrgQuotasSaved => "Tenant defaults".into(),
        OrgRetentionSaved => "Retention".into(),
        OrgSettingsSaved => "The organization’s settings".into(),
        OrgSsoRemoved | OrgSsoSaved => "Single sign-on".into(),
        PersonAdded
        | PersonJoined
        | PersonRoleFollowed
        | PersonSsoLinked
        | PersonChanged
        | PersonDeactivated
        | PersonLinkMade
        | PersonLinkUsed
        | PersonPasswordChanged
        | PersonReactivated => format!("Account of {subject}"),
        PricesImported | PricesRepriced | PricesRestored | PricesSaved => "Prices".into(),
        TenantDeleted | TenantReset | TenantRestored | TenantSaved => format!("Tenant {subject}"),
        TokenCreated | TokenRevoked => "Personal tokens".into(),
        UpstreamAdded | UpstreamChanged | UpstreamDeleted => format!("Upstream {subject}"),
    }
}

fn summarise(differences: &[Difference]) -> String {
    let phrases: Vec<_> = differences.iter().take(PHRASES_IN_A_SUMMARY).map(Difference::phrase).collect();
    match differences.len() - phrases.len() {
        _ if phrases.is_empty() => "rearranged it, with no change of effect".into(),
        0 => phrases.join("; "),
        more => format!("{}; and {}", phrases.join("; "), counted(more as i64, "more change")),
    }
}

/// A note or a gate's key must not reorder the sentence around it.
fn visible(text: String) -> String {
    let shown = |c: char| match c {
        '\n' | '\r' | '\t' => " ".into(),
        c if is_invisible(c) => c.escape_unicode().to_string(),
        c => c.to_string(),
    };
    if text.contains(is_invisible) { text.chars().map(shown).collect() } else { text }
}

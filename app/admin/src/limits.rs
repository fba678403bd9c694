//! Reading and saving the organization's and the agents' limits documents.

use capstan_contract::{AffectedAgent, AgentLimitsView, OrgLimitsView, Problem};
use capstan_engine::PolicyChange;
use capstan_rules::lower_only::{self, Finding};
use capstan_rules::{AgentId, AgentLimits, Email, FieldError, OrgLimits, Time};
use serde_json::Value;
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::audit::{Action, Entry};
use crate::document::{check_version, without};
use crate::failure::stored;
use crate::person::Roster;
use crate::{Actor, Admin, Result};

impl Admin {
    pub async fn org_limits(&self, actor: &Actor) -> Result<OrgLimitsView> {
        let (limits, version) = load_org(&mut *self.pool().acquire().await?).await?;
        self.org_view(actor, limits, version).await
    }

    /// `if_match` is the version that the editor last read, if the save should fail once that is stale.
    pub async fn save_org_limits(
        &self,
        actor: &Actor,
        body: &Value,
        if_match: Option<i64>,
    ) -> Result<OrgLimitsView> {
        self.save_org_limits_as(Action::OrgLimitsSaved, actor, body, if_match).await
    }

    pub(crate) async fn save_org_limits_as(
        &self,
        action: Action,
        actor: &Actor,
        body: &Value,
        if_match: Option<i64>,
    ) -> Result<OrgLimitsView> {
        actor.require_admin("change the organization's limits")?;
        let body = without(body, &OrgLimitsView::READ_ONLY);
        let roster = Roster::load(&mut *self.pool().acquire().await?).await?;

        let mut change = PolicyChange::begin(self.pool()).await?;
        let (before, mut version) = load_org(change.connection()).await?;
        check_version(if_match, version, "these limits")?;
        let after = merged_org(&before, &body, &roster)?;
        let mut warnings = Vec::new();
        if after == before {
            drop(change);
        } else {
            change.save_org_limits(&after).await?;
            warnings = self.carry_exceptions(&mut change, actor, &before, &after).await?;
            let entry = Entry::new(action, "org").before(before).after(&after);
            self.record(change.connection(), actor.email(), entry).await?;
            version = change.version();
            change.commit().await?;
        }
        Ok(OrgLimitsView { warnings, ..self.org_view(actor, after, version).await? })
    }

    async fn org_view(&self, actor: &Actor, limits: OrgLimits, version: i64) -> Result<OrgLimitsView> {
        let readable = actor.readable_agents();
        let agents = sqlx::query!(
            r#"SELECT id, name, limits AS "limits: Json<AgentLimits>" FROM agents
               WHERE $1::text[] IS NULL OR id = ANY($1) ORDER BY id"#,
            readable.as_deref(),
        );
        let (policy, mut affected_agents) = (self.policy().await?, Vec::new());
        for agent in agents.fetch_all(self.pool()).await? {
            let id: AgentId = stored(&agent.id)?;
            let ceilings = policy.agents.get(&id).map(|agent| agent.ceilings(&limits, self.now()));
            let (superseded, _) = review(ceilings.as_deref().unwrap_or(&limits), &agent.limits);
            if !superseded.is_empty() {
                affected_agents.push(AffectedAgent { id, name: agent.name, superseded });
            }
        }
        Ok(OrgLimitsView { limits, version, affected_agents, warnings: Vec::new() })
    }

    pub async fn agent_limits(&self, actor: &Actor, id: &str) -> Result<AgentLimitsView> {
        let id = actor.agent_to_read(id)?;
        let saved = load_agent(&mut *self.pool().acquire().await?, &id, self.now()).await?;
        self.agent_view(id, saved).await
    }

    pub async fn save_agent_limits(
        &self,
        actor: &Actor,
        id: &str,
        body: &Value,
        if_match: Option<i64>,
    ) -> Result<AgentLimitsView> {
        self.save_agent_limits_as(Action::AgentLimitsSaved, actor, id, body, if_match).await
    }

    pub(crate) async fn save_agent_limits_as(
        &self,
        action: Action,
        actor: &Actor,
        id: &str,
        body: &Value,
        if_match: Option<i64>,
    ) -> Result<AgentLimitsView> {
        let id = actor.agent_to_edit(id)?;
        let body = without(body, &AgentLimitsView::READ_ONLY);

        let mut change = PolicyChange::begin(self.pool()).await?;
        let mut saved = load_agent(change.connection(), &id, self.now()).await?;
        check_version(if_match, saved.version, "these limits")?;
        let after = saved.limits.merged(&body, &saved.org)?;
        if after == *saved.limits {
            drop(change);
        } else {
            change.save_agent_limits(&id, &after).await?;
            let entry = Entry::new(action, &id).about(&id).before(&saved.limits).after(&after);
            self.record(change.connection(), actor.email(), entry).await?;
            (saved.limits, saved.version) = (Json(after), change.version());
            change.commit().await?;
        }
        self.agent_view(id, saved).await
    }

    async fn agent_view(&self, id: AgentId, saved: SavedAgent) -> Result<AgentLimitsView> {
        let SavedAgent { limits: Json(limits), version, org: Json(org) } = saved;
        let (superseded, warnings) = review(&org, &limits);
        let effective = self.meters(&[id]).await?.pop().unwrap_or_default();
        Ok(AgentLimitsView { limits, version, org, effective, superseded, warnings })
    }
}

struct SavedAgent {
    limits: Json<AgentLimits>,
    version: i64,
    /// With the agent's exceptions in place.
    org: Json<OrgLimits>,
}

async fn load_agent(db: &mut PgConnection, id: &AgentId, now: Time) -> Result<SavedAgent> {
    let saved = sqlx::query_as!(
        SavedAgent,
        r#"SELECT agents.limits AS "limits: _", agents.limits_version AS version, organization.limits AS "org: _"
           FROM agents, organization WHERE id = $1"#,
        id.as_str(),
    );
    let saved = saved.fetch_optional(&mut *db).await?.ok_or_else(|| Problem::not_found("agent"))?;
    Ok(SavedAgent { org: Json(crate::exception::ceilings(db, id, &saved.org, now).await?), ..saved })
}

pub(crate) async fn load_org(db: &mut PgConnection) -> Result<(OrgLimits, i64)> {
    let org = sqlx::query!(r#"SELECT limits AS "limits: Json<OrgLimits>", limits_version FROM organization"#);
    let org = org.fetch_one(db).await?;
    Ok((org.limits.0, org.limits_version))
}

/// The agent's superseded limits, and its warnings.
fn review(org: &OrgLimits, agent: &AgentLimits) -> (Vec<Finding>, Vec<Finding>) {
    lower_only::review(org, agent).into_iter().partition(Finding::refuses)
}

/// [`OrgLimits::merged`], with the check of approvers that needs the list of people.
pub(crate) fn merged_org(
    before: &OrgLimits,
    body: &Value,
    roster: &Roster,
) -> std::result::Result<OrgLimits, Vec<FieldError>> {
    match (before.merged(body), unknown_approvers(body, before, roster)) {
        (Ok(after), strangers) if strangers.is_empty() => Ok(after),
        (merged, strangers) => Err([merged.err().unwrap_or_default(), strangers].concat()),
    }
}

/// A mistyped approver would leave calls waiting unseen. This reads the raw body, so that these mistakes
/// come with all the others. Somebody named already may stay, even if deactivated since.
fn unknown_approvers(body: &Value, before: &OrgLimits, roster: &Roster) -> Vec<FieldError> {
    fn items<'a>(object: &'a Value, list: &str) -> impl Iterator<Item = (usize, &'a Value)> + use<'a> {
        let items = object.get(list).and_then(Value::as_array).into_iter().flatten();
        items.take(capstan_rules::MAX_LIMITS_PER_LIST).enumerate()
    }
    let named = items(body, "call_caps")
        .flat_map(|(cap, fields)| items(fields, "approvers").map(move |named| (cap, named)));
    let errors = named.filter_map(|(cap, (place, email))| {
        let email = Email::parse(email.as_str()?).ok()?;
        let objection =
            roster.objection_to(&email).filter(|_| !crate::approval::is_approver(before, &email))?;
        Some(FieldError::new(format!("call_caps[{cap}].approvers[{place}]"), "UNKNOWN_PERSON", objection))
    });
    errors.take(100).collect()
}

use capstan_contract::{
    Agent, AgentActivity, AgentLimitsView, Exception, GateActivity, OrgActivity, OrgLimitsView, Person,
    Replayed,
};
use capstan_rules::GateReading;
use leptos::{prelude::*, server_fn::codec::Json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Reply;
#[cfg(feature = "ssr")]
use super::acting::{colleagues, signed_in};

#[derive(Clone, Serialize, Deserialize)]
pub struct LimitsOfAgent {
    pub agent: Agent,
    pub view: AgentLimitsView,
    pub activity: AgentActivity,
    pub gates: Vec<GateActivity>,
    pub exceptions: Vec<Exception>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LimitsOfOrg {
    pub view: OrgLimitsView,
    pub activity: OrgActivity,
    pub people: Vec<Person>,
    pub exceptions: Vec<Exception>,
}

#[server(prefix = "/_console", endpoint = "read_agent_limits", input = Json)]
pub async fn read_agent_limits(id: String) -> Reply<LimitsOfAgent> {
    signed_in(|admin, actor| async move {
        Ok(LimitsOfAgent {
            agent: admin.agent(&actor, &id).await?,
            exceptions: admin.current_exceptions(&actor, Some(&id)).await?,
            view: admin.agent_limits(&actor, &id).await?,
            activity: admin.agent_activity(&actor, &id).await?,
            gates: admin.gate_activity(&actor, &id).await?,
        })
    })
    .await
}

#[server(prefix = "/_console", endpoint = "save_agent_limits", input = Json)]
pub async fn save_agent_limits(id: String, body: Value, version: i64) -> Reply<AgentLimitsView> {
    signed_in(|admin, actor| async move { admin.save_agent_limits(&actor, &id, &body, Some(version)).await })
        .await
}

#[server(prefix = "/_console", endpoint = "read_org_limits", input = Json)]
pub async fn read_org_limits() -> Reply<LimitsOfOrg> {
    signed_in(|admin, actor| async move {
        Ok(LimitsOfOrg {
            exceptions: admin.current_exceptions(&actor, None).await?,
            view: admin.org_limits(&actor).await?,
            activity: admin.org_activity(&actor).await?,
            people: colleagues(&admin, &actor).await?,
        })
    })
    .await
}

#[server(prefix = "/_console", endpoint = "save_org_limits", input = Json)]
pub async fn save_org_limits(body: Value, version: i64) -> Reply<OrgLimitsView> {
    signed_in(|admin, actor| async move { admin.save_org_limits(&actor, &body, Some(version)).await }).await
}

#[server(prefix = "/_console", endpoint = "reset_budget", input = Json)]
pub async fn reset_budget(body: Value) -> Reply<()> {
    signed_in(|admin, actor| async move { admin.reset_budget(&actor, &body).await }).await
}

#[server(prefix = "/_console", endpoint = "try_gate", input = Json)]
pub async fn try_gate(id: String, body: Value) -> Reply<GateReading> {
    signed_in(|admin, actor| async move { admin.try_gate(&actor, &id, &body).await }).await
}

#[server(prefix = "/_console", endpoint = "replay_limit", input = Json)]
pub async fn replay_limit(body: Value) -> Reply<Replayed> {
    signed_in(|admin, actor| async move { admin.replay(&actor, &body).await }).await
}

use capstan_contract::{
    Agent, AgentActivity, AgentLimitsView, GateActivity, OrgActivity, OrgLimitsView, Person,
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
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LimitsOfOrg {
    pub view: OrgLimitsView,
    pub activity: OrgActivity,
    pub people: Vec<Person>,
}

#[server(prefix = "/_console", endpoint = "read_agent_limits", input = Json)]
pub async fn read_agent_limits(id: String) -> Reply<LimitsOfAgent> {
    signed_in(|admin, actor| async move {
        Ok(LimitsOfAgent {
            agent: admin.agent(&actor, &id).await?,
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

use capstan_contract::{Agent, AgentQuery, AgentSummary, CreatedKey, Key, Page, Person, UpstreamName};
use capstan_rules::Dollars;
use leptos::{prelude::*, server_fn::codec::Json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Reply;
#[cfg(feature = "ssr")]
use super::acting::{colleagues, every_page, signed_in};

#[derive(Clone, Serialize, Deserialize)]
pub struct AgentList {
    pub agents: Page<AgentSummary>,
    /// This month's, for each of those agents that has any.
    pub spend: Vec<(String, Dollars)>,
    pub people: Vec<Person>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct AgentDetails {
    pub agent: Agent,
    pub people: Vec<Person>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct AgentKeys {
    pub details: AgentDetails,
    pub keys: Vec<Key>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct AgentRoutes {
    pub agent: Agent,
    pub upstreams: Vec<UpstreamName>,
}

#[server(prefix = "/_console", endpoint = "list_agents", input = Json)]
pub async fn list_agents(query: AgentQuery) -> Reply<AgentList> {
    signed_in(|admin, actor| async move {
        let agents = admin.agents(&actor, &query).await?;
        let ids: Vec<_> = agents.items.iter().map(|row| row.agent.id.as_str()).collect();
        Ok(AgentList {
            spend: admin.spend_this_month(&actor, &ids).await?,
            agents,
            people: colleagues(&admin, &actor).await?,
        })
    })
    .await
}

#[server(prefix = "/_console", endpoint = "read_agent", input = Json)]
pub async fn read_agent(id: String) -> Reply<AgentDetails> {
    signed_in(|admin, actor| async move {
        Ok(AgentDetails { agent: admin.agent(&actor, &id).await?, people: colleagues(&admin, &actor).await? })
    })
    .await
}

#[server(prefix = "/_console", endpoint = "read_routes", input = Json)]
pub async fn read_routes(id: String) -> Reply<AgentRoutes> {
    signed_in(|admin, actor| async move {
        Ok(AgentRoutes {
            agent: admin.agent(&actor, &id).await?,
            upstreams: admin.upstream_names(&actor).await?,
        })
    })
    .await
}

#[server(prefix = "/_console", endpoint = "create_agent", input = Json)]
pub async fn create_agent(body: Value) -> Reply<Agent> {
    signed_in(|admin, actor| async move { admin.create_agent(&actor, &body).await }).await
}

#[server(prefix = "/_console", endpoint = "update_agent", input = Json)]
pub async fn update_agent(id: String, body: Value) -> Reply<Agent> {
    signed_in(|admin, actor| async move { admin.update_agent(&actor, &id, &body).await }).await
}

#[server(prefix = "/_console", endpoint = "pause_agent", input = Json)]
pub async fn pause_agent(id: String) -> Reply<Agent> {
    signed_in(|admin, actor| async move { admin.pause(&actor, &id).await }).await
}

#[server(prefix = "/_console", endpoint = "resume_agent", input = Json)]
pub async fn resume_agent(id: String) -> Reply<Agent> {
    signed_in(|admin, actor| async move { admin.resume(&actor, &id).await }).await
}

#[server(prefix = "/_console", endpoint = "list_keys", input = Json)]
pub async fn list_keys(id: String) -> Reply<AgentKeys> {
    let details = read_agent(id.clone()).await?;
    signed_in(|admin, actor| async move {
        let (admin, actor, id) = (&admin, &actor, &id);
        let keys = every_page(|page| async move { admin.keys(actor, id, &page).await }).await?;
        Ok(AgentKeys { details, keys })
    })
    .await
}

#[server(prefix = "/_console", endpoint = "create_key", input = Json)]
pub async fn create_key(id: String, body: Value) -> Reply<CreatedKey> {
    signed_in(|admin, actor| async move { admin.create_key(&actor, &id, &body).await }).await
}

#[server(prefix = "/_console", endpoint = "revoke_key", input = Json)]
pub async fn revoke_key(id: String) -> Reply<()> {
    signed_in(|admin, actor| async move { admin.revoke_key(&actor, &id).await }).await
}

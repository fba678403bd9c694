//! The model providers and MCP servers that the gateway forwards to.

mod draft;
mod probe;
mod setup;
mod stored;

use capstan_contract::{Page, PageQuery, UpstreamName, UpstreamView};
use capstan_engine::PolicyChange;
use capstan_rules::{AgentId, FieldError};
use serde_json::Value;

pub use self::setup::GatewaySetup;
pub(crate) use self::setup::KnownSetup;
use self::stored::Stored;
pub use self::stored::Upstream;
use crate::audit::{Action, Entry};
use crate::paging::Paging;
use crate::{Actor, Admin, Result, form};

/// Every node holds them all in memory.
const MAX_UPSTREAMS: usize = 200;

impl Admin {
    /// By name.
    pub async fn upstreams(&self, actor: &Actor, query: &PageQuery) -> Result<Page<UpstreamView>> {
        let mut views = self.all_upstreams(actor).await?;
        let paging = Paging::<String>::read(query.cursor.as_deref(), query.limit)?;
        views.retain(|view| Some(&view.name) > paging.after.as_ref());
        Ok(paging.page(views, |view| view.name.clone()))
    }

    pub async fn all_upstreams(&self, actor: &Actor) -> Result<Vec<UpstreamView>> {
        actor.require_reader("see upstreams")?;
        Ok(Stored::all(self.pool())
            .await?
            .into_iter()
            .map(|stored| stored.view(&self.0.secret_key))
            .collect())
    }

    /// Everybody may read these, to set an agent up.
    pub async fn upstream_names(&self, _: &Actor) -> Result<Vec<UpstreamName>> {
        let all = Stored::all(self.pool()).await?.into_iter();
        Ok(all.map(|Stored { name, kind, .. }| UpstreamName { name, kind }).collect())
    }

    pub async fn upstream(&self, actor: &Actor, name: &str) -> Result<UpstreamView> {
        actor.require_reader("see upstreams")?;
        Ok(Stored::named(self.pool(), name).await?.view(&self.0.secret_key))
    }

    /// Adds it, or changes the one of this name.
    pub async fn save_upstream(&self, actor: &Actor, name: &str, body: &Value) -> Result<UpstreamView> {
        self.put_upstream(actor, name, body, true).await
    }

    /// Refuses a name that is in use.
    pub async fn add_upstream(&self, actor: &Actor, name: &str, body: &Value) -> Result<UpstreamView> {
        self.put_upstream(actor, name, body, false).await
    }

    async fn put_upstream(
        &self,
        actor: &Actor,
        name: &str,
        body: &Value,
        may_exist: bool,
    ) -> Result<UpstreamView> {
        actor.require_admin("change upstreams")?;
        // Like an agent's id, it is one plain segment of a URL.
        let name = AgentId::parse(name).map_err(|why| FieldError::new("name", "INVALID", why))?.to_string();
        let mut change = PolicyChange::begin(self.pool()).await?;
        let all = Stored::all(change.connection()).await?;
        let before = all.iter().find(|stored| stored.name == name);
        if before.is_some() && !may_exist {
            return Err(form::taken("name", format!("There is already an upstream named {name}.")));
        }
        if before.is_none() && all.len() >= MAX_UPSTREAMS {
            let why = format!("There are {MAX_UPSTREAMS} upstreams, which is the most. Delete one first.");
            return Err(FieldError::new("name", "TOO_MANY", why).into());
        }
        let after = draft::apply(&name, before, body, &self.0.secret_key)?;
        if before != Some(&after) {
            sqlx::query!(
                "INSERT INTO upstreams (name, kind, url, sealed_key) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (name) DO UPDATE SET kind = $2, url = $3, sealed_key = $4",
                name,
                after.kind.as_str(),
                after.url,
                after.sealed_key,
            )
            .execute(change.connection())
            .await?;
            self.record(change.connection(), actor.email(), entry_for(before, &after)).await?;
            self.commit_for_gateway(change).await?;
        }
        Ok(after.view(&self.0.secret_key))
    }

    pub async fn delete_upstream(&self, actor: &Actor, name: &str) -> Result<()> {
        actor.require_admin("delete upstreams")?;
        let mut change = PolicyChange::begin(self.pool()).await?;
        let before = Stored::named(change.connection(), name).await?;
        sqlx::query!("DELETE FROM upstreams WHERE name = $1", name).execute(change.connection()).await?;
        let entry = Entry::new(Action::UpstreamDeleted, name).before(before.audited());
        self.record(change.connection(), actor.email(), entry).await?;
        self.commit_for_gateway(change).await
    }

    /// The next request to this node's gateway sees the change.
    pub(crate) async fn commit_for_gateway(&self, change: PolicyChange) -> Result<()> {
        change.commit().await?;
        // It is saved whether or not this works, and the next refresh catches up.
        let _ = self.refresh_gateway_setup().await;
        Ok(())
    }
}

fn entry_for(before: Option<&Stored>, after: &Stored) -> Entry {
    let mut state = after.audited();
    let Some(before) = before else { return Entry::new(Action::UpstreamAdded, &after.name).after(state) };
    if before.sealed_key.as_ref().zip(after.sealed_key.as_ref()).is_some_and(|(old, new)| old != new) {
        state["api_key"] = "replaced".into();
    }
    Entry::new(Action::UpstreamChanged, &after.name).before(before.audited()).after(state)
}

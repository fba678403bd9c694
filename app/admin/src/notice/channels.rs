//! Managing channels. A change is one of policy, so that every node's next decision knows who listens.

use capstan_contract::{Channel, Page, PageQuery};
use capstan_engine::PolicyChange;
use capstan_rules::FieldError;
use serde_json::Value;
use uuid::Uuid;

use super::stored::Stored;
use super::{draft, outbox};
use crate::audit::{Action, Entry};
use crate::paging::Paging;
use crate::{Actor, Admin, Result, form};

/// A decision that gives a notice writes a row for each.
const MAX_CHANNELS: usize = 20;

impl Admin {
    pub(crate) async fn locked_channels(&self) -> Result<Vec<String>> {
        let channels = Stored::all(self.pool()).await?.into_iter();
        Ok(channels.filter(|stored| stored.open(self.secret_key()).is_none()).map(|it| it.name).collect())
    }

    /// Oldest first.
    pub async fn channels(&self, actor: &Actor, query: &PageQuery) -> Result<Page<Channel>> {
        actor.require_reader("see channels")?;
        let paging = Paging::<Uuid>::read(query.cursor.as_deref(), query.limit)?;
        let later =
            Stored::all(self.pool()).await?.into_iter().filter(|stored| Some(stored.id) > paging.after);
        Ok(paging.page(later.map(|stored| stored.view(self.secret_key())).collect(), |channel| channel.id))
    }

    /// Changes the channel with this id, or adds one.
    pub async fn save_channel(&self, actor: &Actor, id: Option<&str>, body: &Value) -> Result<Channel> {
        actor.require_admin("change channels")?;
        let mut change = PolicyChange::begin(self.pool()).await?;
        let before = match id {
            Some(id) => Some(Stored::find(change.connection(), id).await?),
            None => None,
        };
        let (after, secret) = draft::apply(before.as_ref(), body, self.secret_key())?;
        let mut others = Stored::all(change.connection()).await?;
        others.retain(|other| other.id != after.id);
        if others.iter().any(|other| other.name.to_lowercase() == after.name.to_lowercase()) {
            return Err(form::taken("name", "There is already a channel with this name.".into()));
        }
        if others.len() >= MAX_CHANNELS {
            let why = format!("There are {MAX_CHANNELS} channels, which is the most. Delete one first.");
            return Err(FieldError::new("name", "TOO_MANY", why).into());
        }
        if before.as_ref() != Some(&after) {
            after.save(change.connection()).await?;
            if before.as_ref().is_some_and(|before| before.sealed_url != after.sealed_url) {
                outbox::hasten(change.connection(), after.id, self.now()).await?;
            }
            self.record(change.connection(), actor.email(), entry_for(before.as_ref(), &after)).await?;
            change.commit().await?;
        }
        Ok(Channel { secret, ..after.view(self.secret_key()) })
    }

    /// Its waiting notices and its log go with it.
    pub async fn delete_channel(&self, actor: &Actor, id: &str) -> Result<()> {
        actor.require_admin("delete channels")?;
        let mut change = PolicyChange::begin(self.pool()).await?;
        let before = Stored::find(change.connection(), id).await?;
        sqlx::query!("DELETE FROM notice_channels WHERE id = $1", before.id)
            .execute(change.connection())
            .await?;
        let entry = Entry::new(Action::ChannelDeleted, &before.name).before(before.audited());
        self.record(change.connection(), actor.email(), entry).await?;
        Ok(change.commit().await?)
    }
}

fn entry_for(before: Option<&Stored>, after: &Stored) -> Entry {
    let mut state = after.audited();
    let Some(before) = before else { return Entry::new(Action::ChannelAdded, &after.name).after(state) };
    let secrets = [
        ("the URL", before.sealed_url != after.sealed_url),
        ("the signing secret", before.sealed_secret != after.sealed_secret),
    ];
    state["replaced"] = secrets.into_iter().filter_map(|(what, is_new)| is_new.then_some(what)).collect();
    Entry::new(Action::ChannelChanged, &after.name).before(before.audited()).after(state)
}

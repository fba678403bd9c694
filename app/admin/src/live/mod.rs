//! Live updates. One task per node reads what its open tabs watch, and hands each its share.

mod reading;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use capstan_contract::{LiveEvent, MAX_WATCHED_TENANTS, Problem, Watch};
use capstan_rules::words::grouped;
use capstan_rules::{AgentId, Email, FieldError, TenantId};
use futures::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;
use uuid::Uuid;

use self::reading::Reading;
use crate::{Actor, Admin, Result};

const TICK: Duration = Duration::from_millis(400);
const MAX_TABS_A_PERSON: usize = 32;
const MAX_TABS: usize = 1024;

/// One open stream. Dropping it ends the stream.
struct Tab {
    person: Email,
    credential: Uuid,
    agent: Option<AgentId>,
    agents: bool,
    only: Option<HashSet<AgentId>>,
    calls: bool,
    org: bool,
    gates: bool,
    tenants: Option<Vec<TenantId>>,
    /// Holds only the latest of each event, so a slow reader costs no memory.
    latest: watch::Sender<Vec<LiveEvent>>,
}

impl Tab {
    fn lists(&self, id: &AgentId) -> bool {
        self.agents && self.only.as_ref().is_none_or(|only| only.contains(id))
    }
}

#[derive(Default)]
pub(crate) struct Audience(Mutex<Tabs>);

#[derive(Default)]
struct Tabs {
    open: Vec<Arc<Tab>>,
    is_being_served: bool,
    is_closed: bool,
}

impl Admin {
    /// Every watched event at first, then each as it changes. It ends when the actor's access does, and
    /// when the database cannot be read, so that old counts never pass for live ones.
    pub async fn live(&self, actor: &Actor, watch: Watch) -> Result<impl Stream<Item = LiveEvent> + use<>> {
        let agent = match &watch.agent {
            Some(id) => Some(self.agent(actor, id).await?.id),
            None => None,
        };
        if watch.gates && agent.is_none() {
            return Err(FieldError::new("agent", "REQUIRED", "Name the agent whose gates to watch.").into());
        }
        let tenants = watch.tenants.as_deref().map(|ids| watched_tenants(actor, ids)).transpose()?;
        let credential =
            actor.credential.ok_or_else(|| Problem::forbidden("A stream needs a sign-in or a token."))?;
        let (latest, receiver) = watch::channel(Vec::new());
        self.admit(Tab {
            person: actor.person()?.clone(),
            credential,
            agent,
            agents: watch.agents,
            only: watch.only.as_deref().map(watched_agents).transpose()?,
            calls: watch.calls,
            org: watch.org,
            gates: watch.gates,
            tenants,
            latest,
        })?;

        let changes = stream::unfold((receiver, Vec::new()), |(mut receiver, sent)| async move {
            receiver.changed().await.ok()?;
            let latest = receiver.borrow_and_update().clone();
            let changed: Vec<_> = latest.iter().filter(|event| !sent.contains(*event)).cloned().collect();
            Some((stream::iter(changed), (receiver, latest)))
        });
        Ok(changes.flatten())
    }

    /// Ends every stream and refuses new ones. A graceful shutdown would otherwise wait on them for ever.
    pub fn close_streams(&self) {
        let mut tabs = self.0.audience.0.lock();
        tabs.is_closed = true;
        tabs.open.clear();
    }

    fn admit(&self, tab: Tab) -> Result<()> {
        let mut tabs = self.0.audience.0.lock();
        if tabs.is_closed {
            return Err(Problem::new(503, "SHUTTING_DOWN", "This server is stopping.").retry_in(1));
        }
        if tabs.open.iter().filter(|open| open.person == tab.person).count() >= MAX_TABS_A_PERSON {
            let detail = format!("One person can have {MAX_TABS_A_PERSON} streams open. Close some tabs.");
            return Err(Problem::new(429, "TOO_MANY_STREAMS", detail).retry_in(5));
        }
        if tabs.open.len() >= MAX_TABS {
            let detail =
                format!("One node can have {} streams open. Try again shortly.", grouped(MAX_TABS as i64));
            return Err(Problem::new(503, "OVERLOADED", detail).retry_in(5));
        }
        tabs.open.push(Arc::new(tab));
        if !std::mem::replace(&mut tabs.is_being_served, true) {
            tokio::spawn(self.clone().serve_tabs());
        }
        Ok(())
    }

    async fn serve_tabs(self) {
        while let Some(tabs) = self.0.audience.still_open() {
            let began = Instant::now();
            let reading = Reading::take(&self, &tabs).await;
            for tab in tabs {
                match reading.as_ref().ok().and_then(|reading| reading.events_for(&tab)) {
                    Some(events) => drop(tab.latest.send_replace(events)),
                    None => self.0.audience.0.lock().open.retain(|open| !Arc::ptr_eq(open, &tab)),
                }
            }
            // However large the organization, watching takes at most half of one connection's time.
            tokio::time::sleep(TICK.max(began.elapsed())).await;
        }
    }
}

fn watched_agents(ids: &str) -> Result<HashSet<AgentId>> {
    let ids: std::result::Result<_, _> = ids.split_terminator(',').map(AgentId::parse).collect();
    Ok(ids.map_err(|message| FieldError::new("only", "INVALID", message))?)
}

fn watched_tenants(actor: &Actor, ids: &str) -> Result<Vec<TenantId>> {
    actor.require_reader("see tenants")?;
    let ids = match ids.lines().nth(MAX_WATCHED_TENANTS) {
        Some(_) => Err(format!("One stream can watch {MAX_WATCHED_TENANTS} tenants.")),
        None => ids.lines().map(TenantId::parse).collect(),
    };
    Ok(ids.map_err(|message| FieldError::new("tenants", "INVALID", message))?)
}

impl Audience {
    /// `None` once the last tab has gone, which ends the task until another opens.
    fn still_open(&self) -> Option<Vec<Arc<Tab>>> {
        let mut tabs = self.0.lock();
        tabs.open.retain(|tab| !tab.latest.is_closed());
        tabs.is_being_served = !tabs.open.is_empty();
        tabs.is_being_served.then(|| tabs.open.clone())
    }
}

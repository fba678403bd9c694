//! Limits and keys, held in memory. Every commit checks that they are still the current ones.

use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use capstan_rules::{
    Agent, AgentId, AgentLimits, Caller, CountedSince, Listeners, OrgLimits, Policy, Prices, Quota, Quotas,
    Recounts, TenantId, Time,
};
use chrono::TimeDelta;
use foldhash::HashMap;
use parking_lot::RwLock;
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use crate::error::unreadable;
use crate::outage::or_give_up;
use crate::shared_work::SharedWork;
use crate::{Error, Result};

const STRANGERS_CHECK_EVERY: Duration = Duration::from_millis(10);

pub(crate) struct Snapshot {
    pub policy: Arc<Policy>,
    pub listeners: Listeners,
    /// The keys that have not been revoked.
    pub keys: HashMap<Uuid, Caller>,
    key_ids: HashMap<Vec<u8>, Uuid>,
}

impl Snapshot {
    pub fn caller(&self, secret_hash: &[u8]) -> Option<&Caller> {
        self.keys.get(self.key_ids.get(secret_hash)?)
    }

    /// The agent of a key that is still good.
    pub fn agent_of(&self, caller: &Caller, now: Time) -> Result<&Agent> {
        let key =
            self.keys.get(&caller.key_id).filter(|key| key.expires_at.is_none_or(|expiry| now < expiry));
        key.and_then(|key| self.policy.agents.get(&key.agent)).ok_or(Error::InvalidKey)
    }

    /// `version` was read first, so what is read here is at least that new. If it is newer, the version
    /// has moved too, and no commit goes through until this has been read again.
    async fn read(connection: &mut PgConnection, version: i64) -> Result<Self> {
        let org = sqlx::query!(
            r#"SELECT limits AS "limits: Json<OrgLimits>", counted_since AS "counted_since: Json<CountedSince>",
                      approval_ttl_seconds, quotas AS "quotas: Json<Quotas>", prices AS "prices: Json<Prices>",
                      recounts AS "recounts: Json<Recounts>"
               FROM organization"#
        )
        .fetch_one(&mut *connection)
        .await?;
        let policy = Policy {
            version,
            counted_since: org.counted_since.0,
            approval_ttl: TimeDelta::seconds(org.approval_ttl_seconds.into()),
            agents: read_agents(connection).await?,
            quotas: org.quotas.0,
            tenants: read_overrides(connection).await?,
            prices: org.prices.map_or_else(Prices::built_in, |prices| prices.0),
            recounts: org.recounts.0,
            ..Policy::default().with_org(org.limits.0)
        };

        let listeners = crate::notices::listeners(connection).await?;
        let mut snapshot = Self {
            policy: Arc::new(policy),
            listeners,
            keys: HashMap::default(),
            key_ids: HashMap::default(),
        };
        let keys = sqlx::query!(
            "SELECT id, secret_hash, agent_id, person, tenant, expires_at FROM runtime_keys WHERE revoked_at IS NULL"
        );
        for key in keys.fetch_all(connection).await? {
            let caller = Caller {
                key_id: key.id,
                agent: parse(key.agent_id)?,
                person: key.person.map(parse).transpose()?,
                tenant: key.tenant.map(parse).transpose()?,
                expires_at: key.expires_at,
            };
            snapshot.keys.insert(key.id, caller);
            snapshot.key_ids.insert(key.secret_hash, key.id);
        }
        Ok(snapshot)
    }
}

async fn read_agents(connection: &mut PgConnection) -> Result<HashMap<AgentId, Agent>> {
    let rows = sqlx::query!(
        r#"SELECT id, limits AS "limits: Json<AgentLimits>", counted_since AS "counted_since: Json<CountedSince>",
                  tenants, require_person, paused_by IS NOT NULL AS "paused!"
           FROM agents"#
    );
    let mut agents = HashMap::default();
    for row in rows.fetch_all(&mut *connection).await? {
        let agent = Agent {
            id: parse(row.id)?,
            limits: row.limits.0,
            exceptions: Vec::new(),
            counted_since: row.counted_since.0,
            tenants: row.tenants.map(|tenants| tenants.into_iter().map(parse).collect()).transpose()?,
            require_person: row.require_person,
            paused: row.paused,
        };
        agents.insert(agent.id.clone(), agent);
    }
    for (id, exception) in crate::granted_exceptions(connection, None).await? {
        agents.entry(id).and_modify(|agent| agent.exceptions.push(exception));
    }
    Ok(agents)
}

async fn read_overrides(connection: &mut PgConnection) -> Result<HashMap<TenantId, Quota>> {
    let rows = sqlx::query!(r#"SELECT id, quota AS "quota: Json<Quota>" FROM tenants WHERE quota <> '{}'"#);
    rows.fetch_all(connection).await?.into_iter().map(|row| Ok((parse(row.id)?, row.quota.0))).collect()
}

fn parse<T: FromStr<Err = String>>(stored: String) -> Result<T> {
    stored.parse().map_err(unreadable)
}

pub(crate) struct Snapshots {
    latest: RwLock<Arc<Snapshot>>,
    /// For a newer version.
    check: SharedWork,
    checked_for_stranger: tokio::sync::Mutex<Instant>,
}

impl Snapshots {
    pub async fn load(pool: &PgPool) -> Result<Self> {
        let mut connection = pool.acquire().await?;
        let version = current_version(&mut connection).await?;
        let snapshot = Snapshot::read(&mut connection, version).await?;
        Ok(Self {
            latest: RwLock::new(Arc::new(snapshot)),
            check: SharedWork::default(),
            checked_for_stranger: Instant::now().into(),
        })
    }

    /// The newest that this node has seen.
    pub fn latest(&self) -> Arc<Snapshot> {
        self.latest.read().clone()
    }

    /// At least as new as this call. Callers who arrive together share one check.
    pub async fn fresh(&self, pool: &PgPool) -> Result<Arc<Snapshot>> {
        self.as_of(pool, Instant::now()).await
    }

    /// The same for a key that is not known. Anyone can send those, so they get a check only so often.
    pub async fn fresh_for_stranger(&self, pool: &PgPool) -> Result<Arc<Snapshot>> {
        let asked = Instant::now();
        let mut last = self.checked_for_stranger.lock().await;
        if *last <= asked {
            tokio::time::sleep_until((*last + STRANGERS_CHECK_EVERY).into()).await;
            *last = Instant::now();
            return self.fresh(pool).await;
        }
        drop(last);
        self.as_of(pool, asked).await
    }

    async fn as_of(&self, pool: &PgPool, asked: Instant) -> Result<Arc<Snapshot>> {
        let check = or_give_up(async {
            let mut connection = pool.acquire().await?;
            let version = current_version(&mut connection).await?;
            self.at(&mut connection, version).await.map(drop)
        });
        // Boxed, or every request's future would have room for reading a whole policy.
        Box::pin(self.check.since(asked, check)).await?;
        Ok(self.latest())
    }

    /// The snapshot of a version just read from the database.
    pub async fn at(&self, connection: &mut PgConnection, version: i64) -> Result<Arc<Snapshot>> {
        let known = self.latest();
        if known.policy.version == version {
            return Ok(known);
        }
        let snapshot = Arc::new(Snapshot::read(connection, version).await?);
        let mut latest = self.latest.write();
        // An older version replaces only the one seen before the read: the database was restored.
        if latest.policy.version < version || Arc::ptr_eq(&latest, &known) {
            *latest = snapshot.clone();
        }
        Ok(snapshot)
    }
}

async fn current_version(connection: &mut PgConnection) -> Result<i64> {
    Ok(sqlx::query_scalar!("SELECT policy_version FROM ledger").fetch_one(connection).await?)
}

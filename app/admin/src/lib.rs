//! What people do. Each method of [`Admin`] checks the acting person's permission, and writes its
//! audit entry in the same transaction as its change.

mod actor;
mod agent;
mod agent_list;
mod approval;
mod audit;
mod budget;
mod credential;
mod csv;
mod document;
mod exception;
mod failure;
mod first_run;
mod form;
mod gate;
mod holdings;
mod inbox;
mod key;
mod limits;
mod limits_file;
mod link;
mod live;
mod locked_secrets;
mod notice;
mod org_activity;
mod outbound;
mod paging;
pub mod parsing;
mod password;
mod pause;
mod person;
mod price;
mod quota_status;
mod quotas;
mod report;
mod retention;
mod room;
mod search;
mod secret_key;
mod session;
mod settings;
mod sso;
mod survey;
mod tenant;
mod token;
mod upstream;

use std::sync::Arc;

use capstan_contract::Problem;
use capstan_engine::Engine;
use capstan_rules::{Policy, Time};
use sqlx::PgPool;

pub use self::actor::Actor;
pub use self::csv::Export;
pub use self::failure::{problem_of, too_many_new};
pub use self::outbound::{client as outbound_client, direct_client};
pub use self::room::Room;
pub use self::secret_key::SecretKey;
pub use self::session::Session;
pub use self::sso::{SsoAnswer, SsoRedirect};
pub use self::survey::SURVEY_INTERVAL;
pub use self::upstream::{GatewaySetup, Upstream};

const MAX_EXPORTS: usize = 4;

type Result<T> = std::result::Result<T, Problem>;

#[derive(Clone)]
pub struct Admin(Arc<Shared>);

struct Shared {
    engine: Engine,
    public_url: String,
    secret_key: SecretKey,
    http: reqwest::Client,
    gateway_setup: upstream::KnownSetup,
    hasher: password::Hasher,
    audience: live::Audience,
    bodies: capstan_engine::Places,
    /// A usage export holds a database connection while it downloads.
    exports: Arc<tokio::sync::Semaphore>,
    plans: Arc<tokio::sync::Semaphore>,
    survey: survey::Latest,
    sso_provider: sso::RecentProvider,
}

impl Admin {
    /// `public_url` is where people reach the console. Links and cookies follow it.
    pub fn new(engine: Engine, public_url: &str, secret_key: SecretKey) -> Self {
        let public_url = public_url.trim_end_matches('/').to_owned();
        Self(Arc::new(Shared {
            engine,
            public_url,
            secret_key,
            http: outbound::client(),
            gateway_setup: Default::default(),
            hasher: Default::default(),
            audience: Default::default(),
            bodies: room::for_bodies(),
            exports: Arc::new(tokio::sync::Semaphore::new(MAX_EXPORTS)),
            plans: Arc::new(tokio::sync::Semaphore::new(limits_file::AT_ONCE)),
            survey: Default::default(),
            sso_provider: Default::default(),
        }))
    }

    pub fn engine(&self) -> &Engine {
        &self.0.engine
    }

    pub fn public_url(&self) -> &str {
        &self.0.public_url
    }

    pub fn secret_key(&self) -> &SecretKey {
        &self.0.secret_key
    }

    /// For calls to other servers. It follows no redirect, and limits only the time to connect.
    pub fn http(&self) -> &reqwest::Client {
        &self.0.http
    }

    /// Succeeds if the database answers.
    pub async fn ping(&self) -> Result<()> {
        sqlx::query("SELECT 1").execute(self.pool()).await?;
        Ok(())
    }

    /// Drops what has expired. Nothing depends on how often this runs.
    pub async fn tick(&self) -> Result<()> {
        let now = self.now();
        // An expired token stays in its owner's list, to show why a script stopped working.
        sqlx::query!("DELETE FROM credentials WHERE expires_at <= $1 AND kind <> 'token'", now)
            .execute(self.pool())
            .await?;
        sqlx::query!("DELETE FROM finished_sign_ins WHERE expires_at <= $1", now)
            .execute(self.pool())
            .await?;
        sqlx::query!("DELETE FROM password_attempts WHERE resets_at <= $1", now).execute(self.pool()).await?;
        self.prune_notices().await?;
        Ok(())
    }

    fn pool(&self) -> &PgPool {
        self.engine().pool()
    }

    async fn policy(&self) -> Result<Arc<Policy>> {
        self.engine().policy().await.map_err(failure::engine_failed)
    }

    fn now(&self) -> Time {
        self.engine().now()
    }
}

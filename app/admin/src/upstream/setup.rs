//! What the gateway needs for every request, held in memory until the policy version moves.

use std::sync::Arc;
use std::time::{Duration, Instant};

use capstan_contract::Problem;
use parking_lot::RwLock;

use super::stored::{Stored, Upstream};
use crate::{Admin, Result, settings};

pub struct GatewaySetup {
    /// How long a held call waits for its person.
    pub wait_seconds: i64,
    /// What is reserved for a request that sets no maximum.
    pub default_max_output_tokens: i64,
    /// The longest silence from an upstream.
    pub upstream_timeout: Duration,
    upstreams: Vec<Upstream>,
    policy_version: i64,
}

impl GatewaySetup {
    pub fn upstream(&self, name: &str) -> Option<&Upstream> {
        self.upstreams.iter().find(|upstream| upstream.name == name)
    }
}

#[derive(Default)]
pub(crate) struct KnownSetup {
    latest: RwLock<Option<Arc<GatewaySetup>>>,
    /// When a read last failed, and why. It is held during a read, so callers share one.
    failure: tokio::sync::Mutex<Option<(Instant, Problem)>>,
}

impl Admin {
    /// As new as the policy that this node knows. While the database is away, the last that was read.
    pub async fn gateway_setup(&self) -> Result<Arc<GatewaySetup>> {
        let (known, asked) = (&self.0.gateway_setup, Instant::now());
        let version = || self.engine().known_policy().version;
        let current = || known.latest.read().clone().filter(|setup| setup.policy_version == version());
        if let Some(setup) = current() {
            return Ok(setup);
        }
        let mut failure = known.failure.lock().await;
        if let Some(setup) = current() {
            return Ok(setup);
        }
        let problem = match &*failure {
            Some((at, problem)) if *at >= asked => problem.clone(),
            _ => match Box::pin(self.read_setup(version())).await {
                Ok(setup) => return Ok(known.latest.write().insert(Arc::new(setup)).clone()),
                Err(problem) => failure.insert((Instant::now(), problem)).1.clone(),
            },
        };
        known.latest.read().clone().ok_or(problem)
    }

    /// Learns of other nodes' changes now, without waiting for a decision or the engine's tick.
    pub(super) async fn refresh_gateway_setup(&self) -> Result<()> {
        self.engine().policy().await.map_err(crate::problem_of)?;
        self.gateway_setup().await.map(drop)
    }

    /// The version was known first, so what is read is at least that new.
    async fn read_setup(&self, policy_version: i64) -> Result<GatewaySetup> {
        let mut db = self.pool().acquire().await?;
        let (settings, stored) = (settings::load(&mut db).await?, Stored::all(&mut *db).await?);
        Ok(GatewaySetup {
            wait_seconds: settings.gateway_wait_seconds.into(),
            default_max_output_tokens: settings.default_max_output_tokens.into(),
            upstream_timeout: Duration::from_secs(settings.upstream_timeout_seconds.into()),
            upstreams: stored.iter().map(|stored| stored.open(&self.0.secret_key)).collect::<Result<_>>()?,
            policy_version,
        })
    }
}

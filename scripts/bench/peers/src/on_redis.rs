//! Limitador, with its asynchronous Redis storage.
use crate::{RATE, Result};
use limitador::limit::{Context, Expression, Limit, Namespace, Predicate};
use limitador::{AsyncRateLimiter, storage::redis::AsyncRedisStorage};
use std::collections::HashMap;

pub struct Limiter {
    limiter: AsyncRateLimiter,
    namespace: Namespace,
}

impl Limiter {
    pub async fn new(url: &str, cap: u32) -> Result<Self> {
        let limiter = AsyncRateLimiter::new_with_storage(Box::new(AsyncRedisStorage::new(url).await?));
        let namespace = Namespace::from("bench");
        let refunds = Predicate::parse("tool == 'stripe/refund'").map_err(|error| error.to_string())?;
        for (id, size, seconds, condition, per) in [
            ("cap", cap, 86_400, Some(refunds), "agent"),
            ("agent", RATE, 60, None, "agent"),
            ("key", RATE, 60, None, "key"),
        ] {
            let per = Expression::parse(per).map_err(|error| error.to_string())?;
            // With an id, a limit's counters have short binary keys in place of JSON ones.
            limiter.add_limit(Limit::with_id(id, namespace.clone(), size.into(), seconds, condition, [per]));
        }
        Ok(Self { limiter, namespace })
    }

    pub async fn allows(&self, agent: &str, key: &str, tool: String) -> Result<bool> {
        let values = [("agent", agent.to_owned()), ("key", key.to_owned()), ("tool", tool)];
        let context = Context::from(HashMap::from(values.map(|(name, value)| (name.to_owned(), value))));
        let checked = self.limiter.check_rate_limited_and_update(&self.namespace, &context, 1).await;
        Ok(!checked.map_err(|error| error.to_string())?.limited)
    }
}

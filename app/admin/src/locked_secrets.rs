//! Which stored secrets this node's key does not open, as after a restore on another machine.

use crate::{Actor, Admin, Result};

impl Admin {
    /// Names each, for the operator.
    pub async fn locked_secrets(&self) -> Result<Vec<String>> {
        let upstreams = self.all_upstreams(&Actor::operator()).await?.into_iter();
        let upstreams = upstreams.filter(|upstream| upstream.api_key_problem.is_some());
        let upstreams = upstreams.map(|upstream| format!("the API key of the upstream {}", upstream.name));
        let channels = self.locked_channels().await?.into_iter();
        let channels = channels.map(|name| format!("the URL and secret of the channel {name}"));
        let sso = self.is_sso_locked().await?.then(|| "the client secret of single sign-on".to_owned());
        Ok(upstreams.chain(channels).chain(sso).collect())
    }
}

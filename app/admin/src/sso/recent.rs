//! The provider as last discovered. Anybody can start a sign-in, so starts share one discovery.

use capstan_rules::Time;
use chrono::TimeDelta;
use tokio::sync::Mutex;

use super::attempt::Attempt;
use super::provider::Provider;
use super::stored::Stored;
use super::{Outcome, Refused};
use crate::Admin;

const KEPT: TimeDelta = TimeDelta::minutes(1);
/// Long enough that those who waited for a silent provider do not each wait again.
const FAILURE_KEPT: TimeDelta = TimeDelta::seconds(5);

#[derive(Default)]
pub(crate) struct RecentProvider(Mutex<Option<Discovery>>);

struct Discovery {
    under: Stored,
    until: Time,
    found: Outcome<Provider>,
}

impl RecentProvider {
    pub(super) async fn sign_in_url(
        &self,
        admin: &Admin,
        stored: &Stored,
        attempt: &Attempt,
    ) -> Outcome<String> {
        let mut recent = self.0.lock().await;
        let discovery = match recent.take() {
            Some(last) if last.under.signs_in_like(stored) && admin.now() < last.until => last,
            _ => {
                let found = Provider::discover(admin, stored).await;
                let until = admin.now() + if found.is_ok() { KEPT } else { FAILURE_KEPT };
                Discovery { under: stored.clone(), until, found }
            }
        };
        match &recent.insert(discovery).found {
            Ok(provider) => Ok(provider.sign_in_url(attempt)),
            Err(Refused(why)) => Err(Refused(*why)),
        }
    }
}

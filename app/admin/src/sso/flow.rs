//! The two steps of a sign-in: out to the provider, and back. Each ends by sending the browser on.

use capstan_contract::SsoRefusal::{Declined, Expired, Misconfigured, NotSetUp};
use capstan_contract::{SsoRefusal, is_on_this_site};
use capstan_engine::Secret;
use chrono::TimeDelta;
use openidconnect::url::form_urlencoded;
use serde::Deserialize;

use super::attempt::{self, Attempt};
use super::provider::Provider;
use super::stored::Stored;
use super::{Outcome, Refused};
use crate::{Actor, Admin, Session};

/// With the rest of an attempt, this fits in a cookie.
const MAX_NEXT_BYTES: usize = 1200;

/// The query with which the provider sends the browser back.
#[derive(Default, Deserialize)]
pub struct SsoAnswer {
    state: Option<String>,
    code: Option<String>,
    error: Option<String>,
}

pub struct SsoRedirect {
    pub to: String,
    /// The values of its `Set-Cookie` headers.
    pub cookies: Vec<String>,
}

impl Admin {
    pub fn sso_cookie_name(&self) -> &'static str {
        if self.is_https() { "__Host-capstan_sso" } else { "capstan_sso" }
    }

    pub async fn start_sso(&self, next: Option<&str>, begun_by: Option<&Actor>) -> SsoRedirect {
        let next = next.filter(|next| next.len() <= MAX_NEXT_BYTES && is_on_this_site(next));
        let attempt = Attempt::new(self.now(), next, begun_by.and_then(Actor::email));
        self.send_out(&attempt).await.unwrap_or_else(|Refused(why)| back_to_sign_in(why, next))
    }

    async fn send_out(&self, attempt: &Attempt) -> Outcome<SsoRedirect> {
        let stored = self.sso_in_use().await?;
        let to = self.0.sso_provider.sign_in_url(self, &stored, attempt).await?;
        let sealed = attempt.seal(self.secret_key(), &stored.settings)?;
        Ok(SsoRedirect { to, cookies: vec![self.cookie(self.sso_cookie_name(), &sealed, attempt::LIFETIME)] })
    }

    pub async fn finish_sso(&self, cookie: Option<&str>, answer: &SsoAnswer) -> SsoRedirect {
        let stored = match self.sso_in_use().await {
            Ok(stored) => stored,
            Err(Refused(why)) => return back_to_sign_in(why, None),
        };
        let attempt =
            cookie.and_then(|cookie| Attempt::open(cookie, self.secret_key(), &stored.settings)).filter(
                |attempt| answer.state.as_deref().map(Secret::hash) == Some(Secret::hash(&attempt.state)),
            );
        // The cookie stays, since it may be that of a sign-in in another tab.
        let Some(attempt) = attempt else { return back_to_sign_in(Expired, None) };
        let next = attempt.next.as_deref();
        let mut redirect = match self.take_back(&stored, &attempt, answer).await {
            Ok(session) => {
                SsoRedirect { to: next.unwrap_or("/").into(), cookies: vec![self.session_cookie(&session)] }
            }
            Err(Refused(why)) => back_to_sign_in(why, next),
        };
        redirect.cookies.push(self.cookie(self.sso_cookie_name(), "", TimeDelta::zero()));
        redirect
    }

    async fn take_back(&self, stored: &Stored, attempt: &Attempt, answer: &SsoAnswer) -> Outcome<Session> {
        if attempt.expires_at <= self.now() {
            return Err(Refused(Expired));
        }
        let code = match (answer.error.as_deref(), &answer.code) {
            (None, Some(code)) => code,
            (Some("access_denied") | None, _) => return Err(Refused(Declined)),
            (Some(error), _) => {
                return Err(Refused::because(Misconfigured, format!("the provider answered {error}")));
            }
        };
        let claims = Provider::discover(self, stored).await?.claims(code, attempt, self.now()).await?;
        if !attempt.use_up(self.pool()).await? {
            return Err(Refused(Expired));
        }
        self.admit_by_sso(stored, &claims, attempt.begun_by.as_ref()).await
    }

    async fn sso_in_use(&self) -> Outcome<Stored> {
        Stored::load(self.pool()).await?.ok_or(Refused(NotSetUp))
    }
}

fn back_to_sign_in(why: SsoRefusal, next: Option<&str>) -> SsoRedirect {
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.append_pair("refused", why.as_str()).extend_pairs(next.map(|next| ("next", next)));
    SsoRedirect { to: format!("/sign-in?{}", query.finish()), cookies: Vec::new() }
}

//! Single sign-on with OpenID Connect: its settings, and what they mean for passwords.

mod admission;
mod attempt;
mod claims;
mod draft;
mod flow;
mod http;
mod provider;
mod recent;
mod stored;
mod verdict;

use capstan_contract::{Problem, SSO_CALLBACK_PATH, SSO_START_PATH, SsoRefusal, SsoView, WaysIn};
use capstan_engine::PolicyChange;
use capstan_rules::FieldError;
use serde_json::Value;
use sqlx::PgExecutor;

pub use self::flow::{SsoAnswer, SsoRedirect};
pub(crate) use self::recent::RecentProvider;
use self::stored::Stored;
use crate::audit::{Action, Entry};
use crate::{Actor, Admin, Result};

/// Why a sign-in ends with nobody signed in.
struct Refused(SsoRefusal);

type Outcome<T> = std::result::Result<T, Refused>;

impl Refused {
    /// For what an admin must put right. `cause` holds no code, token or secret.
    fn because(refusal: SsoRefusal, cause: impl std::fmt::Display) -> Self {
        let cause: String = cause.to_string().chars().take(300).collect();
        tracing::warn!(?cause, "a single sign-on failed");
        Self(refusal)
    }
}

impl From<Problem> for Refused {
    fn from(problem: Problem) -> Self {
        Self::because(SsoRefusal::Fault, problem)
    }
}

impl From<sqlx::Error> for Refused {
    fn from(error: sqlx::Error) -> Self {
        Problem::from(error).into()
    }
}

impl Admin {
    pub async fn ways_in(&self) -> Result<WaysIn> {
        let stored = Stored::load(self.pool()).await?;
        Ok(WaysIn {
            passwords_off: stored.as_ref().is_some_and(|stored| stored.passwords_off),
            sso_url: stored.map(|_| format!("{}{SSO_START_PATH}", self.public_url())),
        })
    }

    pub(crate) async fn is_sso_locked(&self) -> Result<bool> {
        let Stored { settings, sealed_secret, .. } = Stored::load(self.pool()).await?.unwrap_or_default();
        Ok(sealed_secret.is_some_and(|it| self.secret_key().open(&settings.secret_context(), &it).is_none()))
    }

    pub async fn sso(&self, actor: &Actor) -> Result<SsoView> {
        actor.require_admin("see single sign-on’s settings")?;
        Ok(Stored::load(self.pool()).await?.unwrap_or_default().view(self.sso_redirect_url()))
    }

    pub async fn save_sso(&self, actor: &Actor, body: &Value) -> Result<SsoView> {
        actor.require_admin("change single sign-on")?;
        // The provider is asked before the lock is taken, since decisions wait for that lock.
        let seen = Stored::load(self.pool()).await?;
        let mut draft = draft::read(seen.as_ref(), body)?;
        let issuer = &mut draft.after.settings.issuer;
        if seen.as_ref().is_none_or(|seen| seen.settings.issuer != *issuer) {
            let found = provider::exact_issuer(self.http(), issuer).await;
            *issuer = found.map_err(|why| FieldError::new("issuer", "INVALID", why))?;
        }
        let after = draft.finish(seen.as_ref(), self.secret_key())?;

        let mut change = PolicyChange::begin(self.pool()).await?;
        let before = Stored::load(change.connection()).await?;
        if before != seen {
            return Err(Problem::new(409, "CHANGED", "Single sign-on changed just now. Save again."));
        }
        if before.as_ref() != Some(&after) {
            after.save(change.connection()).await?;
            let entry = Entry::new(Action::OrgSsoSaved, "org").after(after.audited(before.as_ref()));
            let entry = match before {
                Some(before) => entry.before(before.audited(None)),
                None => entry,
            };
            self.record(change.connection(), actor.email(), entry).await?;
            change.commit().await?;
        }
        Ok(after.view(self.sso_redirect_url()))
    }

    /// Passwords work again.
    pub async fn remove_sso(&self, actor: &Actor) -> Result<()> {
        actor.require_admin("remove single sign-on")?;
        let mut change = PolicyChange::begin(self.pool()).await?;
        let Some(before) = Stored::load(change.connection()).await? else { return Ok(()) };
        sqlx::query!("DELETE FROM single_sign_on").execute(change.connection()).await?;
        let entry = Entry::new(Action::OrgSsoRemoved, "org").before(before.audited(None));
        self.record(change.connection(), actor.email(), entry).await?;
        Ok(change.commit().await?)
    }

    pub(crate) async fn require_passwords(&self) -> Result<()> {
        if passwords_are_off(self.pool()).await? { Err(no_passwords()) } else { Ok(()) }
    }

    fn sso_redirect_url(&self) -> String {
        format!("{}{SSO_CALLBACK_PATH}", self.public_url())
    }
}

pub(crate) async fn passwords_are_off(db: impl PgExecutor<'_>) -> Result<bool> {
    Ok(Stored::load(db).await?.is_some_and(|stored| stored.passwords_off))
}

pub(crate) fn no_passwords() -> Problem {
    Problem::new(403, "PASSWORDS_OFF", "Passwords and sign-in links are turned off. Use single sign-on.")
}

//! Signing in and out.

use capstan_contract::{Me, Problem};
use capstan_engine::Secret;
use capstan_rules::{Email, FieldError, input};
use chrono::TimeDelta;
use serde_json::Value;
use sqlx::PgConnection;

use crate::audit::{Action, Entry};
use crate::credential::{Kind, NewCredential};
use crate::{Actor, Admin, Result, password, person, settings};

const LIFETIME: TimeDelta = TimeDelta::days(14);

/// A sign-in that has just begun. [`Admin::session_cookie`] hands it to the browser.
pub struct Session {
    pub me: Me,
    secret: Secret,
}

impl Admin {
    pub async fn sign_in(&self, body: &Value) -> Result<Session> {
        let (email, password) =
            input::read(body, |fields| fields.required("email").zip(fields.required("password")))?;
        let wrong = || Problem::new(401, "SIGN_IN_FAILED", "That email and password do not match.");
        let hash = self.try_password(&email, password).await?.ok_or_else(wrong)?;

        let mut tx = self.pool().begin().await?;
        if !password::still_is(&mut tx, &email, &hash).await? {
            return Err(wrong());
        }
        password::forget_attempts(&mut tx, &email).await?;
        let session = self.open_session(&mut tx, &email).await?;
        tx.commit().await?;
        Ok(session)
    }

    pub(crate) async fn open_session(&self, tx: &mut PgConnection, email: &Email) -> Result<Session> {
        let expires_at = Some(self.now() + LIFETIME);
        let (_, secret) = self
            .issue(tx, NewCredential { kind: Kind::Session, email: Some(email), name: "", expires_at })
            .await?;
        Ok(Session { me: me(tx, email).await?, secret })
    }

    pub async fn sign_out(&self, actor: &Actor) -> Result<()> {
        sqlx::query!("DELETE FROM credentials WHERE id = $1 AND kind = 'session'", actor.credential)
            .execute(self.pool())
            .await?;
        Ok(())
    }

    pub async fn me(&self, actor: &Actor) -> Result<Me> {
        me(&mut *self.pool().acquire().await?, actor.person()?).await
    }

    /// Ends the person's other sign-ins. Their tokens keep working.
    pub async fn change_password(&self, actor: &Actor, body: &Value) -> Result<()> {
        let email = actor.person()?;
        let (current, new) = input::read(body, |fields| {
            fields.required("current_password").zip(fields.required("new_password"))
        })?;
        let wrong =
            || FieldError::new("current_password", "WRONG_PASSWORD", "That is not your current password.");
        let old_hash = self.try_password(email, current).await?.ok_or_else(wrong)?;
        let new_hash = self.hash_password(new).await?;

        let mut tx = self.pool().begin().await?;
        if !password::still_is(&mut tx, email, &old_hash).await? {
            return Err(wrong().into());
        }
        password::replace(&mut tx, email, &new_hash, actor.credential).await?;
        self.record(&mut tx, Some(email), Entry::new(Action::PersonPasswordChanged, email)).await?;
        Ok(tx.commit().await?)
    }

    /// Over HTTPS the prefix stops a sibling domain from planting a cookie of its own.
    pub fn session_cookie_name(&self) -> &'static str {
        if self.is_https() { "__Host-capstan_session" } else { "capstan_session" }
    }

    /// The value of the `Set-Cookie` header that signs a browser in.
    pub fn session_cookie(&self, session: &Session) -> String {
        self.cookie(self.session_cookie_name(), session.secret.expose(), LIFETIME)
    }

    /// The value of the `Set-Cookie` header that signs it out.
    pub fn cleared_session_cookie(&self) -> String {
        self.cookie(self.session_cookie_name(), "", TimeDelta::zero())
    }

    /// `Lax`, so that it is sent when a link or a sign-in provider leads here from another site.
    pub(crate) fn cookie(&self, name: &str, value: &str, lifetime: TimeDelta) -> String {
        let seconds = lifetime.num_seconds();
        let secure = if self.is_https() { "; Secure" } else { "" };
        format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
    }

    pub(crate) fn is_https(&self) -> bool {
        self.public_url().to_ascii_lowercase().starts_with("https:")
    }
}

async fn me(db: &mut PgConnection, email: &Email) -> Result<Me> {
    let person = person::load(db, email.as_str()).await?;
    Ok(Me {
        email: person.email,
        name: person.name,
        role: person.role,
        is_demo: settings::is_demo(db).await?,
    })
}

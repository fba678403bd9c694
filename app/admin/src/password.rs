//! Passwords: what is acceptable, how they are hashed, and how often one may be tried.

use std::sync::Arc;
use std::time::Duration;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use capstan_contract::{MAX_PASSWORD_CHARS, MIN_PASSWORD_CHARS, Problem};
use capstan_engine::Secret;
use capstan_rules::input::{At, Input};
use capstan_rules::{Email, words};
use chrono::TimeDelta;
use serde_json::Value;
use sqlx::PgConnection;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::failure::unexpected;
use crate::{Admin, Result};

const MAX_ATTEMPTS: i32 = 10;
const ATTEMPT_WINDOW: TimeDelta = TimeDelta::minutes(15);
/// A hash takes a core and 19 MiB. One runs at a time, and the next only after this, so that a flood of
/// sign-ins gets about half a core.
const REST: Duration = Duration::from_millis(25);
const MAX_WAITING: usize = 64;
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// A password being chosen.
pub(crate) struct NewPassword(String);

impl Input for NewPassword {
    fn read(value: &Value, at: At) -> Option<Self> {
        let password = at.text(value)?;
        let fits = (MIN_PASSWORD_CHARS..=MAX_PASSWORD_CHARS).contains(&password.chars().count());
        let password = fits.then(|| Self(password.to_owned()));
        at.check(
            password.ok_or_else(|| format!("Use {MIN_PASSWORD_CHARS} to {MAX_PASSWORD_CHARS} characters.")),
        )
    }
}

pub(crate) struct Hasher {
    turn: Arc<Semaphore>,
    line: Semaphore,
}

impl Default for Hasher {
    fn default() -> Self {
        Self { turn: Arc::new(Semaphore::new(1)), line: Semaphore::new(MAX_WAITING) }
    }
}

impl Hasher {
    async fn turn(&self) -> Result<Turn> {
        let busy = || {
            Problem::new(503, "OVERLOADED", "Too many people are signing in. Try again shortly.").retry_in(5)
        };
        let _place = self.line.try_acquire().map_err(|_| busy())?;
        let permit = tokio::time::timeout(LONGEST_WAIT, self.turn.clone().acquire_owned()).await;
        permit.ok().and_then(|permit| permit.ok()).map(Turn).ok_or_else(busy)
    }
}

struct Turn(OwnedSemaphorePermit);

impl Turn {
    /// The permit goes with the work, which runs on even if the caller hangs up.
    async fn run<T: Send + 'static>(self, work: impl FnOnce(Argon2) -> T + Send + 'static) -> Result<T> {
        let work = move || {
            let done = work(Argon2::default());
            tokio::spawn(async move {
                let _permit = self.0;
                tokio::time::sleep(REST).await;
            });
            done
        };
        tokio::task::spawn_blocking(work).await.map_err(unexpected)
    }
}

impl Admin {
    pub(crate) async fn hash_password(&self, NewPassword(password): NewPassword) -> Result<String> {
        let hash =
            self.0.hasher.turn().await?.run(move |argon2| argon2.hash_password(password.as_bytes())).await?;
        Ok(hash.map_err(unexpected)?.to_string())
    }

    /// Gives the stored hash if the password is right. An email that is nobody's takes as long, and is
    /// throttled alike, so that the reply does not show who has an account.
    pub(crate) async fn try_password(&self, email: &Email, password: String) -> Result<Option<String>> {
        self.require_passwords().await?;
        let turn = self.0.hasher.turn().await?;
        self.count_attempt(email).await?;
        let stored = sqlx::query_scalar!(
            "SELECT password_hash FROM people WHERE email = $1 AND deactivated_at IS NULL",
            email.as_str(),
        )
        .fetch_optional(self.pool())
        .await?
        .flatten();
        turn.run(move |argon2| match stored.as_deref().map(PasswordHash::new) {
            Some(Ok(hash)) => stored.filter(|_| argon2.verify_password(password.as_bytes(), &hash).is_ok()),
            _ => std::hint::black_box(argon2.hash_password(password.as_bytes())).ok().and(None),
        })
        .await
    }

    /// Counted before the check, so that guesses sent at once, or to many nodes, share one allowance.
    async fn count_attempt(&self, email: &Email) -> Result<()> {
        let now = self.now();
        let count = sqlx::query!(
            "INSERT INTO password_attempts AS seen (email_hash, attempts, resets_at) VALUES ($1, 1, $3)
             ON CONFLICT (email_hash) DO UPDATE SET
                 attempts  = CASE WHEN seen.resets_at <= $2 THEN 1 ELSE seen.attempts + 1 END,
                 resets_at = CASE WHEN seen.resets_at <= $2 THEN $3 ELSE seen.resets_at END
             RETURNING attempts, resets_at",
            &Secret::hash(email.as_str()),
            now,
            now + ATTEMPT_WINDOW,
        )
        .fetch_one(self.pool())
        .await?;
        if count.attempts <= MAX_ATTEMPTS {
            return Ok(());
        }
        let wait = (count.resets_at - now).num_seconds().max(1);
        let detail = format!(
            "Too many wrong passwords. Try again in {}, or ask an admin for a link.",
            words::span(wait)
        );
        Err(Problem::new(429, "SIGN_IN_THROTTLED", detail).retry_in(wait.unsigned_abs()))
    }
}

pub(crate) async fn forget_attempts(tx: &mut PgConnection, email: &Email) -> Result<()> {
    sqlx::query!("DELETE FROM password_attempts WHERE email_hash = $1", &Secret::hash(email.as_str()))
        .execute(tx)
        .await?;
    Ok(())
}

/// Stores a new password, and ends the links and every sign-in but `keep`.
pub(crate) async fn replace(
    tx: &mut PgConnection,
    email: &Email,
    hash: &str,
    keep: Option<uuid::Uuid>,
) -> Result<()> {
    sqlx::query!("UPDATE people SET password_hash = $2 WHERE email = $1", email.as_str(), hash)
        .execute(&mut *tx)
        .await?;
    sqlx::query!(
        "DELETE FROM credentials WHERE email = $1 AND kind <> 'token' AND id IS DISTINCT FROM $2",
        email.as_str(),
        keep,
    )
    .execute(&mut *tx)
    .await?;
    forget_attempts(tx, email).await
}

/// Whether the password that was just checked is still the person's. It stays so until `tx` ends.
pub(crate) async fn still_is(tx: &mut PgConnection, email: &Email, hash: &str) -> Result<bool> {
    let row = sqlx::query_scalar!(
        "SELECT email FROM people WHERE email = $1 AND password_hash = $2 FOR NO KEY UPDATE",
        email.as_str(),
        hash,
    );
    Ok(row.fetch_optional(tx).await?.is_some())
}

//! A sign-in under way. It lives sealed in its browser's cookie, so that any node can finish it and starting
//! one stores nothing.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use capstan_engine::Secret;
use capstan_rules::{Email, Time};
use chrono::TimeDelta;
use openidconnect::{CsrfToken, Nonce, PkceCodeChallenge};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::PgPool;

use super::stored::Settings;
use crate::{Result, SecretKey};

pub(super) const LIFETIME: TimeDelta = TimeDelta::minutes(15);
const PURPOSE: &str = "sso attempt";

#[derive(Serialize, Deserialize)]
pub(super) struct Attempt {
    pub state: String,
    pub nonce: String,
    pub verifier: String,
    /// The page that the person was heading for.
    pub next: Option<String>,
    /// Who was signed in to Capstan as it began.
    pub begun_by: Option<Email>,
    pub expires_at: Time,
}

impl Attempt {
    pub fn new(now: Time, next: Option<&str>, begun_by: Option<&Email>) -> Self {
        Self {
            state: CsrfToken::new_random().into_secret(),
            nonce: Nonce::new_random().secret().clone(),
            verifier: PkceCodeChallenge::new_random_sha256().1.into_secret(),
            next: next.map(str::to_owned),
            begun_by: begun_by.cloned(),
            expires_at: now + LIFETIME,
        }
    }

    pub fn seal(&self, key: &SecretKey, settings: &Settings) -> Result<String> {
        Ok(BASE64_URL_SAFE_NO_PAD.encode(key.seal(&settings.context(PURPOSE), &json!(self).to_string())?))
    }

    pub fn open(cookie: &str, key: &SecretKey, settings: &Settings) -> Option<Self> {
        let sealed = BASE64_URL_SAFE_NO_PAD.decode(cookie).ok()?;
        serde_json::from_str(&key.open(&settings.context(PURPOSE), &sealed)?).ok()
    }

    /// False if it has been finished before.
    pub async fn use_up(&self, db: &PgPool) -> Result<bool> {
        let insert = sqlx::query!(
            "INSERT INTO finished_sign_ins (state_hash, expires_at) VALUES ($1, $2) ON CONFLICT DO NOTHING",
            &Secret::hash(&self.state),
            // It must outlast a second use that began just in time.
            self.expires_at + LIFETIME,
        )
        .execute(db)
        .await?;
        Ok(insert.rows_affected() == 1)
    }
}

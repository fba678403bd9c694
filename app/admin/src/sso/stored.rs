//! Single sign-on's settings, as the database holds them.

use capstan_contract::{Role, SsoView};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sqlx::{PgConnection, PgExecutor};

use crate::Result;
use crate::failure::unexpected;

pub(super) const USUAL_SCOPES: &str = "openid email profile";
pub(super) const USUAL_GROUPS_CLAIM: &str = "groups";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Settings {
    pub issuer: String,
    pub client_id: String,
    pub scopes: String,
    pub groups_claim: String,
    pub admin_groups: Vec<String>,
    pub member_groups: Vec<String>,
    pub viewer_groups: Vec<String>,
    pub default_role: Option<Role>,
    #[serde(default)]
    pub trust_emails: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            issuer: String::new(),
            client_id: String::new(),
            scopes: USUAL_SCOPES.into(),
            groups_claim: USUAL_GROUPS_CLAIM.into(),
            admin_groups: Vec::new(),
            member_groups: Vec::new(),
            viewer_groups: Vec::new(),
            default_role: None,
            trust_emails: false,
        }
    }
}

impl Settings {
    /// In the order that they win.
    fn roles(&self) -> [(Role, &[String]); 3] {
        [
            (Role::Admin, &self.admin_groups),
            (Role::Member, &self.member_groups),
            (Role::Viewer, &self.viewer_groups),
        ]
    }

    /// With no group named, roles are given in Capstan.
    pub fn follows_groups(&self) -> bool {
        self.roles().iter().any(|(_, named)| !named.is_empty())
    }

    pub fn role_for(&self, groups: &[String]) -> Option<Role> {
        let found =
            self.roles().into_iter().find(|(_, named)| named.iter().any(|name| groups.contains(name)));
        found.map(|(role, _)| role).or(self.default_role)
    }

    /// What is sealed for one client at one provider opens for no other.
    pub fn context<'a>(&'a self, purpose: &'a str) -> [&'a str; 3] {
        [purpose, &self.issuer, &self.client_id]
    }

    pub fn secret_context(&self) -> [&str; 3] {
        self.context("sso client secret")
    }
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Stored {
    pub settings: Settings,
    pub sealed_secret: Option<Vec<u8>>,
    pub passwords_off: bool,
    pub is_proven: bool,
}

impl Stored {
    pub async fn load(db: impl PgExecutor<'_>) -> Result<Option<Self>> {
        let row =
            sqlx::query!("SELECT settings, sealed_secret, passwords_off, is_proven FROM single_sign_on");
        let Some(row) = row.fetch_optional(db).await? else { return Ok(None) };
        Ok(Some(Self {
            settings: serde_json::from_value(row.settings).map_err(unexpected)?,
            sealed_secret: row.sealed_secret,
            passwords_off: row.passwords_off,
            is_proven: row.is_proven,
        }))
    }

    pub async fn save(&self, tx: &mut PgConnection) -> Result<()> {
        sqlx::query!(
            "INSERT INTO single_sign_on (settings, sealed_secret, passwords_off, is_proven) VALUES ($1, $2, $3, $4)
             ON CONFLICT (only_row) DO UPDATE SET settings = $1, sealed_secret = $2, passwords_off = $3, is_proven = $4",
            json!(self.settings),
            self.sealed_secret,
            self.passwords_off,
            self.is_proven,
        )
        .execute(tx)
        .await?;
        Ok(())
    }

    /// Whether a sign-in goes the same way under both.
    pub fn signs_in_like(&self, other: &Self) -> bool {
        self.settings == other.settings && self.sealed_secret == other.sealed_secret
    }

    pub fn view(self, redirect_url: String) -> SsoView {
        let Self { settings, sealed_secret, passwords_off, is_proven } = self;
        SsoView {
            issuer: settings.issuer,
            client_id: settings.client_id,
            has_client_secret: sealed_secret.is_some(),
            scopes: settings.scopes,
            groups_claim: settings.groups_claim,
            admin_groups: settings.admin_groups,
            member_groups: settings.member_groups,
            viewer_groups: settings.viewer_groups,
            default_role: settings.default_role,
            trust_emails: settings.trust_emails,
            passwords_off,
            is_proven,
            redirect_url,
        }
    }

    pub fn audited(&self, earlier: Option<&Self>) -> Value {
        let mut state = json!(self.settings);
        state["passwords"] = if self.passwords_off { "off" } else { "on" }.into();
        state["client_secret"] =
            match (earlier.and_then(|old| old.sealed_secret.as_ref()), &self.sealed_secret) {
                (_, None) => "none",
                (Some(old), Some(new)) if old != new => "replaced",
                _ => "set",
            }
            .into();
        state
    }
}

//! Whose account a verified identity is, and in what role. Nothing here writes.

use capstan_contract::SsoRefusal::{
    Deactivated, Expired, GroupsNotSent, LinkedToAnother, NoEmail, NoGroup, UnverifiedEmail,
};
use capstan_contract::{Person, PersonStatus, Role};
use capstan_rules::Email;
use sqlx::PgConnection;

use super::claims::Claims;
use super::stored::{Settings, Stored};
use super::{Outcome, Refused};
use crate::person;

pub(super) struct Verdict {
    pub email: Email,
    /// `None` for a newcomer.
    pub account: Option<Person>,
    pub is_linked: bool,
    pub role: Role,
    /// This is the first admin to sign in with these settings.
    pub proves_settings: bool,
}

impl Verdict {
    pub async fn reach(
        tx: &mut PgConnection,
        stored: &Stored,
        claims: &Claims,
        begun_by: Option<&Email>,
    ) -> Outcome<Self> {
        let current = Stored::load(&mut *tx).await?.filter(|now| now.signs_in_like(stored));
        let Stored { settings, is_proven, .. } = current.ok_or(Refused(Expired))?;
        // The row lock makes a deactivation wait, so that it ends this sign-in too.
        let linked = sqlx::query_scalar!(
            "SELECT email FROM people WHERE sso_issuer = $1 AND sso_subject = $2 FOR SHARE",
            settings.issuer,
            claims.subject,
        );
        let linked = linked.fetch_optional(&mut *tx).await?;
        let account = match &linked {
            Some(email) => Some(person::load(tx, email).await?),
            None => account_to_link(tx, &settings, claims, begun_by).await?,
        };
        let email = account.as_ref().map(|person| &person.email).or(claims.email.as_ref());
        let email = email.cloned().ok_or(Refused(NoEmail))?;
        let role = role(tx, &settings, claims, account.as_ref()).await?;
        let proves_settings = role == Role::Admin && !is_proven;
        Ok(Self { email, account, is_linked: linked.is_some(), role, proves_settings })
    }

    pub fn changes_role(&self) -> bool {
        self.account.as_ref().is_some_and(|person| person.role != self.role)
    }

    pub fn changes_nothing(&self) -> bool {
        self.is_linked && !self.changes_role() && !self.proves_settings
    }
}

/// The one time that the email matters. From here on, the issuer and the subject say who this is.
async fn account_to_link(
    tx: &mut PgConnection,
    settings: &Settings,
    claims: &Claims,
    begun_by: Option<&Email>,
) -> Outcome<Option<Person>> {
    let email = claims.email.as_ref().ok_or(Refused(NoEmail))?;
    let account = sqlx::query_scalar!("SELECT sso_issuer FROM people WHERE email = $1", email.as_str());
    let account = account.fetch_optional(&mut *tx).await?;
    // Where the provider does not say, an admin must vouch for it, or there must be no account to take, or
    // its holder must be asking.
    let is_safe_unsaid = settings.trust_emails || account.is_none() || begun_by == Some(email);
    if !claims.email_verified.unwrap_or(is_safe_unsaid) {
        return Err(Refused(UnverifiedEmail));
    }
    match account {
        None => Ok(None),
        Some(Some(issuer)) if issuer == settings.issuer => Err(Refused(LinkedToAnother)),
        Some(_) => Ok(Some(person::load(tx, email.as_str()).await?)),
    }
}

async fn role(
    tx: &mut PgConnection,
    settings: &Settings,
    claims: &Claims,
    account: Option<&Person>,
) -> Outcome<Role> {
    let given = settings.role_for(claims.groups.as_deref().unwrap_or_default());
    let Some(person) = account else { return given.ok_or(Refused(NoGroup)) };
    if person.status == PersonStatus::Deactivated {
        return Err(Refused(Deactivated));
    }
    if !settings.follows_groups() || given == Some(person.role) {
        return Ok(person.role);
    }
    // Some providers omit the claim for people in no group. A forgotten scope looks the same, and must not
    // cost the organization the admins who can put it right.
    if claims.groups.is_none() && person.role == Role::Admin {
        let cause = format!("the provider sent no claim named {} for an admin", settings.groups_claim);
        return Err(Refused::because(GroupsNotSent, cause));
    }
    let given = given.ok_or(Refused(NoGroup))?;
    Ok(if person::is_last_admin(tx, person).await? { person.role } else { given })
}

//! Signing in through an OpenID Connect provider.

use capstan_rules::word_enum;
use serde::{Deserialize, Serialize};

use crate::Role;

pub const SSO_START_PATH: &str = "/sso/start";
pub const SSO_CALLBACK_PATH: &str = "/sso/callback";

/// Single sign-on, without its secret. `issuer` is empty until it is set up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SsoView {
    pub issuer: String,
    pub client_id: String,
    pub has_client_secret: bool,
    pub scopes: String,
    pub groups_claim: String,
    pub admin_groups: Vec<String>,
    pub member_groups: Vec<String>,
    pub viewer_groups: Vec<String>,
    /// The role of somebody in none of those groups. Null keeps them out.
    pub default_role: Option<Role>,
    /// Whether an email counts as verified when the provider does not say.
    pub trust_emails: bool,
    pub passwords_off: bool,
    /// Whether an admin has signed in through the provider with these settings.
    pub is_proven: bool,
    /// What to register with the provider.
    pub redirect_url: String,
}

/// An absent field stays as it is. The first save needs `issuer` and `client_id`.
#[cfg(feature = "openapi")]
#[derive(utoipa::ToSchema)]
pub struct SsoChange {
    pub issuer: Option<String>,
    pub client_id: Option<String>,
    /// Never returned. Null removes it. Send it again, or null, with a changed `issuer` or `client_id`.
    pub client_secret: Option<String>,
    /// Separated by spaces.
    pub scopes: Option<String>,
    pub groups_claim: Option<String>,
    pub admin_groups: Option<Vec<String>>,
    pub member_groups: Option<Vec<String>>,
    pub viewer_groups: Option<Vec<String>>,
    pub default_role: Option<Role>,
    /// If absent, a changed `issuer` turns it off.
    pub trust_emails: Option<bool>,
    pub passwords_off: Option<bool>,
}

/// How people can sign in. Anybody may know.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WaysIn {
    /// Where single sign-on starts, if it is set up.
    pub sso_url: Option<String>,
    pub passwords_off: bool,
}

/// Anyone can write a sign-in address, so what follows it must not lead elsewhere.
pub fn is_on_this_site(path: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_graphic() && c != '\\';
    path.starts_with('/') && !path.starts_with("//") && path.chars().all(is_plain)
}

word_enum!(
    /// Why a sign-in did not work. Only the word travels in an address, so no link can put text on the page.
    SsoRefusal {
        NotSetUp = "not_set_up",
        Expired = "expired",
        Declined = "declined",
        Unreachable = "unreachable",
        Misconfigured = "misconfigured",
        InvalidToken = "invalid_token",
        NoEmail = "no_email",
        UnverifiedEmail = "unverified_email",
        LinkedToAnother = "linked_to_another",
        NoGroup = "no_group",
        GroupsNotSent = "groups_not_sent",
        Deactivated = "deactivated",
        Fault = "fault",
    }
);

impl SsoRefusal {
    pub fn words(self) -> &'static str {
        match self {
            Self::NotSetUp => "Single sign-on is not set up.",
            Self::Expired => {
                "That sign-in took too long, was used already or began in another browser. Try again."
            }
            Self::Declined => {
                "Your provider did not sign you in. It was cancelled, or you have no access there."
            }
            Self::Unreachable => "Capstan cannot get an answer from your provider. Try again shortly.",
            Self::Misconfigured => {
                "Your provider refused Capstan’s request. Try again, or ask an admin to check the client ID, \
                 secret and scopes. The server’s log has the cause."
            }
            Self::InvalidToken => {
                "Your provider’s answer could not be verified. The server’s log has the cause."
            }
            Self::NoEmail => {
                "Your provider gave no email that Capstan can use. Ask an admin to check the scopes."
            }
            Self::UnverifiedEmail => {
                "Your provider does not say that your email is verified. Verify it there, or ask an admin."
            }
            Self::LinkedToAnother => {
                "The account with your email belongs to another user of your provider. Ask an admin."
            }
            Self::NoGroup => "You are in no group that may use Capstan. Ask an admin for access.",
            Self::GroupsNotSent => {
                "Your provider did not send your groups, so Capstan cannot tell whether you are still an admin. \
                 Your role is unchanged. Check the scopes, the groups claim and your groups at the provider."
            }
            Self::Deactivated => "Your account is deactivated. Ask an admin.",
            Self::Fault => "Something went wrong on the server. Its log has the cause.",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signing_in_never_leads_to_another_site() {
        assert!(is_on_this_site("/approvals?tab=decided"));
        for elsewhere in ["https://example.com", "//example.com", "/\\example.com", "/\t/example.com", ""] {
            assert!(!is_on_this_site(elsewhere), "{elsewhere}");
        }
    }
}

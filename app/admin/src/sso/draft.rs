//! Reads a save. No message repeats what was sent, since the secret may have been pasted in any field.

use capstan_rules::FieldError;
use capstan_rules::input::{self, At};
use reqwest::Url;
use serde_json::Value;

use super::http::is_private;
use super::stored::{Stored, USUAL_GROUPS_CLAIM, USUAL_SCOPES};
use crate::{Result, SecretKey};

const MAX_BYTES: usize = 2000;
const MAX_GROUPS: usize = 100;

pub(super) struct Draft {
    pub after: Stored,
    /// `None` keeps the saved secret, and `Some(None)` removes it.
    secret: Option<Option<String>>,
    says_whether_to_trust: bool,
}

pub(super) fn read(before: Option<&Stored>, body: &Value) -> Result<Draft> {
    let mut after = before.cloned().unwrap_or_default();
    let secret = input::read(body, |fields| {
        let settings = &mut after.settings;
        for name in ["issuer", "client_id"] {
            if before.is_none() && !fields.has(name) {
                fields.reject(name, "REQUIRED", "This field is required.");
            }
        }
        let texts = [
            (&mut settings.issuer, fields.optional_with("issuer", issuer)),
            (&mut settings.client_id, fields.optional_with("client_id", filled)),
            (&mut settings.scopes, fields.optional_with("scopes", scopes)),
            (&mut settings.groups_claim, fields.optional_with("groups_claim", claim)),
        ];
        for (current, sent) in texts {
            if let Some(sent) = sent {
                *current = sent;
            }
        }
        fields.merge_with("admin_groups", &mut settings.admin_groups, groups);
        fields.merge_with("member_groups", &mut settings.member_groups, groups);
        fields.merge_with("viewer_groups", &mut settings.viewer_groups, groups);
        fields.merge("default_role", &mut settings.default_role);
        fields.merge("trust_emails", &mut settings.trust_emails);
        fields.merge("passwords_off", &mut after.passwords_off);
        for read_only in ["has_client_secret", "is_proven", "redirect_url"] {
            fields.raw(read_only);
        }
        let entered = fields.optional_with("client_secret", filled);
        Some(body.get("client_secret").map(|_| entered))
    })?;
    Ok(Draft { after, secret, says_whether_to_trust: body.get("trust_emails").is_some() })
}

impl Draft {
    /// Comes once the issuer is spelled as the provider spells it.
    pub fn finish(self, before: Option<&Stored>, secret_key: &SecretKey) -> Result<Stored> {
        let Self { mut after, secret, says_whether_to_trust } = self;
        // Trust in one provider does not pass to the next.
        let same_issuer = before.is_some_and(|before| before.settings.issuer == after.settings.issuer);
        after.settings.trust_emails &= same_issuer || says_whether_to_trust;
        let context = after.settings.secret_context();
        let same_client = before.filter(|before| before.settings.secret_context() == context);
        match secret {
            Some(secret) => {
                after.sealed_secret = secret.map(|secret| secret_key.seal(&context, &secret)).transpose()?;
            }
            None if after.sealed_secret.is_some() && same_client.is_none() => {
                let why = "Enter the secret again. A saved one is never sent to a changed issuer or client.";
                return Err(FieldError::new("client_secret", "REQUIRED", why).into());
            }
            None => {}
        }
        after.is_proven &= before.is_some_and(|before| before.signs_in_like(&after));
        // Groups and the secret may change while passwords are off, but another provider must be tried first.
        if after.passwords_off && !after.is_proven && !same_client.is_some_and(|before| before.passwords_off)
        {
            let why = "Passwords stay on until an admin has signed in through the provider with these settings. \
                       Save with passwords on, try it, then turn them off.";
            return Err(FieldError::new("passwords_off", "NOT_PROVEN", why).into());
        }
        Ok(after)
    }
}

fn line(value: &Value, at: At) -> Option<String> {
    let text = at.text(value)?.trim();
    at.check(if text.len() > MAX_BYTES {
        Err("Use at most 2,000 characters.")
    } else if text.contains(char::is_control) {
        Err("Expected one line of text.")
    } else {
        Ok(text.to_owned())
    })
}

fn filled(value: &Value, at: At) -> Option<String> {
    let text = line(value, at)?;
    at.check(if text.is_empty() { Err("This is empty.") } else { Ok(text) })
}

fn claim(value: &Value, at: At) -> Option<String> {
    line(value, at).map(|name| if name.is_empty() { USUAL_GROUPS_CLAIM.into() } else { name })
}

/// Takes the address of the discovery document too, which is what some providers show.
fn issuer(value: &Value, at: At) -> Option<String> {
    let text = filled(value, at)?;
    let text = text.strip_suffix("/.well-known/openid-configuration").unwrap_or(&text);
    let url = Url::parse(text).ok().filter(is_private);
    let url = at
        .check(url.ok_or("Expected an address that starts with https://. Only localhost may use http://."))?;
    let has_extras =
        !url.username().is_empty() || url.password().or(url.query()).or(url.fragment()).is_some();
    at.check(if has_extras { Err("An issuer has no user name, password, ? or #.") } else { Ok(text.into()) })
}

fn scopes(value: &Value, at: At) -> Option<String> {
    let text = line(value, at)?;
    let text = if text.is_empty() { USUAL_SCOPES } else { &text };
    let mut scopes = vec!["openid"];
    for scope in text.split([' ', ',']) {
        if !scope.is_empty() && !scopes.contains(&scope) {
            scopes.push(scope);
        }
    }
    Some(scopes.join(" "))
}

/// A list, or text. A directory's names hold commas, so text with a semicolon is split at those instead.
fn groups(value: &Value, at: At) -> Option<Vec<String>> {
    let Some(text) = value.as_str() else { return at.list(value, MAX_GROUPS, filled) };
    let names = text.split(if text.contains(';') { ';' } else { ',' }).filter(|name| !name.trim().is_empty());
    at.list(&names.take(MAX_GROUPS + 1).collect(), MAX_GROUPS, filled)
}

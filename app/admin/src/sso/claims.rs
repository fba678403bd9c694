//! What the provider says about a person: in the ID token, or else at its userinfo endpoint.

use capstan_rules::Email;
use serde_json::Value;

#[derive(Default)]
pub(super) struct Claims {
    pub subject: String,
    pub email: Option<Email>,
    /// `None` if the provider does not say.
    pub email_verified: Option<bool>,
    pub name: Option<String>,
    pub groups: Option<Vec<String>>,
}

impl Claims {
    /// Takes from `source` whatever is still missing.
    pub fn fill(&mut self, source: &Value, groups_claim: &str) {
        let email = source["email"].as_str().and_then(|email| Email::parse(email).ok());
        self.email = self.email.take().or(email.clone());
        // A word on another address says nothing of this one.
        if email == self.email {
            self.email_verified = self.email_verified.or(source["email_verified"].as_bool());
        }
        self.name = self.name.take().or_else(|| source["name"].as_str().map(str::to_owned));
        self.groups = self.groups.take().or_else(|| groups(source, groups_claim));
    }
}

/// A claim's name may itself hold dots, as a URL does. Failing that, they lead into objects.
fn groups(source: &Value, claim: &str) -> Option<Vec<String>> {
    match source.get(claim).or_else(|| claim.split('.').try_fold(source, |within, name| within.get(name)))? {
        Value::Array(items) => Some(items.iter().filter_map(group).collect()),
        one => Some(vec![group(one)?]),
    }
}

fn group(value: &Value) -> Option<String> {
    value.as_str().or_else(|| Some(value.as_number()?.as_str())).map(str::to_owned)
}

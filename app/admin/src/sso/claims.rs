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
        let email = source["email"].as_str().and_then(address);
        self.email = self.email.take().or(email.clone());
        // A word on another address says nothing of this one, and a word on none can only count against it.
        let word = source["email_verified"].as_bool();
        let word = word.filter(|&verified| if email.is_some() { email == self.email } else { !verified });
        self.email_verified = self.email_verified.or(word);
        self.name = self.name.take().or_else(|| source["name"].as_str().map(str::to_owned));
        self.groups = self.groups.take().or_else(|| groups(source, groups_claim));
    }
}

/// Beyond ASCII, lower case can be another mailbox: that of the Kelvin sign is a plain `k`.
fn address(text: &str) -> Option<Email> {
    Email::parse(text).ok().filter(|_| text.to_lowercase() == text.to_ascii_lowercase())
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

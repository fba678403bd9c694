//! Single sign-on's settings, for the audit.

use serde_json::Value;

use super::setting::Setting;
use super::settings_of::read;

pub fn settings(state: &Value) -> Option<Vec<Setting>> {
    let texts = [
        ("issuer", "the issuer"),
        ("client_id", "the client ID"),
        ("client_secret", "the client secret"),
        ("scopes", "the scopes"),
        ("groups_claim", "the groups claim"),
        ("default_role", "the role outside those groups"),
        ("passwords", "passwords"),
    ];
    let texts = texts.map(|(field, name)| Setting::new(name, state[field].as_str().unwrap_or("no entry")));
    let groups = ["admin", "member", "viewer"].into_iter().filter_map(|role| {
        let names: Vec<String> = read(state.get(format!("{role}_groups"))?)?;
        (!names.is_empty()).then(|| Setting::new(format!("the {role} groups"), names.join(", ")))
    });
    let trust = Setting::new(
        "trust in the provider’s emails",
        if state["trust_emails"] == true { "on" } else { "off" },
    );
    Some(texts.into_iter().chain([trust]).chain(groups).collect())
}

//! A notice channel's entries, in words.

use capstan_contract::{ChannelKind, events_in_words};
use capstan_rules::NoticeEvent;
use serde_json::Value;

use super::setting::{Difference, Setting};
use super::settings_of::read;

pub fn settings(state: &Value) -> Option<Vec<Setting>> {
    Some(vec![
        Setting::new("the name", state.get("name")?.as_str()?),
        Setting::new("the kind", read::<ChannelKind>(state.get("kind")?)?.label()),
        Setting::new("the host", state.get("origin")?.as_str()?),
        Setting::new("the events", events_in_words(&read::<Vec<NoticeEvent>>(state.get("events")?)?)),
    ])
}

/// An entry notes which secrets were replaced, and holds none.
pub fn changes(differences: &[Difference], after: &Value) -> String {
    let replaced = after["replaced"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let replaced = replaced.map(|secret| format!("replaced {secret}"));
    replaced.chain(differences.iter().map(Difference::phrase)).collect::<Vec<_>>().join("; ")
}

//! What has run in one conversation. It is kept for every tool, so a cap added later finds its count.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::ledger::{Key, Ledger};
use crate::{AgentId, SessionId, Target, Time, tally};

pub(crate) const IDLE_LIMIT: TimeDelta = TimeDelta::days(30);
pub(crate) const MAX_TOOLS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Conversation {
    pub last_active: Time,
    calls: BTreeMap<String, i64>,
}

pub(crate) fn series(agent: &AgentId) -> String {
    format!("conversation {agent}")
}

pub(crate) fn key(agent: &AgentId, session: &SessionId) -> Key {
    Key::new(series(agent), session.as_str())
}

impl Conversation {
    pub fn read<'a>(ledger: &'a Ledger, key: &Key) -> Option<&'a Self> {
        ledger.get::<Self>(key).filter(|conversation| ledger.now < conversation.last_active + IDLE_LIMIT)
    }

    pub fn calls_to(&self, target: &Target) -> i64 {
        self.calls.iter().filter(|(item, _)| tally::counts_toward(item, target)).map(|(_, calls)| calls).sum()
    }

    pub fn has_room_for(&self, item: &str) -> bool {
        self.calls.len() < MAX_TOOLS || self.calls.contains_key(item)
    }

    pub fn count(ledger: &mut Ledger, key: Key, item: String) {
        let mut conversation = Self::read(ledger, &key).cloned().unwrap_or_default();
        *conversation.calls.entry(item).or_default() += 1;
        conversation.save(ledger, key);
    }

    /// Any request keeps a conversation from going idle, a refused one too.
    pub fn touch(ledger: &mut Ledger, key: Key) {
        if let Some(conversation) = Self::read(ledger, &key).filter(|known| known.last_active < ledger.now) {
            conversation.clone().save(ledger, key);
        }
    }

    fn save(self, ledger: &mut Ledger, key: Key) {
        ledger.put(key, Self { last_active: ledger.now, ..self }, ledger.now + IDLE_LIMIT);
    }
}

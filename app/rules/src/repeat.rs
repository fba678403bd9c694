//! A lost reply can be asked for again, by its `call_id`, without a second slot.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::decide::Call;
use crate::ledger::{Key, Ledger};
use crate::{Stage, Time, Tool};

const LIFETIME: TimeDelta = TimeDelta::seconds(60);
const MAX_REPLAYS: u8 = 2;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Repeat {
    context: String,
    tool: Tool,
    stage: Stage,
    replays: u8,
    until: Time,
}

pub(crate) enum Seen {
    New,
    Again(Repeat),
    OnAnotherCall,
}

fn key(call: &Call) -> Option<Key> {
    call.asked.call_id.as_ref().map(|id| Key::new(format!("call_id {}", call.agent.id), id.as_str()))
}

pub(crate) fn look_up(ledger: &Ledger, call: &Call) -> Seen {
    let earlier =
        key(call).and_then(|key| ledger.get::<Repeat>(&key)).filter(|earlier| ledger.now < earlier.until);
    let Some(earlier) = earlier else { return Seen::New };
    let (tool, stage) = (&call.asked.tool, call.asked.stage);
    // A proposal and its run often share the id that the model gave them.
    let same_tool = earlier.tool == *tool || (earlier.stage < stage && earlier.tool.may_run_as(tool));
    if earlier.context != call.context || !same_tool {
        Seen::OnAnotherCall
    } else if earlier.stage == stage && earlier.replays < MAX_REPLAYS {
        Seen::Again(earlier.clone())
    } else {
        Seen::New
    }
}

/// Notes that the call was allowed: for the first time, or once more.
pub(crate) fn note(ledger: &mut Ledger, call: &Call, earlier: Option<Repeat>) {
    let Some(key) = key(call) else { return };
    let repeat = match earlier {
        Some(earlier) => Repeat { replays: earlier.replays + 1, ..earlier },
        None => Repeat {
            context: call.context.clone(),
            tool: call.asked.tool.clone(),
            stage: call.asked.stage,
            replays: 0,
            until: ledger.now + LIFETIME,
        },
    };
    let until = repeat.until;
    ledger.put_briefly(key, repeat, until);
}

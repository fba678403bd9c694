mod draft;
mod editor;

use capstan_rules::words::{counted, grouped};
use capstan_rules::{Approvers, CallCap, CapWindow, Target, Tool};
pub use editor::CapEditor;

use super::editor::FAILS_OPEN;
use super::limit::Sentence;

pub fn matching(target: &Target, tools: &[String]) -> Vec<String> {
    tools.iter().filter(|name| Tool::parse(name).is_ok_and(|tool| target.matches(&tool))).cloned().collect()
}

pub fn sentence(cap: &CallCap) -> Sentence {
    Sentence {
        size: grouped(cap.limit),
        middle: if cap.limit == 1 { " call to " } else { " calls to " }.into(),
        name: Some(cap.target.to_string()),
        end: format!(" {}, then {}", cap.window.phrase(), cap.action.phrase()),
    }
}

pub fn facts(cap: &CallCap, matched: usize, zone: &str) -> Vec<Option<String>> {
    vec![
        Some(match matched {
            0 => "Matches no tool in use".to_owned(),
            tools => format!("Matches {} in use", counted(tools as i64, "tool")),
        }),
        (cap.window == CapWindow::Day).then(|| format!("Days start at 00:00 {zone}")),
        cap.require_session.then(|| {
            format!(
                "{} calls with no conversation",
                if cap.mode.observes() { "Would refuse" } else { "Refuses" }
            )
        }),
        cap.approvers.as_ref().map(|approvers| match approvers {
            Approvers::Admins => "Admins approve".to_owned(),
            Approvers::People(people) => {
                format!(
                    "Approved by {}",
                    people.iter().map(|email| email.as_str()).collect::<Vec<_>>().join(", ")
                )
            }
        }),
        (cap.fail_open && cap.mode.enforces()).then(|| FAILS_OPEN.to_owned()),
    ]
}

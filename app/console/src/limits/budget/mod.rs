mod editor;
mod reset;
mod tile;

use capstan_rules::window::Period;
use capstan_rules::{Budget, BudgetUnit, Unit};
pub use editor::BudgetEditor;
pub use reset::ResetCount;
pub use tile::{BudgetTile, outlook, used_by};

use super::editor::FAILS_OPEN;
use super::limit::Sentence;

fn current(window: Period) -> &'static str {
    match window {
        Period::Hour => "this hour",
        Period::Day => "today",
        Period::Week => "this week",
        Period::Month => "this month",
    }
}

pub fn sentence(budget: &Budget, is_agents: bool) -> Sentence {
    let tokens = if budget.unit == BudgetUnit::Tokens { " tokens" } else { "" };
    Sentence {
        size: Unit::from(budget.unit).exact(budget.limit.value()),
        middle: format!("{tokens} {}", budget.window.phrase()),
        name: None,
        end: if is_agents { String::new() } else { format!(" for {}", budget.per.phrase()) },
    }
}

pub fn facts(budget: &Budget, zone: &str) -> Vec<Option<String>> {
    vec![
        Some(match budget.window {
            Period::Hour => "Starts again on the hour".to_owned(),
            Period::Day => format!("Days start at 00:00 {zone}"),
            Period::Week => format!("Weeks start on Monday, 00:00 {zone}"),
            Period::Month => format!("Months start on the 1st, 00:00 {zone}"),
        }),
        (budget.fail_open && budget.mode.enforces()).then(|| FAILS_OPEN.to_owned()),
    ]
}

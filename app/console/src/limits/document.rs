use capstan_rules::lower_only::Finding;
use capstan_rules::{OrgLimits, Unit};
use leptos::prelude::*;
use serde_json::{Value, json};

use super::{Exceptions, Family, Limit};
use crate::calls::Reply;
use crate::task::Task;
use crate::ui::*;

/// The limits being edited, as the server last gave them.
#[derive(Clone, Copy)]
pub struct Document {
    /// Whose it is. `None` for the organization's.
    pub agent: Memo<Option<String>>,
    pub limits: Memo<Vec<Limit>>,
    /// For an agent's document, the limits that it can only lower.
    pub above: Memo<Option<OrgLimits>>,
    pub zone: Memo<String>,
    /// Tools seen in traffic, busiest first.
    pub tools: Memo<Vec<String>>,
    /// Who can be named as approvers.
    pub people: Memo<Choices>,
    pub can_edit: Memo<bool>,
    pub reload: Trigger,
    pub on_save: Callback<Save>,
}

/// Top-level fields to merge into the document, on their way to the server.
pub struct Save {
    pub body: Value,
    task: Task,
    reload: Trigger,
    done: Callback<()>,
}

impl Document {
    pub fn is_agents(self) -> bool {
        self.agent.read().is_some()
    }

    pub fn list(self, family: Family) -> Vec<Limit> {
        self.limits.read().iter().filter(|limit| limit.family() == family).cloned().collect()
    }

    pub fn find(self, family: Family, id: &str) -> Option<Limit> {
        self.limits.read().iter().find(|limit| limit.family() == family && limit.id().as_str() == id).cloned()
    }

    pub fn save_list(self, task: Task, family: Family, list: Vec<Limit>, done: Callback<()>) {
        self.save(task, json!({ family.field(): list }), done);
    }

    pub fn save(self, task: Task, body: Value, done: Callback<()>) {
        self.on_save.run(Save { body, task, reload: self.reload, done });
    }
}

impl Save {
    pub fn send<T: 'static, Call>(self, call: impl FnOnce(Value) -> Call, keep: impl FnOnce(T) + 'static)
    where
        Call: Future<Output = Reply<T>> + 'static,
    {
        let call = call(self.body);
        // A refusal may mean that someone else saved first, so fetch what they saved.
        let call = async move { call.await.inspect_err(|_| self.reload.notify()) };
        self.task.run(call, move |saved| {
            self.done.run(());
            keep(saved);
        });
    }
}

/// A lower-only finding, with the fix when that is a number.
#[component]
pub fn Objection(finding: Finding, limit: RwSignal<String>, unit: Unit) -> impl IntoView {
    let tone = if finding.refuses() { Tone::Danger } else { Tone::Warning };
    let fix = finding.ceiling.map(|ceiling| {
        view! {
            " "
            <Button kind=ButtonKind::Inline on_click=move || limit.set(unit.exact(ceiling))>
                {format!("Use {}", unit.exact(ceiling))}
            </Button>
        }
    });
    let more = Exceptions::get().offer(&finding, limit);
    view! { <Remark tone>{finding.message}{fix}{more}</Remark> }
}

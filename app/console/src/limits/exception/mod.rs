//! Exceptions to the organization's limits: on an agent's page, the organization's, and in the inbox.

mod dialog;
mod row;

use capstan_contract::{Exception, ExceptionStatus};
use capstan_rules::lower_only::Finding;
use capstan_rules::{Exceptable, LimitId, LimitKind};
use leptos::prelude::*;

use self::dialog::Draft;
use super::Document;
use crate::calls::exceptions::Step;
use crate::session::Session;
use crate::ui::*;

/// The exceptions that a page shows, and the one being worked on.
#[derive(Clone, Copy)]
pub struct Exceptions {
    list: Memo<Vec<Exception>>,
    reload: Trigger,
    /// On an agent's page, its limits.
    agent: Option<Document>,
    is_admin: bool,
    draft: RwSignal<Option<Draft>>,
}

impl Exceptions {
    pub fn provide(list: Memo<Vec<Exception>>, reload: Trigger, agent: Option<Document>) -> Self {
        let is_admin = Session::get().is_admin();
        let exceptions = Self { list, reload, agent, is_admin, draft: RwSignal::new(None) };
        provide_context(exceptions);
        exceptions
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// Whether one is in force for this limit of the organization's.
    pub fn covers(self, kind: LimitKind, id: &str) -> bool {
        let list = self.list.read();
        list.iter()
            .any(|it| it.status == ExceptionStatus::Active && it.kind == kind && it.limit_id.as_str() == id)
    }

    /// The end of a sentence about a ceiling, where an exception could raise it to what was `typed`.
    pub fn offer(self, finding: &Finding, typed: RwSignal<String>) -> Option<AnyView> {
        let (kind, id) = (finding.kind, finding.ceiling_id.clone()?);
        let open = move || self.propose(Some((kind, &id)), typed.get());
        let words = if self.is_admin { "make an exception" } else { "ask an admin for more" };
        Some(view! { " or " <Button kind=ButtonKind::Inline on_click=open>{words}</Button> "." }.into_any())
    }

    /// The card, while it has anything to show or offer, and the dialog.
    pub fn card(self, title: &'static str, about: &'static str) -> AnyView {
        let can_propose = Memo::new(move |_| {
            self.agent.is_some_and(|agent| agent.can_edit.get()) && !self.limits().is_empty()
        });
        let is_shown = Memo::new(move |_| can_propose.get() || !self.list.read().is_empty());
        let add = move || {
            let words = if self.is_admin { "Make an exception" } else { "Ask for one" };
            let open = move || self.propose(None, String::new());
            can_propose
                .get()
                .then(|| view! { <Button glyph=Glyph::Plus on_click=open>{words}</Button> }.into_any())
        };
        let rows = move || self.list.get().into_iter().map(|it| row::row(self, it)).collect::<Vec<_>>();
        let card = move || view! { <Card title about actions=move || add>{rows}</Card> }.into_any();
        view! {
            {move || is_shown.get().then(card)}
            {move || self.draft.get().map(|draft| untrack(|| dialog::dialog(self, draft)))}
        }
        .into_any()
    }

    fn limits(self) -> Vec<Exceptable> {
        self.agent.and_then(|agent| agent.above.read().as_ref().map(Exceptable::all)).unwrap_or_default()
    }

    fn propose(self, limit: Option<(LimitKind, &LimitId)>, value: String) {
        let (mut limits, id) = (self.limits(), self.agent.and_then(|agent| agent.agent.get()));
        limits.retain(|it| limit.is_none_or(|limit| limit == (it.kind, &it.id)));
        let step = if self.is_admin { Step::Give } else { Step::Ask };
        self.draft.set(id.map(|id| Draft { step, id, value, limits, subject: None }));
    }
}

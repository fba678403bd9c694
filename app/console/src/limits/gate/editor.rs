use capstan_rules::{
    DEFAULT_MAX_WAIT_SECONDS, Gate, GateKind, GatePolicy, GateRule, GateScope, LimitId, Unit,
};
use chrono::TimeDelta;
use leptos::prelude::*;

use super::trial::Trial;
use crate::length;
use crate::limits::editor::{Editing, LimitForm};
use crate::limits::{Family, Limit};
use crate::ui::*;

const KEY_HINT: &str = "A key such as $in.in.userId gives each value in the input a count of its own. \
    With none, everyone shares one count.";

/// A gate as it stands in the editor's fields.
#[derive(Clone, Copy, Default)]
struct Draft {
    name: RwSignal<String>,
    size: RwSignal<String>,
    kind: RwSignal<String>,
    window: RwSignal<String>,
    key: RwSignal<String>,
    /// A key that a token budget for the whole agent carries, and ignores.
    idle_key: RwSignal<String>,
    policy: RwSignal<String>,
    wait: RwSignal<String>,
}

impl Draft {
    fn of(gate: Option<Gate>) -> Self {
        let draft = Self::default();
        draft.kind.set(GateKind::Ratelimit.as_str().into());
        draft.window.set(length::exact(gate.as_ref().map_or(TimeDelta::minutes(1), Gate::window)));
        draft.policy.set(GatePolicy::Deny.as_str().into());
        draft.wait.set(length::exact(TimeDelta::seconds(DEFAULT_MAX_WAIT_SECONDS)));
        let Some(gate) = gate else { return draft };
        if gate.is_per_key() { draft.key } else { draft.idle_key }.set(gate.key_expr);
        match gate.rule {
            GateRule::Ratelimit { limit, policy, max_wait_seconds } => {
                draft.size.set(Unit::Requests.exact(limit));
                draft.policy.set(policy.as_str().into());
                draft.wait.set(length::exact(TimeDelta::seconds(max_wait_seconds)));
            }
            GateRule::Quota { budget_tokens, .. } => {
                draft.size.set(Unit::Tokens.exact(budget_tokens));
                draft.kind.set(GateKind::Quota.as_str().into());
            }
        }
        draft
    }

    fn counts_runs(self) -> bool {
        *self.kind.read() == GateKind::Ratelimit.as_str()
    }

    fn waits(self) -> bool {
        self.counts_runs() && *self.policy.read() == GatePolicy::Wait.as_str()
    }

    fn parsed_size(self) -> Option<Result<i64, String>> {
        let positive = |size| if size > 0 { Ok(size) } else { Err("Use 1 or more.".to_owned()) };
        unless_blank(self.size, |text| Unit::Tokens.parse_typed(text).and_then(positive))
    }

    fn parsed_wait(self) -> Result<i64, String> {
        length::parse_whole_seconds(&self.wait.read())
            .or_else(|mistake| self.waits().then_some(mistake).map_or(Ok(DEFAULT_MAX_WAIT_SECONDS), Err))
    }

    /// A saved gate keeps its name, since workflows run it by that.
    fn id(self, editing: Editing) -> Option<Result<LimitId, String>> {
        let unused = |id: LimitId| match editing.document.find(Family::Gates, id.as_str()) {
            Some(_) => Err(format!("Another gate is named {id}.")),
            None => Ok(id),
        };
        let typed = || unless_blank(self.name, |name| LimitId::parse(name).and_then(unused));
        let suggested = || editing.id(if self.counts_runs() { "throttle" } else { "token-budget" }).map(Ok);
        editing.base_id().map(Ok).or_else(typed).or_else(suggested)
    }

    fn gate(self, editing: Editing) -> Option<Gate> {
        let (size, key) = (self.parsed_size()?.ok()?, self.key.read().trim().to_owned());
        let rule = if self.counts_runs() {
            let policy = GatePolicy::parse(&self.policy.read())?;
            GateRule::Ratelimit { limit: size, policy, max_wait_seconds: self.parsed_wait().ok()? }
        } else {
            let scope = if key.is_empty() { GateScope::Agent } else { GateScope::Key };
            GateRule::Quota { budget_tokens: size, scope }
        };
        let window_seconds = length::parse_whole_seconds(&self.window.read()).ok()?;
        let key_expr = if key.is_empty() && !self.counts_runs() { self.idle_key.get() } else { key };
        Some(Gate { id: self.id(editing)?.ok()?, key_expr, window_seconds, rule })
    }
}

#[component]
pub fn GateEditor(editing: Editing) -> impl IntoView {
    let draft = Draft::of(match editing.base.get_value() {
        Some(Limit::Gate(gate)) => Some(gate),
        _ => None,
    });
    let gate = Signal::derive(move || draft.gate(editing));
    let checked = editing.check(Signal::derive(move || gate.get().map(Limit::Gate)));
    let errors = Memo::new(move |_| {
        [
            draft.parsed_size().and_then(Result::err),
            length::parse_whole_seconds(&draft.window.read()).err(),
            draft.parsed_wait().err(),
            draft.id(editing).and_then(Result::err),
        ]
    });
    let [bad_size, bad_window, bad_wait, bad_name] =
        [0, 1, 2, 3].map(|n| Signal::derive(move || errors.read().get(n).is_some_and(Option::is_some)));
    let mistakes = Signal::derive(move || errors.get().into_iter().flatten().collect());

    let (counts_runs, waits) = (Memo::new(move |_| draft.counts_runs()), Memo::new(move |_| draft.waits()));
    let policies =
        || choices(&[(GatePolicy::Deny.as_str(), "deny"), (GatePolicy::Wait.as_str(), "wait up to")]);
    let options = move || {
        view! {
            <Hint>{KEY_HINT}</Hint>
            {editing.base_id().is_none().then(|| view! {
                <Inline>
                    "Workflows run it by the name"
                    <div class="w-44"><Input value=draft.name label="Name" look=Look::Code placeholder="optional" invalid=bad_name /></div>
                </Inline>
            })}
        }
    };
    view! {
        <LimitForm checked size=draft.size unit=Unit::Requests mistakes options
            is_blank=Signal::derive(move || draft.size.read().is_empty() && draft.key.read().is_empty())>
            <Input value=draft.size label="Amount" look=Look::Count placeholder="30" focus=true invalid=bad_size />
            <Select value=draft.kind label="Counts" options=choices(&[(GateKind::Ratelimit.as_str(), "runs every"), (GateKind::Quota.as_str(), "tokens in the last")]) />
            <Input value=draft.window label="Window" look=Look::Amount invalid=bad_window />
            "for each"
            <div class="w-40"><Input value=draft.key label="Key" look=Look::Code placeholder="$in.in.userId" /></div>
            {move || match counts_runs.get() {
                true => view! { "then" <Select value=draft.policy label="Past the limit" options=policies() /> }.into_any(),
                false => "then deny".into_any(),
            }}
            {move || waits.get().then(|| view! { <Input value=draft.wait label="Longest wait" look=Look::Amount invalid=bad_wait /> })}
        </LimitForm>
        <div class="mt-3 border-t pt-3 *:max-w-xl"><Trial document=editing.document gate /></div>
    }
}

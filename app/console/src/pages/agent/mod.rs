//! An agent's pages, and the heading and tabs that they share.

mod chart;
mod connect;
mod form;
mod keys;
mod limits;
mod lists;
mod settings;

use capstan_contract::Agent;
pub use connect::agent_connect;
pub use form::NewAgent;
pub use keys::agent_keys;
use leptos::prelude::*;
pub use limits::agent_limits;
pub use settings::agent_settings;

use super::of_id;
use crate::calls::agents::{pause_agent, resume_agent};
use crate::task::Task;
use crate::ui::*;

const TABS: [(&str, &str); 6] = [
    ("Limits", ""),
    ("Usage", "/usage"),
    ("Activity", "/activity"),
    ("Connect", "/connect"),
    ("Keys", "/keys"),
    ("Settings", "/settings"),
];

#[component]
pub fn PausedBadge(agent: Memo<Agent>) -> impl IntoView {
    move || agent.read().paused.is_some().then(|| view! { <Badge tone=Tone::Warning>"Paused"</Badge> })
}

#[component]
pub fn AgentPage(
    agent: Memo<Agent>,
    tab: &'static str,
    reload: Trigger,
    children: Children,
) -> impl IntoView {
    let id = move || agent.read_untracked().id.to_string();
    let (task, confirming) = (Task::default(), RwSignal::new(false));
    let changed = move |_| {
        confirming.set(false);
        reload.notify();
    };
    let switch = move || {
        match &*agent.read() {
        Agent { paused: None, can_edit: true, .. } => {
            view! { <Button glyph=Glyph::Pause on_click=move || confirming.set(true)>"Pause agent"</Button> }.into_any()
        }
        Agent { paused: Some(_), can_resume: true, .. } => view! {
            <Button kind=ButtonKind::Primary glyph=Glyph::Play on_click=move || task.run(resume_agent(id()), changed)>
                "Resume agent"
            </Button>
        }
        .into_any(),
        _ => ().into_any(),
    }
    };
    let pause_notice = move || {
        let pause = agent.read().paused.clone()?;
        let who_lifts = if pause.by_admin { " Only an admin can resume it." } else { "" };
        let words = format!("Paused by {}, so every call is refused.{who_lifts}", pause.by);
        Some(view! { <Notice tone=Tone::Warning>{words}</Notice> <TaskError task /> })
    };
    let confirmation = move || {
        view! {
            <Confirm title=format!("Pause {}?", agent.read_untracked().name) verb="Pause" task
                consequence="Every call it makes is refused until it is resumed, approved calls included."
                on_confirm=move || task.run(pause_agent(id()), changed) on_close=move || confirming.set(false) />
        }
    };
    let link = move |(name, path): (&'static str, &str)| {
        view! { <Tab href=format!("/agents/{}{path}", id()) current={name == tab}>{name}</Tab> }
    };
    view! {
        <Page title=Signal::derive(move || agent.read().name.clone()) parent=("Agents", "/agents")
            badges=move || view! { <Code text=id() /> <PausedBadge agent /> } actions=move || switch>
            <Tabs label="Agent">{TABS.map(link).collect_view()}</Tabs>
            {pause_notice}
            {children()}
        </Page>
        {move || confirming.get().then(confirmation)}
    }
}

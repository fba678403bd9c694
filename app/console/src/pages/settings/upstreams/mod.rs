//! The model providers and MCP servers that the gateway forwards to.

mod editor;

use capstan_contract::{TestOutcome, UpstreamTest, UpstreamView};
use leptos::prelude::*;

use self::editor::Editor;
use super::SettingsPage;
use crate::calls::upstreams::{delete_upstream, list_upstreams, test_upstream};
use crate::load::{Data, load};
use crate::rows::rows;
use crate::session::Session;
use crate::task::Task;
use crate::ui::*;

#[derive(Clone)]
enum Step {
    Edit(Option<UpstreamView>),
    Delete(String),
}

/// The name of the upstream that was last saved from this page.
type Saved = RwSignal<String>;

pub fn upstreams() -> AnyView {
    load(list_upstreams, page)
}

fn page(data: Data<Vec<UpstreamView>>) -> AnyView {
    let (is_admin, toasts) = (Session::get().is_admin(), Toasts::get());
    let (step, saved, deleting) = (RwSignal::new(None), Saved::default(), Task::default());
    let on_close = move || step.set(None);
    let finish = move |words: &'static str| {
        toasts.show(words);
        on_close();
        data.reload.notify();
    };
    let on_saved = Callback::new(move |name| {
        saved.set(name);
        finish("Upstream saved");
    });
    let dialog = move |step| {
        match step {
        Step::Edit(before) => view! { <Editor before on_saved on_close /> }.into_any(),
        Step::Delete(name) => view! {
            <Confirm title=format!("Delete {name}?") verb="Delete upstream" task=deleting on_close
                consequence="Agents that use it get errors from now on, and its key is erased."
                on_confirm=move || deleting.run(delete_upstream(name.clone()), move |()| finish("Upstream deleted")) />
        }
        .into_any(),
    }
    };
    let add = move || {
        is_admin.then(|| view! { <Button glyph=Glyph::Plus on_click=move || step.set(Some(Step::Edit(None)))>"Add"</Button> })
    };
    let is_empty = data.part(Vec::is_empty);
    let empty = move || {
        is_empty.get().then(|| view! {
            <Empty glyph=Glyph::Key title="No upstreams"
                about="Add a model provider or an MCP server. Capstan keeps its key, and agents reach it with their runtime keys." />
        })
    };
    view! {
        <SettingsPage tab="Upstreams">
            <Card title="Upstreams" about="Where the gateway sends agents’ requests." actions=add>
                {empty}
                {rows(data.part(Vec::clone), |upstream| upstream.name.clone(), move |upstream| row(upstream, is_admin, step, saved))}
            </Card>
        </SettingsPage>
        {move || step.get().map(dialog)}
    }
    .into_any()
}

fn row(upstream: Memo<UpstreamView>, is_admin: bool, step: RwSignal<Option<Step>>, saved: Saved) -> AnyView {
    let name = move || upstream.read_untracked().name.clone();
    let (task, tested) = (Task::default(), RwSignal::new(None::<UpstreamTest>));
    // A result is about the URL and key that were tested.
    Effect::watch(move || upstream.track(), move |(), _, _| tested.set(None), false);
    Effect::new(move || _ = (*saved.read() == name()).then(|| tested.set(None)));
    let test = move || {
        tested.set(None);
        task.run(test_upstream(name()), move |test| tested.set(Some(test)));
    };
    let notice = move || {
        let (tone, words) = match tested.get() {
            Some(UpstreamTest { outcome: TestOutcome::Ok, detail }) => (Tone::Good, detail),
            Some(failed) => (Tone::Danger, failed.detail),
            None => (Tone::Danger, task.unplaced_error().or(upstream.get().api_key_problem)?),
        };
        Some(view! { <div class="basis-full"><Notice tone>{words}</Notice></div> })
    };
    let actions = is_admin.then(|| {
        view! {
            <Inline>
                <Button on_click=test disabled=Signal::derive(move || task.is_busy())>
                    {move || if task.is_busy() { "Testing…" } else { "Test" }}
                </Button>
                <IconButton glyph=Glyph::Pencil label=format!("Edit {}", name())
                    on_click=move || step.set(Some(Step::Edit(Some(upstream.get())))) />
                <IconButton glyph=Glyph::Trash label=format!("Delete {}", name())
                    on_click=move || step.set(Some(Step::Delete(name()))) />
            </Inline>
        }
    });
    view! {
        <CardRow label=Signal::derive(name)>
            <Titled detail=Signal::derive(move || upstream.get().url)>
                <Inline>
                    <b>{name()}</b>
                    <Badge>{move || upstream.read().kind.label()}</Badge>
                    <Badge>{move || if upstream.read().has_api_key { "Key saved" } else { "No key" }}</Badge>
                </Inline>
            </Titled>
            {actions}
            {notice}
        </CardRow>
    }
    .into_any()
}

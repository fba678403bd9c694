//! The channels that notices go to.

mod editor;
mod log;

use capstan_contract::{Channel, DeliveryStatus, events_in_words};
use leptos::prelude::*;

use super::SettingsPage;
use crate::calls::notices::{Notifications, delete_channel, read_notifications, test_channel};
use crate::credentials::Reveal;
use crate::load::{Data, load};
use crate::rows::rows;
use crate::session::Session;
use crate::task::Task;
use crate::ui::*;

#[derive(Clone)]
enum Step {
    Edit(Option<Channel>),
    Reveal(String),
    Delete(Channel),
}

pub fn notifications() -> AnyView {
    load(read_notifications, page)
}

fn page(data: Data<Notifications>) -> AnyView {
    let (is_admin, toasts) = (Session::get().is_admin(), Toasts::get());
    let (step, deleting) = (RwSignal::new(None), Task::default());
    let on_close = Callback::new(move |()| step.set(None));
    let finish = move |words: &'static str, next: Option<Step>| {
        toasts.show(words);
        step.set(next);
        data.reload.notify();
    };
    let on_saved =
        Callback::new(move |secret: Option<String>| finish("Channel saved", secret.map(Step::Reveal)));
    let dialog = move |step| {
        match step {
        Step::Edit(before) => editor::editor(before, on_saved, on_close),
        Step::Reveal(secret) => view! {
            <Reveal title="Signing secret" about="Give it to the receiver, to verify notices with any Standard Webhooks library." secret on_close />
        }
        .into_any(),
        Step::Delete(Channel { id, name, .. }) => view! {
            <Confirm title=format!("Delete {name}?") verb="Delete channel" task=deleting on_close
                consequence="Notices that are waiting for it are not sent, and its log is erased."
                on_confirm=move || deleting.run(delete_channel(id.to_string()), move |()| finish("Channel deleted", None)) />
        }
        .into_any(),
    }
    };
    let new = move || step.set(Some(Step::Edit(None)));
    let add = move || is_admin.then(|| view! { <Button glyph=Glyph::Plus on_click=new>"Add"</Button> });
    let channels = data.part(|(channels, _)| channels.clone());
    let empty = move || {
        channels.read().is_empty().then(|| view! {
            <Empty glyph=Glyph::Bell title="No channels"
                about="Add Slack or a webhook to hear of held calls, limits that fill, and exception requests." />
        })
    };
    view! {
        <SettingsPage tab="Notifications">
            <Card title="Channels" about="Notices link here, and carry no call’s arguments." actions=add>
                {empty}
                {rows(channels, |channel| channel.id.to_string(), move |channel| row(channel, is_admin, step, data.reload))}
            </Card>
            {is_admin.then(|| log::log(data))}
        </SettingsPage>
        {move || step.get().map(dialog)}
    }
    .into_any()
}

fn row(channel: Memo<Channel>, is_admin: bool, step: RwSignal<Option<Step>>, reload: Trigger) -> AnyView {
    let name = Signal::derive(move || channel.get().name);
    let (task, tested) = (Task::default(), RwSignal::new(None));
    let open = move |next| {
        tested.set(None);
        step.set(Some(next));
    };
    let test = move || {
        tested.set(None);
        task.run(test_channel(channel.get().id.to_string()), move |test| {
            let tone = if test.status == DeliveryStatus::Delivered { Tone::Good } else { Tone::Danger };
            tested.set(Some((tone, test.outcome)));
            reload.notify();
        });
    };
    let notice = move || {
        let problem = || Some((Tone::Danger, task.unplaced_error().or(channel.get().problem)?));
        let (tone, words) = tested.get().or_else(problem)?;
        Some(view! { <div class="basis-full"><Notice tone>{words}</Notice></div> })
    };
    let actions = move || {
        let (edit, delete) = (format!("Edit {}", name.get()), format!("Delete {}", name.get()));
        is_admin.then(|| view! {
            <Inline>
                <Button on_click=test disabled=Signal::derive(move || task.is_busy())>"Send a test"</Button>
                <IconButton glyph=Glyph::Pencil label=edit on_click=move || open(Step::Edit(Some(channel.get()))) />
                <IconButton glyph=Glyph::Trash label=delete on_click=move || open(Step::Delete(channel.get())) />
            </Inline>
        })
    };
    let detail =
        move || channel.with(|channel| format!("{} · {}", channel.origin, events_in_words(&channel.events)));
    view! {
        <CardRow label=name>
            <Titled detail=Signal::derive(detail)>
                <Inline><b>{name}</b><Badge>{channel.read_untracked().kind.label()}</Badge></Inline>
            </Titled>
            {actions}
            {notice}
        </CardRow>
    }
    .into_any()
}

//! Exporting all limits as a file, and importing one after a look at what it changes.

use capstan_contract::{Plan, PlannedDocument, by_line};
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use crate::calls::{Failure, Reply, upload};
use crate::pages::audit::changes_table;
use crate::session::Session;
use crate::task::Task;
use crate::ui::*;

const LINES_SHOWN: usize = 500;

/// `reload` is told when an import has changed something.
pub fn card(reload: Trigger) -> AnyView {
    let (session, is_open) = (Session::get(), RwSignal::new(false));
    if !session.reads_all() {
        return ().into_any();
    }
    let is_admin = session.is_admin();
    let on_close = Callback::new(move |()| is_open.set(false));
    view! {
        <Card title="Limits as code">
            <CardBody>
                <Hint>"The organization’s limits, quotas, tenants, agents’ limits and prices, as one YAML file."</Hint>
                <Inline>
                    <ButtonLink href="/api/limits-file" download=true><Icon glyph=Glyph::Download />"Export"</ButtonLink>
                    {is_admin.then(|| view! { <Button on_click=move || is_open.set(true)>"Import"</Button> })}
                </Inline>
            </CardBody>
        </Card>
        {move || is_open.get().then(|| import(reload, on_close))}
    }
    .into_any()
}

/// What came of sending a file, other than a failure that the form shows.
#[derive(Clone)]
enum Outcome {
    Plan(Plan),
    Mistakes(Vec<String>),
    Stale,
}

/// It only plans, unless given a plan to apply.
async fn send(file: JsValue, plan: Option<i64>) -> Reply<Outcome> {
    let url = if plan.is_some() { "/api/limits-file/apply" } else { "/api/limits-file/plan" };
    match upload(url, &file, plan).await {
        Err(Failure(problem)) if problem.status == 412 => Ok(Outcome::Stale),
        Err(Failure(problem)) if problem.status == 422 => Ok(Outcome::Mistakes(
            problem.errors.iter().map(|error| format!("Line {}", by_line(error))).collect(),
        )),
        reply => reply.map(Outcome::Plan),
    }
}

fn import(reload: Trigger, on_close: Callback<()>) -> AnyView {
    let (task, toasts) = (Task::default(), Toasts::get());
    let (file, shown) = (RwSignal::new_local(None::<JsValue>), RwSignal::new(None::<Outcome>));
    let (needs_plan, was_stale) = (RwSignal::new(false), RwSignal::new(false));
    let submit = move |plan| {
        let Some(sent) = file.get_untracked() else { return };
        task.run(send(sent, plan), move |outcome| match outcome {
            Outcome::Plan(done) if done.applied => {
                toasts.show(format!("{} applied", done.size()));
                reload.notify();
                on_close.run(());
            }
            Outcome::Stale => {
                shown.set(None);
                was_stale.set(true);
                needs_plan.set(true);
            }
            // Unless another file has been chosen since.
            outcome => shown.set(Some(outcome).filter(|_| !needs_plan.get_untracked())),
        });
    };
    Effect::new(move || {
        if needs_plan.get() && !task.is_busy() {
            needs_plan.set(false);
            submit(None);
        }
    });
    let choose = move |chosen| {
        file.set(chosen);
        shown.set(None);
        was_stale.set(false);
        needs_plan.set(true);
    };
    let plan_id = move || match &*shown.read() {
        Some(Outcome::Plan(plan)) if !plan.documents.is_empty() => Some(plan.id),
        _ => None,
    };
    let preview = move || match shown.get() {
        Some(Outcome::Plan(plan)) => diff(plan, was_stale.get()),
        Some(Outcome::Mistakes(mistakes)) => notices(Tone::Danger, mistakes),
        _ => task.is_busy().then(|| view! { <Hint>"Reading the file…"</Hint> }).into_any(),
    };
    view! {
        <Dialog title="Import limits" on_close>
            <Form task on_submit=move || submit(plan_id())>
                <Field label="Limits file" hint="The sections that it omits stay as they are.">
                    <FileInput accept=".yaml,.yml,.json" on_choose=choose />
                </Field>
                <div role="status" aria-label="Preview" class="flex flex-col gap-3 empty:hidden">{preview}</div>
                <FormActions task verb="Apply" on_cancel=on_close ready=Signal::derive(move || plan_id().is_some()) />
            </Form>
        </Dialog>
    }
    .into_any()
}

fn diff(plan: Plan, was_stale: bool) -> AnyView {
    let mut size = if plan.documents.is_empty() { "No changes.".into() } else { format!("{}.", plan.size()) };
    let (mut room, mut tables) = (LINES_SHOWN, Vec::new());
    for PlannedDocument { about, mut changes } in plan.documents {
        let lines = changes.len().max(1);
        changes.truncate(room);
        if room > 0 {
            let table = changes_table(changes, ["Today", "In the file"]);
            tables
                .push(view! { <h3 class="-mb-1.5 font-medium wrap-anywhere">{about}</h3>{table} }.into_any());
        }
        let Some(left) = room.checked_sub(lines) else {
            size += &format!(" These are the first {LINES_SHOWN}; “capstan plan” lists them all.");
            break;
        };
        room = left;
    }
    let stale = was_stale.then(|| {
        "Someone changed these limits meanwhile, so nothing was applied. This is the new diff.".into()
    });
    let warnings = notices(Tone::Warning, stale.into_iter().chain(plan.warnings).collect());
    view! { {warnings} <Hint>{size}</Hint> {tables} }.into_any()
}

fn notices(tone: Tone, texts: Vec<String>) -> AnyView {
    texts.into_iter().map(|text| view! { <Notice tone>{text}</Notice> }.into_any()).collect_view().into_any()
}

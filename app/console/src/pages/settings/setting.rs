use leptos::prelude::*;

use crate::session::Session;
use crate::task::Task;
use crate::ui::*;
use crate::unsaved;

/// The task to run, the value to save, and what to do then.
pub type Saving = (Task, String, Callback<()>);

/// One value in a card of its own: a form for an admin, and words for anyone else.
#[component]
pub fn Setting(
    title: &'static str,
    label: &'static str,
    hint: &'static str,
    /// Its name in the API.
    field: &'static str,
    saved: Memo<String>,
    words: fn(&str) -> String,
    /// What is wrong with a value, as it is typed.
    #[prop(default = |_| None)]
    mistake: fn(&str) -> Option<String>,
    control: Callback<RwSignal<String>, AnyView>,
    on_save: Callback<Saving>,
) -> impl IntoView {
    if !Session::get().is_admin() {
        let facts = move || view! { <Facts facts=vec![(label, words(&saved.read()))] /> };
        return view! { <Card title><CardBody>{facts}<Hint>{hint}</Hint></CardBody></Card> }.into_any();
    }
    let (task, toasts) = (Task::default(), Toasts::get());
    let (base, value) = (RwSignal::new(saved.get_untracked()), RwSignal::new(saved.get_untracked()));
    let edited = Memo::new(move |_| *value.read() != *base.read());
    unsaved::guard(edited);
    let start_again = move || [base, value].map(|signal| signal.set(saved.get_untracked()));
    Effect::watch(
        move || saved.track(),
        move |(), _, _| _ = (!edited.get_untracked()).then(start_again),
        false,
    );
    let done = Callback::new(move |()| {
        start_again();
        toasts.show("Saved");
    });
    let theirs = Signal::derive(move || {
        (edited.get() && !task.is_busy() && *saved.read() != *base.read())
            .then(|| format!("It is now {}", words(&saved.read())))
    });
    let refusal = task.error(field);
    let error = Signal::derive(move || mistake(&value.read()).or_else(|| refusal.get()));
    let ready = Signal::derive(move || edited.get() && mistake(&value.read()).is_none());
    view! {
        <Card title>
            <CardBody>
                <Form task on_submit=move || on_save.run((task, value.get(), done))>
                    <TheirChange now=theirs />
                    <Field label hint error>{control.run(value)}</Field>
                    <FormActions task ready />
                </Form>
            </CardBody>
        </Card>
    }
    .into_any()
}

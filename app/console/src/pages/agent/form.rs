use capstan_contract as contract;
use leptos::prelude::*;
use leptos_router::hooks::use_navigate;
use serde_json::json;

use crate::calls::agents::create_agent;
use crate::pages::filled;
use crate::slug::slug;
use crate::task::Task;
use crate::ui::*;

#[component]
pub fn NewAgent(people: Choices, #[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (name, id, owners) = (RwSignal::<String>::default(), RwSignal::default(), RwSignal::default());
    // The id follows the name until someone gives it a spelling of its own.
    Effect::new(move |suggested: Option<String>| {
        let suggestion = slug(&name.read());
        if suggested.is_some_and(|suggested| suggested == id.get_untracked()) {
            id.set(suggestion.clone());
        }
        suggestion
    });
    let (task, navigate) = (Task::default(), use_navigate());
    let create = move || {
        let agent = contract::NewAgent {
            id: id.get(),
            name: filled(name),
            owners: owners.get(),
            ..Default::default()
        };
        let navigate = navigate.clone();
        task.run(create_agent(json!(agent)), move |agent| {
            navigate(&format!("/agents/{}", agent.id), Default::default())
        });
    };
    view! {
        <Dialog title="New agent" on_close>
            <Form task on_submit=create>
                <Field label="Name" error=task.error("name")><Input value=name placeholder="Support assistant" /></Field>
                <Field label="Id" hint="Used in addresses and the API. It cannot be changed." error=task.error("id")>
                    <Input value=id look=Look::Code />
                </Field>
                <Owners people owners />
                <FormActions task verb="Create agent" on_cancel=on_close />
            </Form>
        </Dialog>
    }
}

#[component]
pub fn Owners(people: Choices, owners: RwSignal<Vec<String>>) -> impl IntoView {
    view! {
        <Checklist label="Owners" options=people chosen=owners
            hint="Members who own it set its limits, make its keys and answer its held calls." />
    }
}

//! What an admin sets for an agent.

use capstan_contract::{Agent, AgentSettings};
use leptos::prelude::*;
use serde_json::json;

use super::form::Owners;
use super::{AgentPage, of_id};
use crate::calls::agents::{AgentDetails, read_agent, update_agent};
use crate::load::{Data, load};
use crate::pages::people_choices;
use crate::session::Session;
use crate::task::Task;
use crate::ui::*;
use crate::unsaved;

const REACHES: &[(&str, &str)] =
    &[("any", "Any tenant"), ("listed", "Only these"), ("none", "None: it is internal")];

pub fn agent_settings() -> AnyView {
    of_id(|id| load(move || read_agent(id.get_value()), page))
}

fn page(data: Data<AgentDetails>) -> AnyView {
    let agent = data.part(|page| page.agent.clone());
    let body = move || match Session::get().is_admin() {
        true => view! { <SettingsForm data agent /> }.into_any(),
        false => (move || view! { <Facts facts=in_words(&settings_of(&agent.read())) /> }).into_any(),
    };
    view! {
        <AgentPage agent tab="Settings" reload=data.reload>
            <Card title="Settings" about="Only admins change these."><CardBody>{body()}</CardBody></Card>
        </AgentPage>
    }
    .into_any()
}

fn settings_of(agent: &Agent) -> AgentSettings {
    AgentSettings {
        name: agent.name.clone(),
        owners: agent.owners.iter().map(ToString::to_string).collect(),
        tenants: agent.tenants.as_ref().map(|tenants| tenants.iter().map(ToString::to_string).collect()),
        require_person: agent.require_person,
    }
}

fn in_words(settings: &AgentSettings) -> Vec<(&'static str, String)> {
    let listed = |names: &[String]| if names.is_empty() { "None".to_owned() } else { names.join(", ") };
    vec![
        ("Name", settings.name.clone()),
        ("Owners", listed(&settings.owners)),
        ("Tenants", settings.tenants.as_deref().map_or("Any".into(), listed)),
        ("Keys name a person", if settings.require_person { "Always" } else { "Optionally" }.into()),
    ]
}

#[component]
fn SettingsForm(data: Data<AgentDetails>, agent: Memo<Agent>) -> impl IntoView {
    let (task, toasts) = (Task::default(), Toasts::get());
    let (name, owners, require_person) = (RwSignal::default(), RwSignal::default(), RwSignal::default());
    let (reach, tenants) = (RwSignal::<String>::default(), RwSignal::<String>::default());
    let saved = Memo::new(move |_| settings_of(&agent.read()));
    let base = RwSignal::new(AgentSettings::default());
    let start_from = move |settings: AgentSettings| {
        base.set(settings.clone());
        reach.set(
            settings
                .tenants
                .as_ref()
                .map_or("any", |listed| if listed.is_empty() { "none" } else { "listed" })
                .into(),
        );
        tenants.set(settings.tenants.unwrap_or_default().join(", "));
        name.set(settings.name);
        owners.set(settings.owners);
        require_person.set(settings.require_person);
    };
    start_from(saved.get_untracked());

    let draft = Memo::new(move |_| {
        let listed = || {
            tenants.read().split(',').map(str::trim).filter(|id| !id.is_empty()).map(String::from).collect()
        };
        let tenants = match reach.read().as_str() {
            "any" => None,
            "none" => Some(Vec::new()),
            _ => Some(listed()),
        };
        AgentSettings {
            name: name.get(),
            owners: owners.get(),
            tenants,
            require_person: require_person.get(),
        }
    });
    let edited = Memo::new(move |_| *draft.read() != *base.read());
    unsaved::guard(edited);
    let follow = move |saved: &AgentSettings| (!edited.get_untracked()).then(|| start_from(saved.clone()));
    Effect::watch(move || saved.get(), move |saved, _, _| _ = follow(saved), false);

    let save = move || {
        task.run(update_agent(agent.read().id.to_string(), json!(draft.get())), move |agent| {
            start_from(settings_of(&agent));
            data.update(|page| page.agent = agent);
            toasts.show("Settings saved");
        });
    };
    let theirs = Signal::derive(move || {
        let before = in_words(&base.read());
        let changes = in_words(&saved.read()).into_iter().filter(|fact| !before.contains(fact));
        let changes: Vec<_> = changes.map(|(name, value)| format!("{name}: {value}")).collect();
        (edited.get() && !task.is_busy() && !changes.is_empty()).then(|| changes.join(". "))
    });
    let tenants_error = task.error("tenants");
    view! {
        <Form task on_submit=save>
            <TheirChange now=theirs />
            <Field label="Name" error=task.error("name")><Input value=name /></Field>
            <Owners people=data.peek(|page| people_choices(&page.people)) owners />
            <Field label="Acts for"><Select value=reach options=choices(REACHES) /></Field>
            {move || (*reach.read() == "listed").then(|| view! {
                <Field label="Tenants" hint="Their ids, with commas between." error=tenants_error>
                    <Input value=tenants look=Look::Code placeholder="acme, globex" />
                </Field>
            })}
            <Checkbox label="Every key must name a person" checked=require_person />
            <FormActions task ready=edited />
        </Form>
    }
}

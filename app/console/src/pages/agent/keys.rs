//! An agent's runtime keys.

use capstan_contract::{Key, KeyStatus, NewKey};
use leptos::prelude::*;
use serde_json::json;

use super::{AgentPage, of_id};
use crate::calls::agents::{AgentDetails, AgentKeys, create_key, list_keys, revoke_key};
use crate::clock::Clock;
use crate::credentials::{Lifetime, LifetimeField, Reveal, Step, Steps, UseAndExpiry, sample_request};
use crate::load::{Data, load};
use crate::pages::{filled, people_choices};
use crate::session::Session;
use crate::task::Task;
use crate::ui::*;

const COLUMNS: &[Column] = &[
    Column::Always("Key"),
    Column::Wide("Person"),
    Column::Wide("Tenant"),
    Column::Wide("Last used"),
    Column::Wide("Expires"),
    Column::Actions,
];

pub fn agent_keys() -> AnyView {
    of_id(|id| load(move || list_keys(id.get_value()), page))
}

fn page(data: Data<AgentKeys>) -> AnyView {
    let (agent, keys) = (data.part(|page| page.details.agent.clone()), data.part(|page| page.keys.clone()));
    let can_edit = data.part(|page| page.details.agent.can_edit);
    let steps = Steps::new(data.reload);
    let on_close = move || steps.close();
    let dialog = move |step| match step {
        Step::Create => {
            view! { <NewKeyForm details=data.peek(|page| page.details.clone()) steps /> }.into_any()
        }
        Step::Created(secret) => {
            let text = sample_request(&Session::get().public_url, &secret);
            view! {
                <Reveal title="Your new key" about="The agent sends it as a bearer token." secret on_close>
                    <CodeBlock label="A request with it" text />
                </Reveal>
            }
            .into_any()
        }
        Step::Revoke { id, name } => steps.confirm_revoking(name, move || revoke_key(id.clone())),
    };
    let add = move || {
        let add = move || steps.open(Step::Create);
        can_edit.get().then(|| view! { <Button glyph=Glyph::Plus on_click=add>"New key"</Button> })
    };
    let table = move || {
        match (keys.get(), can_edit.get()) {
        (keys, _) if keys.is_empty() => view! {
            <Empty glyph=Glyph::Key title="No keys yet" about="An agent needs a key before it can ask about its calls." />
        }
        .into_any(),
        (keys, can_edit) => view! {
            <Table label="Keys" columns=COLUMNS>{keys.into_iter().map(|key| row(key, can_edit, steps)).collect_view()}</Table>
        }
        .into_any(),
    }
    };
    view! {
        <AgentPage agent tab="Keys" reload=data.reload>
            <Card title="Runtime keys" about="A key tells Capstan which agent is asking, and for whom." actions=move || add>
                {table}
            </Card>
        </AgentPage>
        {move || steps.current().map(dialog)}
    }
    .into_any()
}

fn row(key: Key, can_edit: bool, steps: Steps) -> AnyView {
    let end = match key.status {
        KeyStatus::Revoked => view! { <Badge>"Revoked"</Badge> }.into_any(),
        KeyStatus::Expired => view! { <Badge tone=Tone::Warning>"Expired"</Badge> }.into_any(),
        KeyStatus::Active => {
            let revoke = Step::Revoke { id: key.id.to_string(), name: key.name.clone() };
            can_edit
                .then(|| view! { <Button on_click=move || steps.open(revoke.clone())>"Revoke"</Button> })
                .into_any()
        }
    };
    let Key { name, hint, person, tenant, last_used_at, expires_at, .. } = key;
    view! {
        <Row>
            <Cell><Inline><b>{name}</b><Code text=hint /></Inline></Cell>
            <Cell wide=true>{person.map_or("Nobody".into(), |person| person.to_string())}</Cell>
            <Cell wide=true>{tenant.map_or("Any".into(), |tenant| tenant.to_string())}</Cell>
            <UseAndExpiry last_used_at expires_at />
            <Cell actions=true>{end}</Cell>
        </Row>
    }
    .into_any()
}

#[component]
fn NewKeyForm(details: AgentDetails, steps: Steps) -> impl IntoView {
    let on_close = move || steps.close();
    let (session, clock, task) = (Session::get(), Clock::get(), Task::default());
    let AgentDetails { agent, people } = details;
    let me = session.me.email.to_string();
    let mut options = if session.is_admin() { people_choices(&people) } else { choices(&[(&me, &me)]) };
    if !agent.require_person {
        options.insert(0, (String::new(), "Nobody".into()));
    }
    let person = RwSignal::new(if agent.require_person { me } else { String::new() });
    let (name, tenant, lifetime) = (RwSignal::default(), RwSignal::default(), Lifetime::default());
    let create = move || {
        let key = NewKey {
            name: filled(name),
            person: filled(person),
            tenant: filled(tenant),
            expires_at: lifetime.ends(clock),
        };
        task.run(create_key(agent.id.to_string(), json!(key)), move |created| steps.created(created.key));
    };
    view! {
        <Dialog title="New key" on_close>
            <Form task on_submit=create>
                <Field label="Name" error=task.error("name")><Input value=name placeholder="Production" /></Field>
                <Field label="Person" hint="Its requests count toward this person’s rate." error=task.error("person")>
                    <Select value=person options />
                </Field>
                <Field label="Tenant" hint="Optional. The key then acts for this tenant alone." error=task.error("tenant")>
                    <Input value=tenant look=Look::Code />
                </Field>
                <LifetimeField lifetime />
                <FormActions task verb="Create key" on_cancel=on_close />
            </Form>
        </Dialog>
    }
}

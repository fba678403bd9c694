use capstan_contract::{NewToken, Token};
use leptos::prelude::*;
use serde_json::json;

use crate::calls::account::{create_token, revoke_token};
use crate::clock::Clock;
use crate::credentials::{Lifetime, LifetimeField, Reveal, Step, Steps, UseAndExpiry};
use crate::load::Data;
use crate::pages::filled;
use crate::task::Task;
use crate::ui::*;

const COLUMNS: &[Column] =
    &[Column::Always("Token"), Column::Wide("Last used"), Column::Wide("Expires"), Column::Actions];

#[component]
pub fn Tokens(data: Data<Vec<Token>>) -> impl IntoView {
    let steps = Steps::new(data.reload);
    let row = move |Token { id, name, hint, last_used_at, expires_at, .. }| {
        let revoke = Step::Revoke { id: id.to_string(), name: name.clone() };
        view! {
            <Row>
                <Cell><Inline><b>{name}</b><Code text=hint /></Inline></Cell>
                <UseAndExpiry last_used_at expires_at />
                <Cell actions=true><Button on_click=move || steps.open(revoke.clone())>"Revoke"</Button></Cell>
            </Row>
        }
    };
    let tokens = data.part(Vec::clone);
    let table = move || {
        match tokens.get() {
        tokens if tokens.is_empty() => {
            view! { <Empty glyph=Glyph::Key title="No tokens" about="Make one to use the API from a script." /> }.into_any()
        }
        tokens => {
let rows = tokens.into_iter().map(row).collect_view();
view! { <Table label="Tokens" columns=COLUMNS>{rows}</Table> }.into_any()
}
    }
    };
    let on_close = move || steps.close();
    let dialog = move |step| {
        match step {
        Step::Create => view! { <NewTokenForm steps /> }.into_any(),
        Step::Created(secret) => {
            view! { <Reveal title="Your new token" about="Send it to /api as a bearer token." secret on_close /> }.into_any()
        }
        Step::Revoke { id, name } => steps.confirm_revoking(name, move || revoke_token(id.clone())),
    }
    };
    view! {
        <Card title="API tokens" about="A token acts as you, with your role."
            actions=move || view! { <Button glyph=Glyph::Plus on_click=move || steps.open(Step::Create)>"New token"</Button> }>
            {table}
            <CardFooter><TextLink href="/api/docs/" attr:target="_blank">"API reference"</TextLink></CardFooter>
        </Card>
        {move || steps.current().map(dialog)}
    }
}

#[component]
fn NewTokenForm(steps: Steps) -> impl IntoView {
    let (clock, task, name, lifetime) =
        (Clock::get(), Task::default(), RwSignal::default(), Lifetime::default());
    let create = move || {
        let token = NewToken { name: filled(name), expires_at: lifetime.ends(clock) };
        task.run(create_token(json!(token)), move |created| steps.created(created.token));
    };
    let on_close = move || steps.close();
    view! {
        <Dialog title="New token" on_close>
            <Form task on_submit=create>
                <Field label="Name" error=task.error("name")><Input value=name placeholder="Deploy script" /></Field>
                <LifetimeField lifetime />
                <FormActions task verb="Create token" on_cancel=on_close />
            </Form>
        </Dialog>
    }
}

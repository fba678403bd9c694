//! Who can sign in, and as what.

use capstan_contract::{Holdings, OneTimeLink, Person, PersonStatus, WaysIn};
use leptos::prelude::*;
use serde_json::json;

use super::SettingsPage;
use super::deactivate::Deactivate;
use crate::calls::organization::{
    create_link, invite_person, list_people, reactivate_person, read_holdings, update_person,
};
use crate::clock::Clock;
use crate::credentials::Reveal;
use crate::load::{Data, load};
use crate::rows::rows;
use crate::session::Session;
use crate::task::Task;
use crate::ui::*;

const COLUMNS: &[Column] =
    &[Column::Always("Person"), Column::Always("Role"), Column::Wide("Added"), Column::Actions];
const ROLES: &[(&str, &str)] = &[
    ("member", "Member: runs the agents they own"),
    ("admin", "Admin: changes everything"),
    ("viewer", "Viewer: reads all but held calls"),
];

#[derive(Clone)]
enum Step {
    Invite,
    Manage(Person),
    Deactivate(String, Holdings),
    Share(String, OneTimeLink),
}

/// Goes to another dialog or to none, and fetches the list again.
type Go = Callback<Option<Step>>;

pub fn people() -> AnyView {
    load(list_people, page)
}

fn page(data: Data<Vec<Person>>) -> AnyView {
    let (is_admin, clock) = (Session::get().is_admin(), Clock::get());
    let (step, passwords_off) = (RwSignal::new(None), expect_context::<WaysIn>().passwords_off);
    let go = Callback::new(move |next| {
        step.set(next);
        data.reload.notify();
    });
    let on_close = move || step.set(None);
    let dialog = move |step| match step {
        Step::Invite => view! { <Invite go /> }.into_any(),
        Step::Manage(person) => view! { <Manage person go /> }.into_any(),
        Step::Deactivate(email, holdings) => {
            view! { <Deactivate email holdings on_close=move || go.run(None) /> }.into_any()
        }
        Step::Share(email, link) if passwords_off => view! {
            <Dialog title="Sign-in page" on_close>
                <Hint>{format!("Send {email} here, to use single sign-on.")}</Hint>
                <CodeBlock label="Sign-in page" text=link.url />
            </Dialog>
        }
        .into_any(),
        Step::Share(email, link) => {
            let until = untrack(|| clock.moment(link.expires_at));
            let about =
                format!("Send it to {email}. It works once, until {until}, and lets them choose a password.");
            view! { <Reveal title="Sign-in link" about secret=link.url on_close /> }.into_any()
        }
    };
    let row = move |person: Memo<Person>| {
        let Person { email, created_at, .. } = person.get_untracked();
        let label = format!("Manage {email}");
        let status = move || match person.read().status {
            PersonStatus::Active => ().into_any(),
            PersonStatus::Invited => view! { <Badge tone=Tone::Warning>"Invited"</Badge> }.into_any(),
            PersonStatus::Deactivated => view! { <Badge>"Deactivated"</Badge> }.into_any(),
        };
        let manage = move || step.set(Some(Step::Manage(person.get())));
        view! {
            <Row>
                <Cell>
                    <Titled detail=Signal::derive(move || person.read().name.clone())>
                        <Inline><b>{email.to_string()}</b>{status}</Inline>
                    </Titled>
                </Cell>
                <Cell><span class="capitalize">{move || person.read().role.as_str()}</span></Cell>
                <Cell wide=true><Moment at=created_at /></Cell>
                <Cell actions=true>{is_admin.then(|| view! { <IconButton glyph=Glyph::Pencil label on_click=manage /> })}</Cell>
            </Row>
        }
        .into_any()
    };
    let invite = move || {
        is_admin.then(|| view! { <Button glyph=Glyph::Plus on_click=move || step.set(Some(Step::Invite))>"Invite"</Button> })
    };
    view! {
        <SettingsPage tab="People">
            <Card title="People" about="Everyone who can sign in." actions=invite>
                <Table label="People" columns=COLUMNS>
                    {rows(data.part(Vec::clone), |person| person.email.to_string(), row)}
                </Table>
            </Card>
        </SettingsPage>
        {move || step.get().map(dialog)}
    }
    .into_any()
}

#[component]
fn Invite(go: Go) -> impl IntoView {
    let (task, email, role) = (Task::default(), RwSignal::default(), RwSignal::new("member".to_owned()));
    let invite = move || {
        task.run(invite_person(json!({ "email": email.get(), "role": role.get() })), move |invitation| {
            go.run(Some(Step::Share(invitation.person.email.to_string(), invitation.link)));
        });
    };
    let on_close = move || go.run(None);
    view! {
        <Dialog title="Invite someone" on_close>
            <Form task on_submit=invite>
                <Field label="Email" hint="You get a link to send them." error=task.error("email")>
                    <Input value=email kind="email" />
                </Field>
                <Field label="Role"><Select value=role options=choices(ROLES) /></Field>
                <FormActions task verb="Create link" on_cancel=on_close />
            </Form>
        </Dialog>
    }
}

#[component]
fn Manage(person: Person, go: Go) -> impl IntoView {
    let (task, email) = (Task::default(), StoredValue::new(person.email.to_string()));
    let (name, role) = (RwSignal::new(person.name), RwSignal::new(person.role.as_str().to_owned()));
    let save = move || {
        let body = json!({ "name": name.get(), "role": role.get() });
        task.run(update_person(email.get_value(), body), move |_| go.run(None));
    };
    let share = move |link| go.run(Some(Step::Share(email.get_value(), link)));
    let confirm = move |holdings| go.run(Some(Step::Deactivate(email.get_value(), holdings)));
    let access = match person.status {
        PersonStatus::Deactivated => {
            let reactivate = move || task.run(reactivate_person(email.get_value()), move |invitation| share(invitation.link));
            view! { <Button on_click=reactivate>"Reactivate"</Button> }.into_any()
        }
        _ => view! {
            <Button on_click=move || task.run(create_link(email.get_value()), share)>"New sign-in link"</Button>
            <Button on_click=move || task.run(read_holdings(email.get_value()), confirm)>"Deactivate"</Button>
        }
        .into_any(),
    };
    let on_close = move || go.run(None);
    view! {
        <Dialog title=email.get_value() on_close>
            <Form task on_submit=save>
                <Field label="Name" error=task.error("name")><Input value=name /></Field>
                <Field label="Role" error=task.error("role")><Select value=role options=choices(ROLES) /></Field>
                <Inline>{access}<FormActions task on_cancel=on_close /></Inline>
            </Form>
        </Dialog>
    }
}

//! The addresses, and the page at each.

use capstan_contract::Problem;
use leptos::prelude::*;
use leptos_router::components::{FlatRoutes, Route, Router};
use leptos_router::path;

use crate::alerts::Alerts;
use crate::clock::Clock;
use crate::live::Live;
use crate::pages::{self, ProblemPage};
use crate::session::Arrival;
use crate::shell::Shell;
use crate::ui::{TitleCount, ToastRegion, Toasts};
use crate::unsaved;

#[component]
pub fn App() -> impl IntoView {
    leptos_meta::provide_meta_context();
    let arrival = SharedValue::new(|| use_context::<Arrival>().unwrap_or_default()).into_inner();
    Clock::provide(arrival.now);
    Toasts::provide();
    provide_context(arrival.ways_in);
    let pages = match arrival.session {
        Some(session) => {
            Live::provide(session.waiting);
            Alerts::provide();
            provide_context(TitleCount(Live::get().waiting));
            provide_context(session);
            unsaved::provide();
            signed_in().into_any()
        }
        None => {
            view! { <Router><main class="p-4">{pages::doorway(arrival.refusal)}</main></Router> }.into_any()
        }
    };
    view! { {pages} <ToastRegion /> }
}

fn signed_in() -> impl IntoView {
    let (routing, set_routing) = signal(false);
    view! {
        <Router set_is_routing=set_routing>
            <Shell routing>
                <FlatRoutes fallback=|| view! { <ProblemPage problem=Problem::not_found("page") /> }>
                    <Route path=path!("/overview") view=pages::overview />
                    <Route path=path!("/usage") view=pages::usage />
                    <Route path=path!("/activity") view=pages::activity />
                    <Route path=path!("/agents") view=pages::agents />
                    <Route path=path!("/agents/:id") view=pages::agent_limits />
                    <Route path=path!("/agents/:id/usage") view=pages::usage />
                    <Route path=path!("/agents/:id/activity") view=pages::activity />
                    <Route path=path!("/agents/:id/connect") view=pages::agent_connect />
                    <Route path=path!("/agents/:id/keys") view=pages::agent_keys />
                    <Route path=path!("/agents/:id/settings") view=pages::agent_settings />
                    <Route path=path!("/approvals/:id?") view=pages::approvals />
                    <Route path=path!("/limits") view=pages::org_limits />
                    <Route path=path!("/tenants") view=pages::tenants />
                    <Route path=path!("/tenants/:id") view=pages::tenant />
                    <Route path=path!("/audit") view=pages::audit />
                    <Route path=path!("/settings") view=pages::account />
                    <Route path=path!("/settings/people") view=pages::people />
                    <Route path=path!("/settings/prices") view=pages::prices />
                    <Route path=path!("/settings/upstreams") view=pages::upstreams />
                    <Route path=path!("/settings/sso") view=pages::sso />
                    <Route path=path!("/settings/notifications") view=pages::notifications />
                    <Route path=path!("/settings/organization") view=pages::organization />
                </FlatRoutes>
            </Shell>
        </Router>
    }
}

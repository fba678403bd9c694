use capstan_contract::Problem;
use leptos::prelude::*;

use super::HOME;
use crate::ui::*;

/// Stands in for a page that could not be loaded.
#[component]
pub fn ProblemPage(problem: Problem) -> impl IntoView {
    #[cfg(feature = "ssr")]
    crate::server::set_status(&problem);
    let (title, glyph) = match problem.status {
        401 | 403 => ("No access", Glyph::Lock),
        404 => ("Not found", Glyph::Search),
        _ => ("This page did not load", Glyph::Alert),
    };
    let way_on = match problem.status {
        500.. => view! { <Button on_click=|| _ = location().reload()>"Try again"</Button> }.into_any(),
        _ => view! { <ButtonLink href=HOME>"Go to Overview"</ButtonLink> }.into_any(),
    };
    view! {
        <Page title>
            <Card><Empty glyph title=problem.detail about="">{way_on}</Empty></Card>
        </Page>
    }
}

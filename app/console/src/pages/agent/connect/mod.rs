//! Ready-to-copy set-up for each way that an agent can reach Capstan.

mod snippets;

use capstan_contract::{UpstreamKind, UpstreamName};
use leptos::prelude::*;

use super::{AgentPage, of_id};
use crate::calls::agents::{AgentRoutes, read_routes};
use crate::credentials::sample_request;
use crate::load::{Data, load};
use crate::session::Session;
use crate::ui::*;

pub fn agent_connect() -> AnyView {
    of_id(|id| load(move || read_routes(id.get_value()), page))
}

fn page(data: Data<AgentRoutes>) -> AnyView {
    let (agent, upstreams) = (data.part(|page| page.agent.clone()), data.part(|page| page.upstreams.clone()));
    let (keys, url) =
        (data.peek(|page| format!("/agents/{}/keys", page.agent.id)), Session::get().public_url);
    let gateways = move || match upstreams.get() {
        none if none.is_empty() => no_upstreams(),
        all => all.iter().map(through).collect_view().into_any(),
    };
    let by_the_caller = [
        (
            "Ask before each call",
            "From your own code, in any language. Run the call only on a 2xx.",
            sample_request(&url, "$CAPSTAN_KEY"),
        ),
        (
            "Claude Code hook",
            "Add it to .claude/settings.json. It also sees local tools, such as Bash.",
            snippets::hook(&url),
        ),
        (
            "OpenTelemetry traces",
            "Usage in spans counts toward budgets and quota gates. It stops nothing by itself.",
            snippets::exporter(&url),
        ),
    ];
    let by_the_caller = by_the_caller.map(|(name, about, text)| route(name.into(), about, text));
    view! {
        <AgentPage agent tab="Connect" reload=data.reload>
            <p>
                "Put one of this agent’s " <TextLink href=keys>"keys"</TextLink> " in " <Code text="CAPSTAN_KEY" />
                ", then use any of these. If one call passes several of them, send each the same "
                <Code text="X-Session-Id" /> " header. Otherwise it counts, and needs approval, at each."
            </p>
            <Card title="Enforced by Capstan" about="Capstan holds the credential, so an agent without its own cannot go around.">
                {gateways}
            </Card>
            <Card title="Relies on the caller" about="The agent keeps its credentials, and is trusted to ask or to report.">
                {by_the_caller.collect_view()}
            </Card>
        </AgentPage>
    }
    .into_any()
}

fn through(upstream: &UpstreamName) -> AnyView {
    let about = match upstream.kind {
        UpstreamKind::OpenAi => "For an OpenAI client. The address is its base_url.",
        UpstreamKind::Anthropic => "For an Anthropic client. The address is its base_url.",
        UpstreamKind::Mcp => "For an MCP client, over Streamable HTTP. This is the form of .mcp.json.",
    };
    route(upstream.name.clone(), about, snippets::upstream(&Session::get().public_url, upstream))
}

fn route(name: String, about: &'static str, text: String) -> AnyView {
    let label = name.clone();
    view! {
        <div class="grid grid-cols-1 items-start gap-x-8 gap-y-2 p-4 sm:px-5 xl:grid-cols-[17rem_minmax(0,1fr)]">
            <Titled detail=about><h3 class="font-medium">{name}</h3></Titled>
            <CodeBlock label text />
        </div>
    }
    .into_any()
}

fn no_upstreams() -> AnyView {
    let is_admin = Session::get().is_admin();
    let about = match is_admin {
        true => "Add a model provider or an MCP server, and its set-up appears here.",
        false => "Once an admin adds a model provider or an MCP server, its set-up appears here.",
    };
    view! {
        <Empty glyph=Glyph::Lock title="No upstreams yet" about>
            {is_admin.then(|| view! { <ButtonLink href="/settings/upstreams">"Add an upstream"</ButtonLink> })}
        </Empty>
    }
    .into_any()
}

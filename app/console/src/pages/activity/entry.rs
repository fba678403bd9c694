use capstan_contract::{Call, LimitMet};
use capstan_rules::words::grouped;
use capstan_rules::{Code as Refusal, LimitKind, Verdict};
use leptos::prelude::*;

use crate::address::Filters;
use crate::clock::Clock;
use crate::limits::Place;
use crate::session::Session;
use crate::ui::*;

/// One line of the log, which opens to show all that was recorded.
#[component]
pub fn Entry(
    call: Memo<Call>,
    open: RwSignal<Option<String>>,
    filters: Filters,
    is_agents: bool,
) -> impl IntoView {
    let (clock, first) = (Clock::get(), call.get_untracked());
    let id = move || Some(call.read().id.to_string());
    let is_open = Memo::new(move |_| open.get() == id());
    let (tone, outcome) = match first.decision {
        Verdict::Allow => (Tone::Good, "Ran"),
        Verdict::Block => (Tone::Danger, "Stopped"),
        Verdict::Ask => (Tone::Warning, "Held"),
    };
    let why = reason(&first);
    let whose: Vec<_> = (!is_agents).then_some(first.agent_name).into_iter().chain(first.tenant).collect();
    let repeats = move || {
        Some(call.read().repeats)
            .filter(|times| *times > 1)
            .map(|times| format!("×{}", grouped(times.into())))
    };
    view! {
        <li>
            <div class="relative flex flex-wrap items-center gap-x-3 px-4 py-2 text-small hover:bg-ink/2 sm:px-5">
                <span class="flex w-18 shrink-0"><Badge tone>{outcome}</Badge></span>
                <button type="button" class="min-h-6 min-w-0 basis-[calc(100%-6rem)] truncate text-left font-mono font-medium after:absolute after:inset-0 xl:basis-56"
                    aria-expanded=move || is_open.get().to_string() disabled=move || !clock.is_running()
                    on:click=move |_| open.set(id().filter(|_| !is_open.get()))>
                    {first.tool.or(first.model)}
                </button>
                <span class="truncate text-muted max-xl:flex-[1_1_6rem] xl:w-52">{whose.join(" · ")}</span>
                <span class="flex min-w-0 items-center gap-2 text-muted max-xl:order-1 max-xl:basis-full xl:flex-1">{why}<span class="tabular-nums">{repeats}</span></span>
                <time class="text-xs whitespace-nowrap text-muted tabular-nums" datetime=first.at.to_rfc3339()>{move || clock.instant(first.at)}</time>
            </div>
            {move || is_open.get().then(|| details(call.get_untracked(), filters))}
        </li>
    }
}

fn reason(call: &Call) -> AnyView {
    let Some(met) = call.limit.as_ref().or(call.observed.first()) else {
        return call
            .code
            .map(in_words)
            .or(call.replayed.then_some("A repeat of an earlier answer"))
            .into_any();
    };
    let place = place_of(met);
    let words = match call.observed.len() {
        0 => format!("{}, at {}", place.title(), count_of(met)),
        1 => would_have(met),
        all => format!("{}, and {} more", would_have(met), all - 1),
    };
    if met.kind == LimitKind::TenantQuota && !Session::get().reads_all() {
        return words.into_any();
    }
    let href = place.address(Some(&call.agent), call.tenant.as_deref());
    view! { <span class="relative min-w-0 wrap-anywhere text-ink *:inline-block *:py-0.5"><TextLink href>{words}</TextLink></span> }.into_any()
}

fn place_of(met: &LimitMet) -> Place<'_> {
    Place { kind: met.kind, source: Some(met.source), id: &met.id }
}

fn count_of(met: &LimitMet) -> String {
    format!("{} of {}", met.unit.show(met.used.value()), met.unit.show(met.limit.value()))
}

fn would_have(met: &LimitMet) -> String {
    let verb = if met.code.verdict() == Verdict::Ask { "held" } else { "stopped" };
    let why = match met.code {
        Refusal::SessionRequired | Refusal::ModelPriceUnknown => {
            format!(": {}", in_words(met.code).to_lowercase())
        }
        _ => format!(", at {}", count_of(met)),
    };
    format!("{} would have {verb} it{why}", place_of(met).title())
}

fn in_words(code: Refusal) -> &'static str {
    match code {
        Refusal::CallCapExceeded | Refusal::CallCapAsk => "A cap was reached",
        Refusal::Held => "The agent asked for approval",
        Refusal::ApprovalDenied => "A person denied it",
        Refusal::ApprovalExpired => "Its approval expired",
        Refusal::ApprovalUsed => "Its approval was already used",
        Refusal::TooManyPending => "Too many calls were waiting",
        Refusal::TooLargeToHold => "Too large to hold for a person",
        Refusal::TooManyTools => "Too many tools in one conversation",
        Refusal::SessionRequired => "It named no conversation",
        Refusal::PersonRequired => "Its key names no person",
        Refusal::AgentPaused => "The agent was paused",
        Refusal::TenantMismatch => "The agent may not act for that tenant",
        Refusal::CallMismatch => "Its id belongs to another call",
        Refusal::AgentRateLimit | Refusal::KeyRateLimit | Refusal::UserRateLimit => "A rate was reached",
        Refusal::CreationRateLimit => "Its key brought in new conversations or tenants too fast",
        Refusal::BudgetExceeded => "A budget was used up",
        Refusal::ModelPriceUnknown => "The model has no price",
        Refusal::TenantRateLimit | Refusal::TenantQuotaExceeded => "The tenant’s quota was reached",
    }
}

fn details(call: Call, filters: Filters) -> AnyView {
    let (called, same) = if call.tool.is_some() { ("Tool", "Same tool") } else { ("Model", "Same model") };
    let name = call.tool.or(call.model);
    let facts = [
        (called, name.clone()),
        ("Agent", Some(call.agent_name)),
        ("Key", Some(call.key_name)),
        ("Person", call.person.clone()),
        ("Tenant", call.tenant.clone()),
        ("Conversation", call.session_id.clone()),
        ("Stage", Some(call.stage.as_str().to_owned())),
        ("Code", call.code.map(|code| code.as_str().to_owned())),
        (
            "Refused alike within a minute",
            (call.repeats > 1).then(|| format!("{} times", grouped(call.repeats.into()))),
        ),
        ("Observed", call.observed.iter().map(would_have).reduce(|all, next| format!("{all}. {next}"))),
        ("Id", Some(call.id.to_string())),
    ];
    let facts = facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let alike = [
        ("name", same, name),
        ("session_id", "Same conversation", call.session_id),
        ("tenant", "Same tenant", call.tenant),
        ("person", "Same person", call.person),
        ("key", "Same key", Some(call.key.to_string())),
    ];
    let alike = alike
        .into_iter()
        .filter_map(|(filter, words, value)| Some((filters.with(&[(filter, &value?)]), words)));
    let approval = call.approval_id.filter(|_| Session::get().sees_approvals());
    let links = approval.map(|id| (format!("/approvals/{id}"), "Open its approval")).into_iter().chain(alike);
    let links = links.map(|(href, words)| view! { <ButtonLink href>{words}</ButtonLink> }).collect_view();
    view! { <div class="flex flex-col gap-4 border-t bg-canvas px-4 py-3 sm:px-5"><Facts facts /><Inline>{links}</Inline></div> }.into_any()
}

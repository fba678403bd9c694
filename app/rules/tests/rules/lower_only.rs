use capstan_rules::lower_only::{Objection, review};
use capstan_rules::{AgentLimits, OrgLimits, Verdict};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::documents::mistakes;
use crate::world::*;

const ABOVE: &str = "call_caps[0].limit ABOVE_ORG_LIMIT";
const ASKS: &str = "call_caps[0].action ASK_WHERE_ORG_BLOCKS";

fn org(caps: &[Value]) -> OrgLimits {
    OrgLimits::default().merged(&json!({ "call_caps": caps })).unwrap()
}

fn refund(limit: i64, action: &str) -> Value {
    cap("stripe/refund", limit, "hour", action)
}

#[test]
fn an_agent_can_only_lower_a_cap() {
    let (stops, asks, wide) =
        ([refund(20, "block")], [refund(20, "ask")], [cap("stripe/*", 100, "hour", "block")]);
    let both = [refund(5, "ask"), refund(20, "block")];
    for (above, own, expected) in [
        (&stops[..], cap("Stripe/Refund", 20, "hour", "block"), vec![]),
        (&stops, cap("mcp__stripe__refund", 21, "hour", "block"), vec![ABOVE]),
        (&stops, refund(10, "ask"), vec![ASKS]),
        (&stops, cap("stripe/*", 500, "hour", "ask"), vec![]),
        (&asks, refund(10, "ask"), vec![]),
        (&asks, refund(10, "block"), vec![]),
        (&asks, refund(21, "ask"), vec![ABOVE]),
        (&asks, refund(21, "block"), vec![ABOVE]),
        (&wide, refund(101, "block"), vec![ABOVE]),
        (&wide, refund(5, "ask"), vec![]),
        (&both, refund(3, "ask"), vec![]),
        (&both, refund(10, "block"), vec![]),
        (&both, refund(10, "ask"), vec![ABOVE]),
    ] {
        let saved = AgentLimits::default().merged(&json!({ "call_caps": [own] }), &org(above));
        assert_eq!(mistakes(saved), expected, "{own} under {above:?}");
    }
}

#[test]
fn an_agent_can_only_lower_its_rate() {
    let org = OrgLimits { rate_limit_rpm: Some(600), ..OrgLimits::default() };
    let save = |rpm| mistakes(AgentLimits::default().merged(&json!({ "rate_limit_rpm": rpm }), &org));
    assert_eq!((save(600), save(601)), (vec![], vec!["rate_limit_rpm ABOVE_ORG_LIMIT".to_owned()]));
}

#[test]
fn a_cap_that_can_never_be_reached_is_saved_with_a_warning() {
    let org = org(&[cap("stripe/refund", 100, "day", "block")]);
    let saved = AgentLimits::default().merged(&json!({ "call_caps": [refund(500, "block")] }), &org).unwrap();
    assert_eq!(
        review(&org, &saved).iter().map(|finding| finding.objection).collect::<Vec<_>>(),
        [Objection::Unreachable]
    );
}

#[test]
fn a_superseded_limit_stays_and_blocks_no_save_while_untouched() {
    let mut world = World::new(json!({}));
    world.save_agent(json!({ "call_caps": [refund(10, "block")], "rate_limit_rpm": 100 }));
    world.save_org(json!({ "call_caps": [refund(5, "block")], "rate_limit_rpm": 50 }));
    assert_eq!(
        world.meters().iter().map(|meter| meter.superseded).collect::<Vec<_>>(),
        [false, true, false, true]
    );

    world.save_agent(
        json!({ "call_caps": [refund(10, "block"), cap("a", 1, "day", "ask")], "rate_limit_rpm": 100 }),
    );
    let org = world.policy.org.clone();
    assert_eq!(
        mistakes(world.agent().limits.merged(&json!({ "call_caps": [refund(9, "block")] }), &org)),
        [ABOVE]
    );
}

fn any_caps() -> impl Strategy<Value = Vec<Value>> {
    let pick = |choices: &'static [&'static str]| prop::sample::select(choices);
    let one = (
        pick(&["s/a", "s/*", "a", "*", "t/b"]),
        0..4i64,
        pick(&["hour", "day", "conversation"]),
        pick(&["block", "ask"]),
        pick(&["enforce", "enforce", "observe"]),
    );
    prop::collection::vec(one, 0..4).prop_map(|caps| {
        let numbered = caps.into_iter().enumerate();
        numbered
            .map(|(n, (target, limit, window, action, mode))| {
                with(with(cap(target, limit, window, action), "mode", mode), "id", n.to_string())
            })
            .collect()
    })
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn no_agent_document_lets_through_what_the_organization_alone_would_not(
        org_caps in any_caps(),
        own_caps in any_caps(),
        own_rpm in prop::option::of(0..30i64),
        exceptions in prop::collection::vec((0..4usize, 0..6i64, prop::option::of(0..3000i64)), 0..3),
        steps in prop::collection::vec(("s/a|s/b|t/b|a|s_a", prop::option::of("x|y"), "run|proposed", 0..900i64, any::<bool>()), 1..30),
    ) {
        // Only admins answer the organization's caps, and the owner approves all that they can.
        let for_admins = |cap: Value| if cap["action"] == "ask" { with(cap, "approvers", "admins") } else { cap };
        let mut world = World::new(json!({ "call_caps": org_caps.into_iter().map(for_admins).collect::<Vec<_>>(), "rate_limit_rpm": 3 }));
        world.install(serde_json::from_value(json!({ "call_caps": own_caps, "rate_limit_rpm": own_rpm })).unwrap());
        for (place, value, seconds) in exceptions {
            world.except(place, value, seconds);
        }
        for (tool, session, stage, gap, hurries) in steps {
            world.wait(if hurries { 0 } else { gap });
            let call = json!({ "tool": tool, "session_id": session, "stage": stage });
            let mut alone = world.clone();
            alone.install(AgentLimits::default());
            // An exception is exactly the organization setting that value, for as long as it lasts.
            alone.policy.org = world.policy.agents[&world.caller.agent].ceilings(&world.policy.org, world.now).into_owned();
            alone.agent().exceptions.clear();
            let (reply, org_alone) = (world.ask(call.clone()), alone.ask(call));
            prop_assert!(!reply.is_allowed() || org_alone.is_allowed(), "{:?}", org_alone);
            if reply.decision == Verdict::Ask {
                let _ = world.approve(owner(), reply.approval.unwrap().id);
            }
        }
    }

    #[test]
    fn observing_caps_change_no_answer_however_the_documents_change(
        steps in prop::collection::vec(
            ("s/a|s/b|a|s_a", prop::option::of("x|y"), "run|proposed|hook", prop::option::weighted(0.2, (any::<bool>(), any_caps()))),
            1..40,
        ),
    ) {
        let (mut world, mut without) = (World::new(json!({})), World::new(json!({})));
        for (tool, session, stage, save) in steps {
            if let Some((is_orgs, caps)) = save {
                let enforcing = caps.iter().filter(|cap| cap["mode"] == "enforce").cloned().collect();
                for (world, caps) in [(&mut world, caps), (&mut without, enforcing)] {
                    let body = json!({ "call_caps": caps });
                    if is_orgs { world.save_org(body) } else { world.install(serde_json::from_value(body).unwrap()) }
                }
            }
            let call = json!({ "tool": tool, "session_id": session, "stage": stage });
            let (reply, expected) = (world.ask(call.clone()), without.ask(call));
            prop_assert_eq!((reply.code, reply.limit), (expected.code, expected.limit));
        }
    }

    #[test]
    fn typing_and_saving_agree_and_the_offered_ceiling_is_accepted(org_caps in any_caps(), own_caps in any_caps()) {
        let (org, body) = (org(&org_caps), json!({ "call_caps": own_caps }));
        let mut draft: AgentLimits = serde_json::from_value(body.clone()).unwrap();
        let findings = review(&org, &draft);
        prop_assert_eq!(AgentLimits::default().merged(&body, &org).is_err(), findings.iter().any(|finding| finding.refuses()));
        for cap in &mut draft.call_caps {
            cap.limit = findings.iter().filter(|finding| finding.limit_id == cap.id).find_map(|finding| finding.ceiling).unwrap_or(cap.limit);
        }
        prop_assert!(review(&org, &draft).iter().all(|finding| finding.objection != Objection::AboveOrgLimit));
    }
}

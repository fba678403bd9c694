use capstan_rules::{Code, Decision, Dimension, Quota, QuotaCheck, Quotas, decide, input, tenant};
use proptest::prelude::*;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::documents::mistakes;
use crate::world::*;

const DAY: i64 = 24 * 3600;

/// At the start of a 30-day window.
fn with_defaults(default: Value) -> World {
    let mut world = World::new(json!({})).priced();
    world.now = capstan_rules::Time::from_timestamp(696 * 30 * DAY, 0).unwrap();
    world.save_quotas(json!({ "default": default }));
    world
}

impl World {
    fn override_quota(&mut self, tenant: &str, quota: Value) {
        let quota = input::read_value(|at| <Quota as input::Input>::read(&quota, at)).unwrap();
        self.policy.tenants.insert(tenant.parse().unwrap(), quota);
    }

    pub fn check(&mut self, kind: &str, amount: i64) -> Decision {
        let check = QuotaCheck::read(&json!({ "kind": kind, "amount": amount })).unwrap();
        let agent = &self.policy.agents[&self.caller.agent];
        self.memory.run(self.now, |ledger| {
            decide::check_quota(&self.policy, agent, &self.caller, &check, Uuid::nil(), ledger)
        })
    }

    fn tenant(&mut self, id: &str, field: &str) -> Value {
        let meters =
            self.memory.run(self.now, |ledger| tenant::meters(&self.policy, &id.parse().unwrap(), ledger));
        meters.iter().map(|meter| json!(meter)[field].clone()).collect()
    }

    fn reset_tenant(&mut self, only: Option<Dimension>) {
        self.policy.version += 1;
        let (policy, id) = (&self.policy, "default".parse().unwrap());
        self.memory.run(self.now, |ledger| decide::reset::tenant(policy, &id, only, policy.version, ledger));
    }
}

#[test]
fn an_override_replaces_the_default_field_by_field() {
    let mut world = World::new(json!({}));
    world.save_quotas(json!({
        "enabled": true, "fail_open": true, "qps_window_seconds": 1.0, "monthly_window_seconds": 2592000, "dollars_per_1k_tokens": 0.5,
        "default": { "qps": 50, "tokens_per_month": 5000000, "dollars_per_month": 250.0, "storage_bytes": 10737418240u64 },
    }));
    world.override_quota("vip", json!({ "qps": 500 }));
    world.override_quota("odd", json!({ "qps": "unlimited", "queries_per_month": 2 }));
    assert_eq!(world.tenant("vip", "limit"), json!([500, 5000000, "250", null, 10737418240u64]));
    assert_eq!(world.tenant("odd", "overridden"), json!([true, false, false, true, false]));
    assert_eq!(
        ["unlisted", "vip", "odd"].map(|id| world.allowed(json!({ "tool": "a", "tenant_id": id }), 600)),
        [50, 500, 600]
    );
    assert_eq!(world.code(json!({ "tool": "a", "tenant_id": "vip" })), "TENANT_RATE_LIMIT");
    assert_eq!(Quotas::default().merged(&json!(world.policy.quotas)), Ok(world.policy.quotas));
}

#[test]
fn a_model_request_is_one_query_and_reserves_and_settles_tokens_and_cost() {
    let mut world = with_defaults(json!({ "queries_per_month": 2 }));
    let id = world.reserve(3000).id;
    world.call("a_tool");
    assert_eq!(world.tenant("default", "used"), json!([2, 3000, "3", 1, 0]));
    world.settle(id, 500);
    world.spend(250);
    assert_eq!(world.tenant("default", "used"), json!([2, 750, "0.75", 2, 0]));
    assert_eq!(world.reserve(1).code, Some(Code::TenantQuotaExceeded));
}

#[test]
fn last_months_usage_fades_and_a_late_report_corrects_it() {
    let mut world = with_defaults(json!({}));
    let id = world.reserve(3000).id;
    world.wait(40 * DAY);
    assert_eq!(world.tenant("default", "used")[1], 2000);
    world.wait(-6 * DAY);
    world.settle(id, 600);
    world.wait(6 * DAY);
    assert_eq!(world.tenant("default", "used")[1], 400);
}

#[test]
fn a_kind_maps_by_its_prefix_and_an_unknown_one_is_allowed() {
    let mut world = with_defaults(
        json!({ "qps": 1, "tokens_per_month": 10, "dollars_per_month": "0.00001", "queries_per_month": 10 }),
    );
    for kind in ["tokens_embedding", "cost", "queries.search"] {
        assert_eq!(
            [10, 0, 1].map(|amount| world.check(kind, amount).is_allowed()),
            [true, true, false],
            "{kind}"
        );
    }
    assert_eq!([1, 1].map(|amount| world.check("qps", amount).code), [None, Some(Code::TenantRateLimit)]);
    assert!(world.check("gpu_seconds", 9999).is_allowed());
}

#[test]
fn storage_is_a_gauge_that_never_goes_below_zero() {
    let mut world = with_defaults(json!({ "storage_bytes": 4096 }));
    assert_eq!([4000, 97, 96].map(|bytes| world.check("storage", bytes).is_allowed()), [true, false, true]);
    world.wait(4000 * DAY);
    assert_eq!(
        world.check("storage", 1).message,
        "This tenant may store 4 KiB, and has used that up. Waiting will not help."
    );
    world.save_quotas(json!({ "default": { "storage_bytes": 0 } }));
    assert!(world.check("storage", -9999).is_allowed());
    assert_eq!(world.tenant("default", "used")[4], 0);
    assert_eq!(mistakes(QuotaCheck::read(&json!({ "kind": "tokens", "amount": -1 }))), ["amount INVALID"]);
}

#[test]
fn quotas_start_enabled_with_nothing_capped_and_refuse_nothing_once_disabled() {
    let mut world = World::new(json!({}));
    assert!(world.policy.quotas.enabled && world.check("tokens", 1 << 50).is_allowed());
    world.save_quotas(json!({ "default": { "qps": 0, "dollars_per_month": 0 } }));
    assert_eq!(
        [world.call("a"), world.code(json!({ "model": "new" }))],
        ["TENANT_RATE_LIMIT", "MODEL_PRICE_UNKNOWN"]
    );
    world.save_quotas(json!({ "enabled": false }));
    assert_eq!([world.call("a"), world.code(json!({ "model": "new" }))], ["allow"; 2]);
}

#[test]
fn an_internal_agent_is_outside_quotas_and_a_paused_one_gets_no_allow() {
    let mut world = with_defaults(json!({ "qps": 0 }));
    world.agent().tenants = Some(Vec::new());
    assert!(world.call("a") == "allow" && world.check("qps", 1).is_allowed());
    world.agent().paused = true;
    assert_eq!(world.check("other", 1).code, Some(Code::AgentPaused));
}

#[test]
fn a_reset_empties_one_dimension_or_all() {
    let mut world = with_defaults(json!({}));
    world.reserve(1000);
    world.check("storage", 7);
    world.reset_tenant(Some(Dimension::Cost));
    world.reprice("some-model");
    assert_eq!(world.tenant("default", "used"), json!([1, 1000, "0", 1, 7]));
    world.reset_tenant(None);
    assert_eq!(world.tenant("default", "used"), json!([0, 0, "0", 0, 0]));
}

#[test]
fn repricing_keeps_cost_that_was_taken_directly() {
    let mut world = with_defaults(json!({}));
    world.spend(1000);
    world.check("cost", 250_000);
    world.save_prices(json!({ "some-model": { "input": 2000, "output": 0 } }));
    world.reprice("some-model");
    assert_eq!(world.tenant("default", "used")[2], "2.25");
}

#[test]
fn absurd_reservations_cannot_wash_out_real_usage() {
    let mut world = with_defaults(json!({}));
    world.spend(10_000);
    let ids: Vec<_> = (0..10).map(|_| world.reserve((1 << 53) - 1).id).collect();
    assert!(ids.into_iter().all(|id| world.settle(id, 0).settled));
    world.save_quotas(json!({ "default": { "dollars_per_month": 10 } }));
    assert!(!world.reserve(1).is_allowed());
}

#[test]
fn a_short_window_loses_no_usage_when_it_is_counted_again() {
    let mut world = with_defaults(json!({}));
    world.save_quotas(json!({ "monthly_window_seconds": 60 }));
    world.wait(130);
    world.spend(1000);
    world.reprice("some-model");
    assert_eq!(world.tenant("default", "used")[2], "1");
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn retry_after_is_neither_early_nor_late(
        limit in 1..2000i64,
        window in prop::sample::select(&["0.5", "7", "3600", "2592000"][..]),
        steps in prop::collection::vec((0..400i64, 0..900i64), 1..30),
    ) {
        let mut world = with_defaults(json!({ "tokens_per_month": limit }));
        world.save_quotas(json!({ "monthly_window_seconds": window.parse::<Value>().unwrap() }));
        for (permille, amount) in steps {
            world.now += world.policy.quotas.monthly_window_seconds.0 / 1000 * permille as i32;
            let reply = world.check("tokens", amount);
            prop_assert_eq!(reply.retry_after_seconds.is_none(), reply.is_allowed() || amount > limit);
            if let Some(seconds) = reply.retry_after_seconds {
                let mut later = world.clone();
                later.wait(seconds - 1);
                prop_assert!(!later.check("tokens", amount).is_allowed());
                later.wait(1);
                prop_assert!(later.check("tokens", amount).is_allowed());
            }
        }
    }
}

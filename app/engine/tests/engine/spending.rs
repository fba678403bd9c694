use capstan_engine::PolicyChange;
use capstan_engine::policy_engine::*;
use capstan_rules::TenantId;
use futures::future::join_all;
use serde_json::json;
use sqlx::PgPool;

use crate::cluster::*;

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn of_fifty_parallel_requests_with_a_budget_for_ten_ten_pass(pool: PgPool) {
    let mut cluster =
        Cluster::start(pool, json!({ "budgets": [budget("person", 10, "dollars", "month")] })).await;
    cluster.set_price(1000).await;
    cluster.caller = cluster.new_key("support", Some("admin@example.com")).await;
    assert_eq!(
        cluster.allowed(json!({ "model": "m", "input_tokens": 400, "max_output_tokens": 600 }), 50).await,
        10
    );
    let meters = cluster.nodes[1].key_meters().await.unwrap();
    assert_eq!(meters.iter().map(|held| json!(held.meter)["used"].clone()).collect::<Vec<_>>(), ["10"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_report_sent_to_both_nodes_at_once_counts_once_and_the_books_balance(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({ "budgets": [budget("org", 9000, "tokens", "day")] })).await;
    let id = cluster.ask(0, json!({ "model": "m", "input_tokens": 700 })).await.id;
    cluster.ask(0, json!({ "model": "m", "input_tokens": 50 })).await;
    let receipts =
        join_all((0..10).map(|node| cluster.report(node, json!({ "id": id, "input_tokens": 200 })))).await;
    assert_eq!(receipts.iter().flatten().filter(|receipt| !receipt.duplicate).count(), 1);
    assert_eq!(cluster.used().await, [250]);
    assert_eq!(cluster.number("SELECT sum(input)::bigint FROM usage_records WHERE estimated").await, 50);
    assert_eq!(cluster.number("SELECT sum(input)::bigint FROM usage_records WHERE NOT estimated").await, 200);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_largest_reports_fail_no_batch_and_no_later_budget(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    cluster.set_price(1_000_000_000).await;
    for node in 0..12 {
        cluster.report(node, json!({ "model": "m", "input_tokens": (1i64 << 53) - 1 })).await.unwrap();
    }
    cluster.save_org(json!({ "budgets": [budget("org", 1_000_000_000, "dollars", "day")] })).await;
    assert_eq!(cluster.code(0, json!({ "model": "m" })).await, "BUDGET_EXCEEDED");
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_model_is_listed_until_it_has_a_price_and_repricing_then_charges_its_usage(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({ "budgets": [budget("org", 5, "dollars", "day")] })).await;
    cluster.report(0, json!({ "model": "m", "input_tokens": 2_000_000 })).await.unwrap();
    assert_eq!(cluster.code(1, json!({ "model": "m" })).await, "MODEL_PRICE_UNKNOWN");
    assert_eq!(cluster.code(1, json!({ "model": "gpt-4o" })).await, "allow");
    let unpriced = cluster.nodes[0].unpriced_models().await.unwrap();
    assert_eq!(
        unpriced.iter().map(|seen| (seen.model.as_str(), seen.requests)).collect::<Vec<_>>(),
        [("m", 2)]
    );

    cluster.set_price(3).await;
    cluster.reprice().await;
    assert_eq!(
        (cluster.nodes[0].unpriced_models().await.unwrap(), cluster.used().await),
        (vec![], vec![6_000_000_000])
    );
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_tenant_is_listed_once_it_has_traffic_and_keeps_its_usage_when_the_month_changes_length(
    pool: PgPool,
) {
    let cluster = Cluster::start(pool, json!({})).await;
    cluster.ask(0, json!({ "model": "m", "input_tokens": 70, "tenant_id": "acme" })).await;
    assert_eq!(
        cluster.number("SELECT count(*) FROM tenants WHERE id = 'acme' AND last_seen_at IS NOT NULL").await,
        1
    );
    cluster.save_quotas(json!({ "monthly_window_seconds": 604_800 })).await;
    assert_eq!(
        cluster.nodes[1].tenant_meters(&["acme".parse().unwrap()]).await.unwrap()[0][1].used.value(),
        70
    );
}

/// Refuses to send text out, and says so.
struct Host;

impl PolicyEngine for Host {
    async fn decide(&self, question: &Question<'_>) -> Ruling {
        Ruling::Deny { reason: format!("host: {}", question.decision), retry_after_seconds: None }
    }

    async fn is_healthy(&self) -> bool {
        false
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn quota_decisions_are_answered_here_and_all_others_by_the_host(pool: PgPool) {
    let cluster = Cluster::start(pool.clone(), json!({})).await;
    cluster.save_quotas(json!({ "default": { "qps": 50, "tokens_per_month": 5_000_000 } })).await;
    let (vip, mut change): (TenantId, _) =
        ("vip".parse().unwrap(), PolicyChange::begin(&pool).await.unwrap());
    change.save_tenant(&vip, "VIP", &serde_json::from_value(json!({ "qps": 500 })).unwrap()).await.unwrap();
    change.commit().await.unwrap();

    let engine = WithQuotas { engine: cluster.nodes[0].clone(), inner: Host };
    let ask = async |decision, subject, amount| {
        engine.decide(&Question { decision, tenant: &vip, subject, amount }).await
    };
    assert_eq!(
        [ask(RATE_LIMIT, "", 500).await, ask(QUOTA_CHECK, "tokens", 5_000_000).await],
        [Ruling::Allow, Ruling::Allow]
    );
    for refused in [ask(RATE_LIMIT, "", 1).await, ask(QUOTA_CHECK, "tokens", 1).await] {
        assert!(matches!(refused, Ruling::Deny { retry_after_seconds: Some(_), .. }), "{refused:?}");
    }
    for decision in ["read_chunk", "ingest_doc", "egress_text", "execute_plan", "filter_pushdown"] {
        assert_eq!(
            ask(decision, "", 0).await,
            Ruling::Deny { reason: format!("host: {decision}"), retry_after_seconds: None }
        );
    }
    assert!(!engine.is_healthy().await);
}

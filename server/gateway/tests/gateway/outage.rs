//! The gateway while Postgres cannot be reached.

use axum::Json;
use axum::response::IntoResponse;
use serde_json::json;
use sqlx::PgPool;

use crate::mcp_server::{Mcp, done, refund, request};
use crate::model_samples::completion;
use crate::model_world::{CHAT, Models};
use crate::relay::{Line, relayed};

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn usage_is_settled_after_an_outage_even_for_a_request_allowed_during_it(pool: PgPool) {
    let (pool, line) = relayed(&pool).await;
    let models = Models::start(pool).await;
    let budget =
        json!({ "id": "tokens", "window": "day", "unit": "tokens", "limit": 9000, "fail_open": true });
    models.set_limits(json!({ "budgets": [budget] })).await;
    let (reply, answer) = (completion(&[json!({ "content": "Hello" })], "stop"), models.will_wait());

    let (reserved, ()) = tokio::join!(models.agent.post(CHAT, json!({ "model": "m" })), async {
        models.until_received(1).await;
        line.send_replace(Line::Cut);
        answer.send(Json(reply.clone()).into_response()).unwrap();
    });
    reserved.ok();
    models.whole(CHAT, reply).await.ok();

    line.send_replace(Line::Up);
    assert_eq!(models.used("tokens").await, 2 * 42);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn under_a_budget_nothing_is_forwarded_in_an_outage(pool: PgPool) {
    let (pool, line) = relayed(&pool).await;
    let models = Models::start(pool).await;
    models.whole(CHAT, completion(&[json!({ "content": "Hello" })], "stop")).await.ok();
    line.send_replace(Line::Cut);
    let refused = models.agent.post(CHAT, json!({ "model": "m" })).await;
    assert_eq!((refused.status, &refused.body["error"]["code"]), (503, &json!("STORE_UNAVAILABLE")));
    assert_eq!(models.received.borrow().len(), 1);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_outage_stops_only_the_mcp_calls_that_a_cap_must_count(pool: PgPool) {
    let (pool, line) = relayed(&pool).await;
    let mcp = Mcp::start(pool, 9, "block").await;
    let mut search = refund(3);
    search["params"]["name"] = json!("search");
    mcp.post(refund(1)).await.ok();

    line.send_replace(Line::Cut);
    let refused = mcp.post(refund(2)).await;
    assert_eq!((refused.status, &refused.body["id"]), (503, &json!(2)));
    assert_eq!(refused.body["error"]["data"]["code"], "STORE_UNAVAILABLE");
    assert_eq!(mcp.post(request(4, "tools/list")).await.ok(), done(&json!(4)));
    let batch = mcp.post(json!([refund(2), search])).await.ok();
    assert_eq!(batch, json!([refused.body, done(&json!(3))]));
    assert_eq!(mcp.refunded(), [1]);

    line.send_replace(Line::Up);
    assert_eq!(mcp.post(refund(5)).await.ok(), done(&json!(5)));
    assert_eq!(mcp.world.used("refunds").await, 2);
}

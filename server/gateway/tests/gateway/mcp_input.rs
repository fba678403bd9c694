//! Calls that stop with `input_required`, and go on.

use axum::Json;
use axum::response::IntoResponse;
use capstan_engine::Engine;
use capstan_rules::{Arguments, Ask, Request, ToolCall};
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::mcp_server::*;

fn resuming(order: i64, state: &str) -> Value {
    let mut call = refund(order);
    call["params"]["requestState"] = json!(state);
    call
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn an_input_required_round_trip_is_one_call_and_cannot_be_claimed(pool: PgPool) {
    let mcp = Mcp::answering(pool, 1, "block", |request| {
        let call = &members(&request.body)[0];
        let stop = |state| json!({ "id": call["id"], "result": { "resultType": "input_required", "requestState": state } });
        match call["params"]["requestState"].as_str() {
            None => Json(stop("first")).into_response(),
            Some("first") => as_stream(format!("data: {}\n\n", stop("second"))),
            Some(_) => Json(done(&call["id"])).into_response(),
        }
    })
    .await;
    assert_eq!(mcp.post(refund(1)).await.ok()["result"]["requestState"], "first");
    for claim in [refund(1), resuming(1, "second"), resuming(2, "first")] {
        refusal(&mcp.post(claim).await.ok());
    }
    assert_eq!(rest_of(mcp.open(resuming(1, "first")).await).await[0]["result"]["requestState"], "second");
    assert_eq!(mcp.post(resuming(1, "second")).await.ok(), done(&json!(1)));
    for again in ["first", "second"] {
        refusal(&mcp.post(resuming(1, again)).await.ok());
    }
    assert_eq!((mcp.refunded().len(), mcp.world.used("refunds").await), (3, json!(1)));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_call_that_stopped_with_no_state_goes_on_once_on_any_node(pool: PgPool) {
    let stop =
        json!({ "id": 1, "result": { "resultType": "input_required", "inputRequests": { "sure": {} } } });
    let mcp = Mcp::answering(pool.clone(), 1, "block", move |_| Json(stop.clone()).into_response()).await;
    let mut answering = refund(1);
    answering["params"]["inputResponses"] = json!({ "sure": { "action": "accept" } });
    for call in [refund(1), answering] {
        assert_eq!(mcp.post(call).await.ok()["result"]["resultType"], "input_required");
    }

    let other_node = Engine::start(pool, mcp.world.clock.clone()).await.unwrap();
    let caller = other_node.identify(&mcp.world.key).await.unwrap().unwrap();
    let call = ToolCall::new("stripe/refund".parse().unwrap(), Arguments::new(&json!({ "order": 1 })));
    let request = Request::new(Ask::Tool(ToolCall { continues: Some(String::new()), ..call }));
    for expected in [true, false] {
        assert_eq!(other_node.authorize(&caller, request.clone()).await.unwrap().is_allowed(), expected);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_body_of_too_many_values_is_refused_and_commas_in_text_are_not_values(pool: PgPool) {
    let mcp = Mcp::start(pool, 9, "block").await;
    let call = |value: &str| refund(1).to_string().replace(r#""order":1"#, &format!(r#""order":{value}"#));
    let list = format!("[{}0]", "0,".repeat(500_000));
    let reply = mcp.post(call(&list)).await;
    assert_eq!(
        (reply.status, &reply.body["error"]["message"]),
        (400, &json!("Send at most 500,000 JSON values."))
    );
    assert!(mcp.received().is_empty());
    assert_eq!(mcp.post(call(&format!("\"{list}\""))).await.ok(), done(&json!(1)));
}

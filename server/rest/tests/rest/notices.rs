use futures::future::{join_all, select_all, try_join_all};
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{Org, PUBLIC_URL, refunds, text};
use crate::exceptions::more_refunds;
use crate::receiver::Receiver;

const LOG: &str = "/api/deliveries";

async fn listening(pool: PgPool) -> (Org, Receiver, String) {
    let (org, receiver) = (Org::start(pool).await, Receiver::start().await);
    let channel = receiver.join(&org, "webhook", Value::Null).await;
    (org, receiver, channel)
}

fn types(receiver: &Receiver) -> Vec<String> {
    receiver.bodies().iter().map(|body| text(&body["type"])).collect()
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn two_nodes_give_one_notice_a_window_and_send_it_once(pool: PgPool) {
    let (org, receiver, _) = listening(pool).await;
    org.set_org_caps(&[refunds(10, "block")]).await;
    let other = org.app.another_node().await;
    let key = org.admin.post("/api/agents/support/keys", json!({})).await.ok();
    let agents = [org.agent.clone(), other.anonymous.bearing(&key["key"])];
    for window in 1..=2 {
        join_all(agents.iter().cycle().take(30).map(|agent| agent.call("stripe/refund"))).await;
        tokio::join!(org.app.deliver_after(0), other.deliver_after(0));
        assert_eq!(types(&receiver), ["limit.nearing", "limit.reached"].repeat(window));
        org.app.deliver_after(3600).await;
    }
    let data = &receiver.bodies()[0]["data"];
    assert_eq!((&data["limit"]["used"], &data["agent"]), (&json!(8), &json!("support")));
    assert_eq!(data["url"], format!("{PUBLIC_URL}/agents/support"));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_call_is_not_held_unless_its_notice_is_written_too(pool: PgPool) {
    let (org, ..) = listening(pool.clone()).await;
    // A node that is alone writes without a transaction.
    for _ in 0..3 {
        org.agent.call("search").await.ok();
    }
    sqlx::query("ALTER TABLE notice_deliveries ADD CHECK (false)").execute(&pool).await.unwrap();
    let reply = org.agent.authorize(json!({ "tool": "deploy", "hold": "Looks risky." })).await;
    assert_eq!(reply.status, 503);
    assert!(org.admin.column("/api/approvals", "id").await.is_empty());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_channel_gets_only_the_events_that_it_chose(pool: PgPool) {
    let (org, all, _) = listening(pool).await;
    let (held, nearing) = (Receiver::start().await, Receiver::start().await);
    held.join(&org, "webhook", json!(["call.held"])).await;
    nearing.join(&org, "webhook", json!(["limit.nearing"])).await;
    let budget = json!({ "id": "b", "window": "day", "unit": "tokens", "limit": 100 });
    org.admin.put("/api/org/limits", json!({ "budgets": [budget] })).await.ok();
    org.hold("deploy").await;
    org.agent.post("/v1/usage", json!({ "model": "chat", "input_tokens": 150 })).await.ok();
    org.app.deliver_after(0).await;
    assert_eq!(types(&all), ["call.held", "limit.reached"]);
    assert_eq!(types(&held), ["call.held"]);
    assert_eq!(types(&nearing), ["limit.reached"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_failing_receiver_is_tried_again_ever_later_with_the_same_id(pool: PgPool) {
    let (org, receiver, _) = listening(pool).await;
    receiver.answer(500, "");
    org.hold("deploy").await;
    for (seconds, tries) in [(0, 1), (4, 1), (1, 2), (29, 2)] {
        org.app.deliver_after(seconds).await;
        assert_eq!(receiver.bodies().len(), tries);
    }
    assert_eq!(
        org.admin.column(LOG, "outcome").await,
        ["It answered 500, a fault of its own. Next try in 1 s."]
    );
    receiver.answer(204, "");
    org.app.another_node().await.deliver_after(1).await;
    org.app.deliver_after(86_400).await;

    let id = text(&org.admin.column(LOG, "id").await[0]);
    assert_eq!(receiver.headers("webhook-id"), [id.as_str(); 3]);
    assert_eq!(
        receiver.headers("webhook-timestamp")[2],
        (org.app.clock.now().timestamp() - 86_400).to_string()
    );
    assert_eq!(org.admin.column(LOG, "status").await, ["delivered"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_notice_is_given_up_after_ten_tries_or_a_410(pool: PgPool) {
    let (org, receiver, _) = listening(pool).await;
    org.set_org_caps(&[refunds(1, "block")]).await;
    for (status, tries) in [(503, 10), (410, 11)] {
        receiver.answer(status, "");
        org.agent.call("stripe/refund").await.ok();
        for _ in 0..12 {
            org.app.deliver_after(36_000).await;
        }
        assert_eq!(receiver.bodies().len(), tries);
    }
    assert_eq!(org.admin.column(LOG, "status").await, ["failed"; 2]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_notice_is_dropped_once_its_call_is_answered_or_has_expired(pool: PgPool) {
    const DROPPED: &str = "Dropped, because the call has expired or been answered.";
    let (org, receiver, _) = listening(pool).await;
    receiver.answer(500, "");
    let answered = org.hold("deploy").await;
    org.hold("merge").await;
    org.admin.post(&format!("{answered}/deny"), json!({})).await.ok();
    org.app.deliver_after(0).await;
    assert_eq!(org.admin.column(LOG, "status").await, ["waiting", "failed"]);

    receiver.answer(200, "");
    org.app.deliver_after(3600).await;
    assert_eq!(org.admin.column(LOG, "outcome").await, [DROPPED; 2]);
    let tools: Vec<_> = receiver.bodies().iter().map(|body| text(&body["data"]["tool"])).collect();
    assert_eq!(tools, ["merge"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn retry_after_pauses_the_whole_channel(pool: PgPool) {
    let (org, receiver, _) = listening(pool).await;
    org.hold("deploy").await;
    org.hold("merge").await;
    for (wait, tries) in [("Mon, 07 Jan 2030 14:12:00 GMT", 1), ("120", 2)] {
        receiver.answer(429, wait);
        org.app.deliver_after(i64::from(tries > 1)).await;
        org.app.deliver_after(119).await;
        assert_eq!(receiver.bodies().len(), tries);
    }
    receiver.answer(200, "");
    org.app.deliver_after(1).await;
    assert_eq!(org.admin.column(LOG, "status").await, ["delivered"; 2]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_slow_receiver_delays_no_other_and_a_dead_nodes_lease_ends(pool: PgPool) {
    let (org, slow, _) = listening(pool).await;
    let quick = Receiver::start().await;
    quick.join(&org, "webhook", Value::Null).await;
    slow.hang();
    org.hold("deploy").await;
    let (_, _, stuck) = select_all(org.app.admin.deliver_notices().await.unwrap()).await;
    org.hold("merge").await;
    org.app.deliver_after(0).await;
    assert_eq!(quick.bodies().len(), 2);

    stuck[0].abort();
    assert!(try_join_all(stuck).await.unwrap_err().is_cancelled());
    slow.answer(200, "");
    org.app.another_node().await.deliver_after(30).await;
    assert_eq!(org.admin.column(LOG, "status").await, ["delivered"; 4]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn what_waits_for_a_receiver_that_is_down_goes_at_once_to_a_new_url(pool: PgPool) {
    let (org, down, channel) = listening(pool).await;
    let moved = Receiver::start().await;
    drop(down);
    org.hold("deploy").await;
    org.app.deliver_after(0).await;
    assert!(text(&org.admin.column(LOG, "outcome").await[0]).starts_with("It cannot be reached."));
    org.admin.put(&channel, json!({ "url": moved.url })).await.ok();
    org.app.deliver_after(0).await;
    assert_eq!(types(&moved), ["call.held"]);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_backlog_is_bounded_for_each_event_and_the_log_is_pruned(pool: PgPool) {
    let (org, ..) = listening(pool.clone()).await;
    org.set_org_caps(&[refunds(1, "block")]).await;
    org.agent.call("stripe/refund").await.ok();
    org.hold("deploy").await;
    let flood = "INSERT INTO notice_deliveries (channel_id, at, event, text, path, details, next_try_at)
        SELECT channel_id, at, event, text, path, details, next_try_at
        FROM notice_deliveries, generate_series(1, 1004) WHERE event = 'call.held'";
    sqlx::query(flood).execute(&pool).await.unwrap();
    org.app.admin.tick().await.unwrap();
    let ended = "SELECT number FROM notice_deliveries WHERE next_try_at IS NULL ORDER BY number";
    assert_eq!(sqlx::query_scalar::<_, i64>(ended).fetch_all(&pool).await.unwrap(), [2, 3, 4, 5, 6]);

    org.app.clock.advance(chrono::TimeDelta::days(30));
    org.app.admin.tick().await.unwrap();
    assert!(org.admin.column(LOG, "id").await.is_empty());
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn in_slack_names_stay_text(pool: PgPool) {
    let (org, slack) = (Org::start(pool).await, Receiver::start().await);
    slack.join(&org, "slack", Value::Null).await;
    let approval = org.hold("<!channel>&*pay*").await;
    org.app.deliver_after(0).await;
    let message = &slack.bodies()[0];
    let words = "A call by support to &lt;!channel&gt;&amp;*pay* is waiting for a person. The caller asked for \
                 an approval. It expires in 1 h.";
    assert_eq!(message["blocks"][0]["text"], json!({ "type": "plain_text", "text": words, "emoji": false }));
    assert_eq!(message["text"], "Capstan: A call is waiting for a person");
    let link = format!("<{PUBLIC_URL}{}|Open in Capstan>", approval.trim_start_matches("/api"));
    assert_eq!(message["blocks"][1]["elements"][0]["text"], link);
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_request_for_an_exception_is_announced(pool: PgPool) {
    let (org, receiver, _) = listening(pool).await;
    org.set_org_caps(&[refunds(2, "block")]).await;
    org.owner.post("/api/agents/support/exception-requests", more_refunds(50)).await.ok();
    org.app.deliver_after(0).await;
    assert_eq!(types(&receiver), ["exception.requested"]);
    assert_eq!(
        receiver.bodies()[0]["data"]["text"],
        "An exception is requested for the agent support: 50 calls to stripe/refund an hour, then stop."
    );
}

//! Usage reports, the log of calls, and their exports.

use std::collections::BTreeMap;

use capstan_rules::{Dollars, Time};
use chrono::TimeDelta;
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::app::{Org, refunds};
use crate::user::{User, column};

/// What the test itself did: when, for which tenant, and its calls, blocks, tokens and estimated tokens.
type Done = (Time, String, [i64; 4]);

fn time(text: &str) -> Time {
    text.parse().unwrap()
}

/// A call every 7 hours from 25 January to 3 March, in a zone 5 h 45 min ahead of UTC.
async fn two_month_ends(pool: PgPool) -> (Org, Vec<Done>) {
    let org = Org::start(pool).await;
    org.admin
        .put("/api/org/limits", json!({ "timezone": "Asia/Kathmandu", "call_caps": [refunds(1, "block")] }))
        .await
        .ok();
    org.admin.put("/api/prices", json!({ "chat": { "input": 1000, "output": 1000 } })).await.ok();
    org.app.clock.advance(time("2030-01-25T00:07:00Z") - org.app.clock.now());
    let mut done = Vec::new();
    for step in 0..130 {
        let (at, tenant, tokens) =
            (org.app.clock.now(), ["acme", "globex", "initech"][step % 3], 100 + step as i64);
        let agent = org.agent.with("x-tenant-id", tenant);
        for _ in 0..3 {
            agent.call("Stripe/Refund").await;
        }
        let id = agent.authorize(json!({ "model": "chat", "input_tokens": 500 })).await.ok()["id"].clone();
        org.app.clock.advance(TimeDelta::hours(7));
        let is_reported = step % 4 != 0;
        if is_reported {
            org.agent.post("/v1/usage", json!({ "id": id, "output_tokens": tokens })).await.ok();
        }
        done.push((at, tenant.to_owned(), if is_reported { [4, 2, tokens, 0] } else { [4, 2, 0, 500] }));
        if step % 50 == 0 {
            org.app.admin.engine().roll_up().await.unwrap();
        }
    }
    (org, done)
}

fn figures(totals: &Value) -> [i64; 4] {
    let figures =
        ["calls", "blocked", "tokens", "estimated_tokens"].map(|name| totals[name].as_i64().unwrap());
    let dollars = [figures[2], figures[3]].map(|tokens| json!(Dollars::from_nanos(tokens * 1_000_000)));
    assert_eq!([&totals["dollars"], &totals["estimated_dollars"]], dollars.each_ref());
    figures
}

fn sum(all: impl IntoIterator<Item = [i64; 4]>) -> [i64; 4] {
    all.into_iter().fold([0; 4], |sum, more| std::array::from_fn(|place| sum[place] + more[place]))
}

async fn check_range(user: &User, done: &[Done], range: &str, (from, to): (&str, &str), offset_minutes: i64) {
    let within: Vec<_> = done.iter().filter(|(at, ..)| (time(from)..time(to)).contains(at)).collect();
    let expected = sum(within.iter().map(|(.., figures)| *figures));
    for group_by in
        ["", "agent", "tenant", "model", "tool", "person", "key", "day", "day,tenant", "agent,model,tool"]
    {
        let table = user.get(&format!("/api/usage?{range}&group_by={group_by}&limit=500")).await.ok();
        let rows = table["items"].as_array().unwrap();
        assert_eq!(
            [figures(&table["total"]), sum(rows.iter().map(figures))],
            [expected; 2],
            "{range} by {group_by}"
        );
        if group_by == "day,tenant" {
            let mut days = BTreeMap::<_, Vec<_>>::new();
            for (at, tenant, figures) in &within {
                let day = (*at + TimeDelta::minutes(offset_minutes)).date_naive();
                days.entry(format!("\"{day}\" \"{tenant}\"")).or_default().push(*figures);
            }
            let found = rows.iter().map(|row| (format!("{} {}", row["day"], row["tenant"]), figures(row)));
            assert_eq!(
                found.collect::<BTreeMap<_, _>>(),
                days.into_iter().map(|(day, all)| (day, sum(all))).collect()
            );
        }
    }
    let series = user.get(&format!("/api/usage/series?{range}")).await.ok();
    assert_eq!(
        sum(series["items"].as_array().unwrap().iter().map(figures)),
        expected,
        "the series of {range}"
    );
    let acme = user.get(&format!("/api/usage?{range}&tenant=acme")).await.ok();
    assert_eq!(
        figures(&acme["total"]),
        sum(within.iter().filter(|(_, tenant, _)| tenant == "acme").map(|(.., figures)| *figures))
    );
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn report_totals_equal_what_was_recorded_across_month_ends_in_a_zone_that_is_not_utc(pool: PgPool) {
    let (org, mut done) = two_month_ends(pool).await;
    org.agent.call("search").await.ok();
    done.push((org.app.clock.now(), "default".into(), [1, 0, 0, 0]));
    for user in [&org.viewer, &org.owner] {
        for (range, span) in [
            (
                "from=2030-03-02T23:00:00Z&to=2030-03-03T23:00:00Z",
                ("2030-03-02T23:00:00Z", "2030-03-03T23:00:00Z"),
            ),
            ("range=2030-02", ("2030-01-31T18:15:00Z", "2030-02-28T18:15:00Z")),
            ("", ("2030-02-28T18:15:00Z", "2030-03-31T18:15:00Z")),
            ("range=30d", ("2030-02-02T18:15:00Z", "2030-03-04T18:15:00Z")),
            ("from=2030-01-27&to=2030-02-19", ("2030-01-26T18:15:00Z", "2030-02-19T18:15:00Z")),
            ("range=7d", ("2030-02-25T18:15:00Z", "2030-03-04T18:15:00Z")),
            ("from=2030-01-31&to=2030-02-01", ("2030-01-30T18:15:00Z", "2030-02-01T18:15:00Z")),
            (
                "from=2030-01-28T03:00:00Z&to=2030-03-02T20:30:00+09:00",
                ("2030-01-28T03:00:00Z", "2030-03-02T11:30:00Z"),
            ),
            (
                "from=2030-01-31T09:00:00Z&to=2030-01-31T20:00:00Z",
                ("2030-01-31T09:00:00Z", "2030-01-31T20:00:00Z"),
            ),
        ] {
            check_range(user, &done, range, span, 345).await;
        }
    }
    let repeats = org.admin.column("/api/calls?from=2030-02-01&to=2030-02-28&limit=500", "repeats").await;
    let february = org.admin.get("/api/usage?range=2030-02").await.ok();
    assert_eq!(repeats.iter().flat_map(Value::as_i64).sum::<i64>(), february["total"]["calls"]);

    org.admin.put("/api/org/limits", json!({ "timezone": "America/Phoenix" })).await.ok();
    // The first report after a change of zone may not wait for the whole rebuild.
    org.app.admin.engine().roll_up().await.unwrap();
    check_range(&org.admin, &done, "range=2030-02", ("2030-02-01T07:00:00Z", "2030-03-01T07:00:00Z"), -420)
        .await;
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn repricing_corrects_this_months_report_and_a_late_settlement_leaves_no_estimate(pool: PgPool) {
    let org = Org::start(pool).await;
    let set_price = async |dollars: i64| {
        org.admin.put("/api/prices", json!({ "chat": { "input": dollars, "output": 0 } })).await.ok()
    };
    set_price(1000).await;
    org.agent.post("/v1/usage", json!({ "model": "chat", "input_tokens": 1_000_000 })).await.ok();
    org.app.clock.advance(TimeDelta::days(40));
    org.agent.post("/v1/usage", json!({ "model": "chat", "input_tokens": 1_000_000 })).await.ok();
    let id =
        org.agent.authorize(json!({ "model": "chat", "input_tokens": 3_000_000 })).await.ok()["id"].clone();
    let money = async |range: &str| {
        let total = org.admin.get(&format!("/api/usage?range={range}")).await.ok()["total"].clone();
        json!([total["dollars"], total["estimated_dollars"]])
    };
    assert_eq!(money("2030-02").await, json!(["1000", "3000"]));

    set_price(1).await;
    org.admin.post("/api/prices/reprice", json!({ "model": "chat" })).await.ok();
    assert_eq!([money("2030-01").await, money("2030-02").await], [json!(["1000", "0"]), json!(["1", "3"])]);
    org.agent.post("/v1/usage", json!({ "id": id, "input_tokens": 2_000_000 })).await.ok();
    assert_eq!(money("2030-02").await, json!(["3", "0"]));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_stopped_call_names_its_limit_and_count_and_a_limit_finds_its_calls(pool: PgPool) {
    let org = Org::start(pool).await;
    org.set_org_caps(&[refunds(2, "block")]).await;
    for tool in ["stripe/refund", "search", "mcp__stripe__refund", "stripe/refund", "stripe/refund"] {
        org.agent.call(tool).await;
    }
    let stopped =
        org.owner.get("/api/calls?limit_id=refunds&limit_kind=call_cap&limit_source=org").await.ok();
    assert_eq!(column(&stopped["items"], "repeats"), [2]);
    assert_eq!(
        stopped["items"][0]["limit"],
        json!({ "id": "refunds", "kind": "call_cap", "source": "org", "code": "CALL_CAP_EXCEEDED", "unit": "calls", "used": 2, "limit": 2 })
    );
    assert_eq!(
        org.owner.column("/api/calls?name=Stripe/Refund&decision=allow", "tool").await,
        ["mcp__stripe__refund", "stripe/refund"]
    );

    let first = org.owner.get("/api/calls?limit=3").await.ok();
    let rest = org.owner.get(&format!("/api/calls?cursor={}", first["next"].as_str().unwrap())).await.ok();
    assert_eq!(column(&first["items"], "decision"), ["block", "allow", "allow"]);
    assert_eq!((column(&rest["items"], "tool"), &rest["next"]), (vec![json!("stripe/refund")], &Value::Null));
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_member_gets_nothing_of_another_agents_traffic(pool: PgPool) {
    let org = Org::start(pool).await;
    org.agent.call("stripe/refund").await.ok();
    assert_eq!(org.outsider.get("/api/usage?group_by=tool").await.ok()["total"]["calls"], 0);
    assert_eq!(
        column(&org.outsider.get("/api/usage/series?range=today").await.ok()["items"], "calls"),
        [0; 24]
    );
    for path in ["/api/usage?group_by=tool&format=csv", "/api/calls?format=csv"] {
        assert_eq!(
            (csv(&org.owner, path).await.len(), csv(&org.outsider, path).await.len()),
            (2, 1),
            "{path}"
        );
    }
    for path in ["/api/usage", "/api/usage/series", "/api/calls"] {
        org.outsider.get(&format!("{path}?agent=support")).await.refused(403, "FORBIDDEN");
    }
}

async fn csv(user: &User, path: &str) -> Vec<String> {
    let response = user.request(Method::GET, path).send().await.unwrap();
    assert_eq!(response.headers()["content-type"], "text/csv; charset=utf-8");
    let text = String::from_utf8(response.bytes().await.unwrap().into()).unwrap();
    text.strip_prefix('\u{FEFF}').unwrap().split_terminator("\r\n").map(str::to_owned).collect()
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn exports_hold_every_row_and_keep_text_as_text(pool: PgPool) {
    let org = Org::start(pool).await;
    let tenants =
        ["=1+1", "@a", "-2", "007", "1e5", "3/4", "a,\"b\"", "Zürich", "42"].map(str::to_owned).into_iter();
    let tenants: Vec<_> = tenants.chain((0..1100).map(|n| format!("t{n}"))).collect();
    for some in tenants.chunks(50) {
        futures::future::join_all(
            some.iter().map(|tenant| org.agent.authorize(json!({ "tool": "a", "tenant_id": tenant }))),
        )
        .await;
    }
    let usage = csv(&org.admin, "/api/usage?group_by=tenant&format=csv").await;
    assert_eq!((usage.len(), csv(&org.admin, "/api/calls?format=csv").await.len()), (1110, 1110));
    assert!(usage[0].starts_with("tenant,calls,allowed,"));
    for cell in ["'=1+1", "'@a", "'-2", "'007", "'1e5", "'3/4", "\"a,\"\"b\"\"\"", "Zürich", "42"] {
        assert!(usage.contains(&format!("{cell},1,1,0,0,0,0,0,0,0,0,0,0")), "{cell}");
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn a_bad_report_query_names_its_field(pool: PgPool) {
    let org = Org::start(pool).await;
    for (path, field) in [
        ("usage?group_by=colour", "group_by"),
        ("usage?from=01/02/2030", "from"),
        ("usage?from=2030-02-02&to=2030-02-01", "to"),
        ("usage?range=2030-13", "range"),
        ("usage?range=7d&from=2030-01-01", "range"),
        ("usage/series?to=9999-01-01", "to"),
        ("usage?tenant=a%00", "tenant"),
        ("calls?decision=maybe", "decision"),
        ("calls?key=7", "key"),
        ("calls?cursor=-9000000000000000000_x", "cursor"),
    ] {
        org.admin.get(&format!("/api/{path}")).await.invalid(&[&format!("{field} INVALID")]);
    }
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn pages_of_a_report_come_largest_first_with_each_row_once(pool: PgPool) {
    let org = Org::start(pool).await;
    for (tenant, tokens) in [("a", 5), ("b", 9), ("c", 5), ("d", 7), ("e", 1)] {
        org.agent
            .post("/v1/usage", json!({ "model": "m", "input_tokens": tokens, "tenant_id": tenant }))
            .await
            .ok();
    }
    let (mut tenants, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let page = org
            .admin
            .get(&format!("/api/usage?group_by=tenant&sort=tokens&limit=2&cursor={after}"))
            .await
            .ok();
        tenants.extend(column(&page["items"], "tenant"));
        cursor = page["next"].as_str().map(str::to_owned);
    }
    assert_eq!(tenants, ["b", "d", "a", "c", "e"]);
}

//! A change of time zone, once records have been deleted.

use capstan_engine::{Group, Order, Selection};
use capstan_rules::window::{Period, Span};
use chrono::TimeDelta;
use serde_json::json;
use sqlx::PgPool;

use crate::cluster::*;
use crate::retention::DAY;

/// Honolulu and Kiritimati are exactly a day apart, and Pago Pago is an hour further.
const ZONES: [&str; 7] = [
    "Pacific/Honolulu",
    "Pacific/Kiritimati",
    "Pacific/Pago_Pago",
    "Asia/Kathmandu",
    "Pacific/Kiritimati",
    "Pacific/Honolulu",
    "Europe/Berlin",
];

/// For each row its date, if it has one, its calls, and its tokens reported and reserved.
async fn report(cluster: &Cluster, groups: &[Group]) -> Vec<(Option<String>, [i64; 3])> {
    let (engine, now) = (&cluster.nodes[0], cluster.clock.now());
    engine.roll_up().await.unwrap();
    let zone = engine.report_zone().await.unwrap();
    let span = Span {
        start: Period::Day.around(now - TimeDelta::days(300), zone).start,
        end: now + TimeDelta::days(1),
    };
    let selection = Selection { span, zone, agents: None, tenant: None };
    let rows = engine.usage(&selection, groups, Order::Calls, (0, 1000)).await.unwrap().into_iter();
    let date = |at: capstan_rules::Time| at.with_timezone(&zone).format("%F %R").to_string();
    rows.map(|row| (row.day.map(date), [row.sums.allowed, row.sums.output, row.sums.estimated_tokens]))
        .collect()
}

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn changes_of_zone_keep_every_old_day_and_every_total(pool: PgPool) {
    let cluster = Cluster::start(pool, json!({})).await;
    cluster.change("UPDATE retention SET call_days = 7").await;
    let (mut requests, mut open) = (0, None);
    let mut traffic = async |times, hours: i64| {
        for _ in 0..times {
            let id = cluster.ask(0, json!({ "model": "m", "input_tokens": 100 })).await.id;
            if let Some(id) = open.replace(id) {
                cluster.report(0, json!({ "id": id, "output_tokens": 7 })).await.unwrap();
            }
            cluster.wait(hours * 3600);
            requests += 1;
        }
        [requests, 7 * (requests - 1), 100]
    };
    traffic(130, 13).await;
    cluster.delete_expired().await;
    let first_days = report(&cluster, &[Group::Day]).await[..25].to_vec();
    assert!(cluster.number("SELECT count(*) FROM calls").await < 15);

    for (turn, zone) in ZONES.into_iter().enumerate() {
        // The journal is not empty at the change, and every other time no record has been deleted since the last.
        let expected = traffic(3, 5).await;
        cluster.save_org(json!({ "timezone": zone })).await;
        for groups in [&[][..], &[Group::Day], &[Group::Model], &[Group::Agent, Group::Tenant]] {
            let rows = report(&cluster, groups).await;
            let total = [0, 1, 2].map(|place| rows.iter().map(|(_, sums)| sums[place]).sum::<i64>());
            assert_eq!(total, expected, "by {groups:?} in {zone}");
        }
        assert_eq!(report(&cluster, &[Group::Day]).await[..25], first_days, "in {zone}");
        let slots = "SELECT (SELECT sum(allowed) FROM traffic_sums WHERE dimension = 'total' AND grain = 'slot')::bigint
                            - (SELECT count(*) FROM calls)";
        assert_eq!(cluster.number(slots).await, 0, "in {zone}");
        if turn % 2 == 1 {
            cluster.wait(DAY);
            cluster.delete_expired().await;
        }
    }
}

use serde_json::json;
use sqlx::PgPool;

use crate::app::Org;
use crate::user::column;

#[sqlx::test(migrator = "capstan_engine::MIGRATOR")]
async fn the_closest_matches_come_first_among_what_one_may_see(pool: PgPool) {
    let org = Org::start(pool).await;
    for (id, name) in [("a-port", ""), ("b", "Portal"), ("c", "Port"), ("d", "Dock")] {
        org.admin.put(&format!("/api/tenants/{id}"), json!({ "name": name })).await.ok();
    }

    let found = org.viewer.get("/api/search?search=PORT").await.ok();
    assert_eq!(column(&found["agents"], "id"), ["support"]);
    assert_eq!(column(&found["tenants"], "id"), ["c", "b", "a-port"]);
    let nothing = json!({ "agents": [], "tenants": [] });
    assert_eq!(org.outsider.get("/api/search?search=port").await.ok(), nothing);
    assert_eq!(org.admin.get("/api/search?search=%25").await.ok(), nothing);
    org.admin.get("/api/search?search=%00").await.invalid(&["search INVALID"]);
}

//! Tenants: those that an admin has listed, and those seen in traffic.

use capstan_contract::{Page, Problem, Tenant, TenantQuery};
use capstan_engine::PolicyChange;
use capstan_rules::{FieldError, Quota, TenantId, TenantMeter, Time, input};
use serde_json::{Value, json};
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::audit::{Action, Entry};
use crate::document::{check_version, without};
use crate::failure::{engine_failed, stored};
use crate::paging::Paging;
use crate::search::search_text;
use crate::{Actor, Admin, Result, form};

#[derive(Default)]
struct Row {
    id: String,
    name: String,
    quota: Json<Quota>,
    version: i64,
    last_seen_at: Option<Time>,
}

impl Admin {
    /// By id.
    pub async fn tenants(&self, actor: &Actor, query: &TenantQuery) -> Result<Page<Tenant>> {
        actor.require_reader("see tenants")?;
        let paging = Paging::<TenantId>::read(query.cursor.as_deref(), query.limit)?;
        let search = search_text("search", query.search.as_deref().unwrap_or_default())?;
        let rows = sqlx::query_as!(
            Row,
            r#"SELECT id, name, quota AS "quota: _", version, last_seen_at FROM tenants
               WHERE id > $1 AND (NOT $2 OR quota <> '{}')
                 AND (strpos(lower(id COLLATE "default"), lower($3)) > 0 OR strpos(lower(name), lower($3)) > 0)
               ORDER BY id LIMIT $4"#,
            paging.after.as_ref().map_or("", TenantId::as_str),
            query.overridden,
            search,
            paging.rows_to_fetch(),
        );
        let tenants = self.with_meters(rows.fetch_all(self.pool()).await?).await?;
        Ok(paging.page(tenants, |tenant| tenant.id.clone()))
    }

    pub async fn tenant(&self, actor: &Actor, id: &str) -> Result<Tenant> {
        actor.require_reader("see tenants")?;
        let row = load(&mut *self.pool().acquire().await?, &known_id(id)?).await?;
        self.with_meters(row.into_iter().collect()).await?.pop().ok_or_else(|| Problem::not_found("tenant"))
    }

    /// Lists the tenant, if it is new. A `quota` in the body replaces all of its overrides.
    pub async fn save_tenant(
        &self,
        actor: &Actor,
        id: &str,
        body: &Value,
        if_match: Option<i64>,
    ) -> Result<Tenant> {
        self.save_tenant_as(Action::TenantSaved, actor, id, body, if_match).await
    }

    pub(crate) async fn save_tenant_as(
        &self,
        action: Action,
        actor: &Actor,
        id: &str,
        body: &Value,
        if_match: Option<i64>,
    ) -> Result<Tenant> {
        actor.require_admin("change tenants")?;
        let id = TenantId::parse(id).map_err(|message| FieldError::new("id", "INVALID", message))?;
        let body = without(body, &Tenant::READ_ONLY);

        let mut change = PolicyChange::begin(self.pool()).await?;
        let before = load(change.connection(), &id).await?.unwrap_or_default();
        check_version(if_match, before.version, "this tenant's settings")?;
        let (name, quota) = input::read(&body, |fields| {
            if fields.optional::<TenantId>("id").is_some_and(|sent| sent != id) {
                fields.reject("id", "INVALID", "A tenant's id cannot change.");
            }
            let (mut name, mut quota) = (before.name.clone(), before.quota.0);
            form::merge_name(fields, &mut name);
            fields.merge("quota", &mut quota);
            Some((name, quota))
        })?;
        let is_listed = before.version > 0;
        if is_listed && name == before.name && quota == *before.quota {
            drop(change);
        } else {
            change.save_tenant(&id, &name, &quota).await?;
            let entry = Entry::new(action, &id).after(settings(&name, &quota));
            let entry = if is_listed { entry.before(settings(&before.name, &before.quota)) } else { entry };
            self.record(change.connection(), actor.email(), entry).await?;
            change.commit().await?;
        }
        self.tenant(actor, id.as_str()).await
    }

    /// Drops its name and overrides. Its counts stay, and its next request brings it back to the list.
    pub async fn delete_tenant(&self, actor: &Actor, id: &str) -> Result<()> {
        actor.require_admin("delete tenants")?;
        let id = known_id(id)?;
        let mut change = PolicyChange::begin(self.pool()).await?;
        let before = load(change.connection(), &id).await?.ok_or_else(|| Problem::not_found("tenant"))?;
        change.delete_tenants(std::slice::from_ref(&id)).await?;
        let entry = Entry::new(Action::TenantDeleted, &id).before(settings(&before.name, &before.quota));
        self.record(change.connection(), actor.email(), entry).await?;
        Ok(change.commit().await?)
    }

    pub(crate) async fn tenant_meters(&self, ids: &[TenantId]) -> Result<Vec<Vec<TenantMeter>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        self.engine().tenant_meters(ids).await.map_err(engine_failed)
    }

    async fn with_meters(&self, rows: Vec<Row>) -> Result<Vec<Tenant>> {
        let ids: Vec<_> = rows.iter().map(|row| stored(&row.id)).collect::<Result<_>>()?;
        let meters = self.tenant_meters(&ids).await?;
        let tenants = rows.into_iter().zip(ids).zip(meters).map(|((row, id), meters)| {
            let Row { name, quota: Json(quota), version, last_seen_at, .. } = row;
            Tenant { id, name, quota, version, last_seen_at, meters }
        });
        Ok(tenants.collect())
    }
}

pub(crate) fn known_id(id: &str) -> Result<TenantId> {
    TenantId::parse(id).map_err(|_| Problem::not_found("tenant"))
}

pub(crate) fn settings(name: &str, quota: &Quota) -> Value {
    json!({ "name": name, "quota": quota })
}

async fn load(db: &mut PgConnection, id: &TenantId) -> Result<Option<Row>> {
    let row = sqlx::query_as!(
        Row,
        r#"SELECT id, name, quota AS "quota: _", version, last_seen_at FROM tenants WHERE id = $1"#,
        id.as_str(),
    );
    Ok(row.fetch_optional(db).await?)
}

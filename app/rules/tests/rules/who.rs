//! What a key and its agent's settings decide before any limit does.

use serde_json::json;

use crate::world::*;

fn tenant(world: &mut World, named: Option<&str>) -> String {
    let reply = world.ask(json!({ "tool": "a", "tenant_id": named }));
    reply
        .code
        .map_or(reply.tenant.map_or("none".into(), |tenant| tenant.to_string()), |code| code.as_str().into())
}

#[test]
fn the_request_names_the_tenant_or_else_it_is_default() {
    let mut world = World::new(json!({}));
    assert_eq!([tenant(&mut world, Some("acme")), tenant(&mut world, None)], ["acme", "default"]);
}

#[test]
fn a_key_bound_to_a_tenant_acts_for_it_alone() {
    let mut world = World::new(json!({}));
    world.caller.tenant = Some("acme".parse().unwrap());
    assert_eq!(
        [None, Some("acme"), Some("globex")].map(|named| tenant(&mut world, named)),
        ["acme", "acme", "TENANT_MISMATCH"]
    );
}

#[test]
fn an_agent_acts_only_for_its_listed_tenants_or_for_none() {
    let mut world = World::new(json!({}));
    world.agent().tenants = Some(vec!["acme".parse().unwrap()]);
    assert_eq!(
        [Some("acme"), Some("globex"), None].map(|named| tenant(&mut world, named)),
        ["acme", "TENANT_MISMATCH", "TENANT_MISMATCH"]
    );
    world.agent().tenants = Some(Vec::new());
    assert_eq!([None, Some("acme")].map(|named| tenant(&mut world, named)), ["none", "TENANT_MISMATCH"]);
}

#[test]
fn a_paused_agent_gets_no_allow_even_with_a_credit() {
    let mut world = World::new(json!({}));
    world.ask(json!({ "tool": "a", "stage": "proposed" }));
    world.agent().paused = true;
    assert_eq!([world.call("a"), world.code(json!({ "model": "m" }))], ["AGENT_PAUSED"; 2]);
}

#[test]
fn an_agent_can_require_that_keys_name_a_person() {
    let mut world = World::new(json!({}));
    world.agent().require_person = true;
    assert_eq!(world.call("a"), "PERSON_REQUIRED");
    world.caller = key(2, "support", Some("owner@example.com"));
    assert_eq!(world.call("a"), "allow");
}

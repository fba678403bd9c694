use capstan_contract::{Matches, SearchQuery};
use leptos::{prelude::*, server_fn::codec::Json};

use super::Reply;
#[cfg(feature = "ssr")]
use super::acting::signed_in;

#[server(prefix = "/_console", endpoint = "find_matches", input = Json)]
pub async fn find_matches(query: SearchQuery) -> Reply<Matches> {
    signed_in(|admin, actor| async move { admin.search(&actor, &query).await }).await
}

//! Three nodes on an empty database.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use futures::future::join_all;
use reqwest::Client;
use tempfile::TempDir;

use crate::PATIENCE;
use crate::node::Node;
use crate::postgres::Postgres;
use crate::proxy::{Proxy, Tampering};

pub const NODES: usize = 3;

pub struct Cluster {
    pub nodes: Vec<Node>,
    pub tampering: Arc<Tampering>,
    pub http: Client,
    /// Holds the nodes' logs.
    pub directory: TempDir,
}

impl Cluster {
    /// The last node's clock is off by `skew_seconds`, on Linux: macOS strips libraries that are preloaded.
    pub async fn start(postgres: &Postgres, tampering: Tampering, skew_seconds: i64) -> Self {
        postgres.empty_database().await;
        let directory = tempfile::Builder::new().prefix("capstan-run.").tempdir().unwrap();
        let (tampering, mut nodes) = (Arc::new(tampering), Vec::new());
        for place in 0..NODES {
            let proxy = Proxy::start(postgres.socket(), tampering.clone()).await;
            let skew_seconds = if place == NODES - 1 && cfg!(target_os = "linux") { skew_seconds } else { 0 };
            nodes.push(Node::new(proxy, directory.path().join(format!("node-{place}.log")), skew_seconds));
        }
        join_all(nodes.iter().map(Node::start)).await;
        let http = capstan_admin::direct_client().timeout(PATIENCE / 2).build().unwrap();
        let cluster = Self { nodes, tampering, http, directory };
        for node in &cluster.nodes {
            let skew = cluster.wall_clock(node).await.timestamp() - Utc::now().timestamp();
            assert!((skew - node.skew_seconds).abs() < 60, "a node's clock is off by {skew} s");
        }
        cluster
    }

    async fn wall_clock(&self, node: &Node) -> DateTime<Utc> {
        let reply = self.http.get(format!("{}/healthz", node.url().unwrap())).send().await.unwrap();
        DateTime::parse_from_rfc2822(reply.headers()["date"].to_str().unwrap()).unwrap().to_utc()
    }

    /// Adds an admin, and returns their token.
    pub async fn admin_token(&self) -> String {
        let mut printed = Vec::new();
        for line in
            ["people add --email admin@example.com --role admin", "token create --email admin@example.com"]
        {
            let output = self.nodes[0].command(line).output().await.unwrap();
            assert!(output.status.success(), "`{line}` failed: {}", String::from_utf8_lossy(&output.stderr));
            printed = output.stdout;
        }
        String::from_utf8(printed).unwrap().trim().to_owned()
    }
}

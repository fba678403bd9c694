//! `capstan serve`: starts everything, serves until told to stop, and stops it in order.

use std::io::{Write, stdout};
use std::process::Stdio;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use capstan_admin::{Admin, SecretKey};
use capstan_engine::{Clock, Engine};
use capstan_gateway::Gateway;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::cli::Serve;
use crate::connections::{Connections, Socket};
use crate::database::Database;
use crate::installation::Installation;
use crate::jobs::Jobs;
use crate::private_postgres::Purpose;
use crate::public_url::PublicUrl;
use crate::secret_key::Source;
use crate::signals::Signals;
use crate::site::Site;
use crate::{demo, metrics, schema};

/// How long streams that were cut off get to enter their usage.
const SETTLE_WITHIN: Duration = Duration::from_secs(3);

pub async fn run(options: Serve) -> Result<()> {
    // A signal during start-up must still stop Postgres.
    let signals = Signals::listen()?;
    let site = Site::find(options.site_dir.as_deref())?;
    let scrapers = metrics::Access::by(options.metrics_token.as_deref())?;
    let socket = Socket::bind(&options)?;
    let address = socket.address()?;
    let public_url = options.installation.public_url.clone().unwrap_or(PublicUrl::of_listener(address));
    let secret_key = Source::of(&options.key, &options.installation)?.read_or_make()?;

    let node = tokio::select! {
        node = Node::start(&options.installation, &public_url, secret_key) => node?,
        () = signals.first() => return Ok(()),
    };
    let gateway = Gateway::new(node.admin.clone());
    let routes =
        router(&node.admin, &gateway, &site).merge(metrics::router(node.admin.engine().clone(), scrapers));
    // Nobody reading standard output is no reason to stop serving.
    let _ = writeln!(
        stdout(),
        "Capstan is listening on http://{address}\n{}\n\n    {}\n",
        node.advice,
        node.link
    );
    if options.open {
        open_browser(&node.link);
    }

    let mut outcome = Ok(());
    let stop = async {
        tokio::select! {
            () = signals.first() => tracing::info!("stopping; a second signal stops at once"),
            error = schema::outgrown(&node.database.pool) => {
                tracing::warn!("stopping: {error}");
                outcome = Err(error);
            }
        }
    };
    let served = async {
        let connections = socket.serve(routes, stop, Duration::from_secs(options.unready_seconds)).await;
        drain(connections, &node.admin, &gateway, Duration::from_secs(options.drain_seconds)).await;
    };
    tokio::select! {
        () = served => {}
        () = signals.second() => tracing::warn!("stopping at once"),
    }
    node.stop().await;
    outcome
}

/// Ends what would wait for ever, and lets the rest finish. The engine goes on deciding throughout.
async fn drain(mut connections: Connections, admin: &Admin, gateway: &Gateway, within: Duration) {
    admin.close_streams();
    admin.engine().shutdown().await;
    let finished = async {
        connections.finish().await;
        gateway.finish().await;
    };
    if timeout(within, finished).await.is_ok() {
        return;
    }
    // To the gateway, a stream that is cut is one whose client has left: it is charged for what was sent.
    let connections = connections.cut().await;
    tracing::warn!(connections, "some requests did not finish within --drain-seconds");
    if timeout(SETTLE_WITHIN, gateway.finish()).await.is_err() {
        tracing::warn!("some model requests stay counted at what they reserved");
    }
}

fn router(admin: &Admin, gateway: &Gateway, site: &Site) -> Router {
    let console = capstan_console::router(admin.clone(), site.options.clone());
    let console = capstan_rest::protect(capstan_rest::bound_bodies(console, admin.clone()), admin.clone());
    capstan_rest::router(admin.clone()).merge(gateway.router()).fallback_service(site.router(console))
}

/// Everything behind the routes.
struct Node {
    database: Database,
    admin: Admin,
    jobs: Jobs,
    /// Where to send the person who started it, and what they will find.
    link: String,
    advice: &'static str,
}

impl Node {
    async fn start(
        installation: &Installation,
        public_url: &PublicUrl,
        secret_key: SecretKey,
    ) -> Result<Self> {
        let database = Database::connect(installation, Purpose::Serve).await?;
        if installation.demo {
            demo::claim(&database).await?;
        } else {
            demo::refuse_its_data(&database).await?;
            database.migrate().await?;
        }
        if let Some(postgres) = &database.private {
            postgres.remember_public_url(public_url.as_str())?;
        }
        let engine = Engine::start(database.pool.clone(), Clock::system()).await?;
        let admin = Admin::new(engine, public_url.as_str(), secret_key);
        let mut jobs = upkeep(&admin, &database);

        let (link, advice) = if installation.demo {
            let link = demo::start(&admin, &mut jobs).await?;
            (link, "This is a demo, with sample agents and simulated traffic. This link signs you in, once:")
        } else if let Some(link) = admin.first_admin_link().await? {
            (link.url, "Nobody has an account yet. This link creates the first admin, once:")
        } else {
            (public_url.as_str().to_owned(), "The console is at:")
        };
        Ok(Self { database, admin, jobs, link, advice })
    }

    async fn stop(self) {
        self.jobs.stop().await;
        self.database.close().await;
    }
}

fn upkeep(admin: &Admin, database: &Database) -> Jobs {
    let mut jobs = Jobs::default();
    jobs.every(Duration::from_secs(1), "engine", admin.engine().clone(), |engine| async move {
        Ok(engine.tick().await?)
    });
    jobs.every(
        Duration::from_secs(60),
        "accounts",
        admin.clone(),
        |admin| async move { Ok(admin.tick().await?) },
    );
    // An idle node must not meet an outage without its upstreams.
    jobs.every(Duration::from_secs(1), "upstreams", admin.clone(), |admin| async move {
        Ok(admin.gateway_setup().await.map(drop)?)
    });
    jobs.every(Duration::from_secs(1), "notices", admin.clone(), |admin| async move {
        Ok(admin.deliver_notices().await.map(drop)?)
    });
    jobs.every(capstan_admin::SURVEY_INTERVAL, "survey", admin.clone(), |admin| async move {
        Ok(admin.refresh_survey().await?)
    });
    jobs.every(Duration::from_secs(60), "retention", admin.engine().clone(), |engine| async move {
        Ok(engine.delete_expired().await?)
    });
    jobs.every(Duration::from_secs(10), "rollups", admin.engine().clone(), |engine| async move {
        Ok(engine.roll_up().await?)
    });
    if let Some(postgres) = database.private.clone() {
        jobs.every(Duration::from_secs(1), "private Postgres", postgres, |postgres| async {
            spawn_blocking(move || postgres.restart_if_dead()).await?
        });
    }
    jobs
}

fn open_browser(url: &str) {
    let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut command = tokio::process::Command::new(opener);
    command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    tokio::spawn(async move {
        if !command.status().await.is_ok_and(|status| status.success()) {
            tracing::warn!("{opener} could not open a browser; open the link yourself");
        }
    });
}

//! `capstan serve`: starts everything, serves until told to stop, and stops it in order.

use std::io::{Write, stdout};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::serve::Listener;
use capstan_admin::{Admin, SecretKey};
use capstan_engine::{Clock, Engine};
use capstan_gateway::Gateway;
use futures::FutureExt;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::cli::{Installation, Serve};
use crate::database::Database;
use crate::jobs::Jobs;
use crate::private_postgres::Purpose;
use crate::public_url::PublicUrl;
use crate::site::Site;
use crate::{demo, listener, metrics, secret_key};

/// How long requests under way get to finish. Supervisors commonly kill after ten seconds.
const DRAIN_WITHIN: Duration = Duration::from_secs(5);

pub async fn run(options: Serve) -> Result<()> {
    let stop = stop_signal()?.shared();
    let site = Site::find(options.site_dir.as_deref())?;
    let scrapers = metrics::Access::from_env()?;
    let listener = listener::bind(options.listen)?;
    let address = listener.local_addr()?;
    let public_url = options.installation.public_url.clone().unwrap_or(PublicUrl::of_listener(address));
    let secret_key = secret_key::find(&options)?;

    let node = tokio::select! {
        node = Node::start(&options.installation, &public_url, secret_key) => node?,
        () = stop.clone() => return Ok(()),
    };
    let gateway = Gateway::new(node.admin.clone());
    let routes =
        router(&node.admin, &gateway, &site).merge(metrics::router(node.admin.engine().clone(), scrapers));
    let server = axum::serve(listener, routes).with_graceful_shutdown(stop.clone());
    let drained = async {
        server.await?;
        gateway.finish().await;
        anyhow::Ok(())
    };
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

    let give_up = async {
        stop.await;
        tracing::info!("stopping");
        node.admin.close_streams();
        node.admin.engine().shutdown().await;
        sleep(DRAIN_WITHIN).await;
        tracing::warn!("some requests did not finish in time");
    };
    tokio::select! {
        served = drained => served?,
        () = give_up => {}
    }
    node.stop().await;
    Ok(())
}

fn router(admin: &Admin, gateway: &Gateway, site: &Site) -> Router {
    let console = capstan_console::router(admin.clone(), site.options.clone());
    let console = capstan_rest::protect(console, admin.clone());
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
    jobs.every(Duration::from_secs(2), "rollups", admin.engine().clone(), |engine| async move {
        Ok(engine.roll_up().await?)
    });
    if let Some(postgres) = database.private.clone() {
        jobs.every(Duration::from_secs(1), "private Postgres", postgres, |postgres| async {
            spawn_blocking(move || postgres.restart_if_dead()).await?
        });
    }
    jobs
}

/// Listens from the moment that it is called, so a signal during start-up still stops Postgres.
fn stop_signal() -> Result<impl Future<Output = ()>> {
    let listen = |kind| signal(kind).context("cannot listen for signals");
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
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

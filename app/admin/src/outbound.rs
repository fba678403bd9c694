//! How Capstan calls other servers.

use std::env;
use std::sync::LazyLock;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, NoProxy, Proxy, redirect};
use rustls::{ClientConfig, RootCertStore};

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";

/// The system's roots are read once. With none, only `https` fails.
#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but sqlx brings it and it builds anywhere"
)]
static TLS: LazyLock<ClientConfig> = LazyLock::new(|| {
    // This fails only if a provider is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    ClientConfig::builder().with_root_certificates(roots).with_no_client_auth()
});

/// A client that takes no proxy. reqwest is built without a TLS provider, so its own builder cannot
/// be relied on.
pub fn direct_client() -> ClientBuilder {
    Client::builder().tls_backend_preconfigured(TLS.clone()).no_proxy()
}

/// A redirect would take a credential to an address that no admin entered.
#[expect(clippy::expect_used, reason = "building fails only on TLS settings, and these are ready-made")]
pub(crate) fn client() -> Client {
    let builder = direct_client()
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_WITHIN)
        .user_agent(concat!("capstan/", env!("CARGO_PKG_VERSION")));
    proxies().fold(builder, ClientBuilder::proxy).build().expect("the TLS settings are rustls's")
}

/// The environment's proxies, but never for this machine, which to a proxy means its own.
fn proxies() -> impl Iterator<Item = Proxy> {
    let read = |name: &str| {
        [name, &name.to_lowercase()]
            .iter()
            .find_map(|name| env::var(name).ok().filter(|text| !text.is_empty()))
    };
    let exceptions =
        NoProxy::from_string(&format!("{LOOPBACK},{}", read("NO_PROXY").as_deref().unwrap_or(LOOPBACK)));
    let proxies = [
        ("HTTPS_PROXY", Proxy::https as fn(String) -> reqwest::Result<Proxy>),
        ("HTTP_PROXY", Proxy::http),
        ("ALL_PROXY", Proxy::all),
    ];
    proxies.into_iter().filter_map(move |(name, proxy)| {
        // The value may hold a password.
        let proxy =
            proxy(read(name)?).inspect_err(|_| tracing::warn!("{name} is not a URL, so it is not used"));
        Some(proxy.ok()?.no_proxy(exceptions.clone()))
    })
}

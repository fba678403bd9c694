//! How Capstan calls other servers.

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, io};

use reqwest::{Client, ClientBuilder, NoProxy, Proxy, Url, redirect};
use rustls::{ClientConfig, RootCertStore};

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
const MAX_URL_BYTES: usize = 2000;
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
pub fn client() -> Client {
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

/// An address that a person entered. No message repeats it, since it may hold a secret.
pub(crate) fn web_url(text: &str) -> Result<Url, &'static str> {
    const EXPECTED: &str = "Expected an address that starts with https:// or http://.";
    const TOO_LONG: &str = "Use at most 2,000 characters.";
    let text = Some(text.trim()).filter(|text| text.len() <= MAX_URL_BYTES).ok_or(TOO_LONG)?;
    let url = Url::parse(text).or(Err(EXPECTED))?;
    if !["http", "https"].contains(&url.scheme()) || text.contains(char::is_whitespace) {
        return Err(EXPECTED);
    }
    if url.as_str().len() > MAX_URL_BYTES {
        return Err(TOO_LONG);
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("Leave the user name and password out.");
    }
    if url.fragment().is_some() {
        return Err("Leave out the # and what follows it.");
    }
    Ok(url)
}

/// In words that do not hold the URL.
pub(crate) fn why_unreachable(error: &reqwest::Error) -> &'static str {
    // An I/O error's `source` skips the error that it wraps.
    let mut causes = std::iter::successors(Some(error as &(dyn Error + 'static)), |&cause| {
        match cause.downcast_ref::<io::Error>() {
            Some(io) => io.get_ref().map(|inner| inner as &(dyn Error + 'static)),
            None => cause.source(),
        }
    });
    match causes.find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
        Some(rustls::Error::InvalidCertificate(_)) => {
            "Its certificate has expired, is for another name, or is from an authority that this machine does not trust."
        }
        Some(_) => "No secure connection could be made. Check whether its address starts with http://.",
        None if error.is_connect() => {
            "It cannot be reached. Check the host and the port, and that it is running."
        }
        None => "It closed the connection, or did not answer in HTTP.",
    }
}

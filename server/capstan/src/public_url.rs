//! The address that people open.

use std::net::{Ipv4Addr, SocketAddr};
use std::str::FromStr;

use axum::http::Uri;

/// A scheme and host, with no closing slash.
#[derive(Clone)]
pub struct PublicUrl(String);

impl PublicUrl {
    pub fn of_listener(mut address: SocketAddr) -> Self {
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        Self(format!("http://{address}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for PublicUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected an address such as https://capstan.example.com";
        let uri: Uri = text.parse().map_err(|_| EXPECTED)?;
        let (Some(scheme @ ("http" | "https")), Some(host)) = (uri.scheme_str(), uri.authority()) else {
            return Err(EXPECTED);
        };
        if uri.path() != "/" || text.contains(['?', '#', '@']) {
            return Err("give only a scheme, host and port: Capstan is served from the root of its host");
        }
        Ok(Self(format!("{scheme}://{}", host.as_str().to_ascii_lowercase())))
    }
}

#[cfg(test)]
mod tests {
    use super::PublicUrl;

    #[test]
    fn a_public_url_is_a_scheme_and_a_host() {
        let read = |text: &str| text.parse::<PublicUrl>().ok().map(|url| url.0);
        assert_eq!(read("https://Capstan.example.com/").unwrap(), "https://capstan.example.com");
        assert_eq!(read("http://[::1]:8080").unwrap(), "http://[::1]:8080");
        for bad in ["", "example.com", "ftp://example.com", "https://example.com/a", "https://a@example.com"]
        {
            assert_eq!(read(bad), None, "{bad}");
        }
    }

    #[test]
    fn listening_everywhere_gives_an_address_that_a_browser_can_open() {
        assert_eq!(PublicUrl::of_listener("0.0.0.0:8080".parse().unwrap()).0, "http://127.0.0.1:8080");
    }
}

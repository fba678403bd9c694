//! How `openidconnect` reaches the provider: over Capstan's client, within bounds.

use std::io::{Error, Result};
use std::time::Duration;

use futures::future::BoxFuture;
use openidconnect::url::{Host, Url};
use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};
use tokio::sync::Semaphore;

const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 1 << 20;
/// Anybody can start a sign-in, so a flood of them must not become one of connections.
static CALLS: Semaphore = Semaphore::const_new(32);

pub(super) struct Http(pub reqwest::Client);

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = Error;
    type Future = BoxFuture<'c, Result<HttpResponse>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let answer = tokio::time::timeout(ANSWER_WITHIN, self.send(request)).await;
            answer.map_err(|_| Error::other("it did not answer within 10 seconds"))?
        })
    }
}

impl Http {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse> {
        let request = reqwest::Request::try_from(request).map_err(failed)?;
        if !is_private(request.url()) {
            return Err(Error::other("one of its endpoints is not https"));
        }
        let _turn = CALLS.acquire().await.map_err(Error::other)?;
        let mut reply = self.0.execute(request).await.map_err(failed)?;
        let mut answer = HttpResponse::default();
        (*answer.status_mut(), *answer.headers_mut()) = (reply.status(), reply.headers().clone());
        while let Some(chunk) = reply.chunk().await.map_err(failed)? {
            if answer.body().len() + chunk.len() > MAX_ANSWER_BYTES {
                return Err(Error::other("its answer is longer than 1 MiB"));
            }
            answer.body_mut().extend_from_slice(&chunk);
        }
        Ok(answer)
    }
}

/// The innermost cause is the telling one: a name not found, a certificate not trusted.
fn failed(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |&cause| cause.source());
    Error::other(causes.last().map(ToString::to_string).unwrap_or_default())
}

/// Whether what is sent there is hidden from the network.
pub(super) fn is_private(url: &Url) -> bool {
    match (url.scheme(), url.host()) {
        ("https", _) | ("http", Some(Host::Domain("localhost"))) => true,
        ("http", Some(Host::Ipv4(address))) => address.is_loopback(),
        ("http", Some(Host::Ipv6(address))) => address.is_loopback(),
        _ => false,
    }
}

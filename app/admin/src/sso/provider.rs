//! The conversation with the provider. Each callback fetches its documents, so a new signing key works at once.

use capstan_contract::SsoRefusal::{InvalidToken, Misconfigured, Unreachable};
use capstan_rules::Time;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreProviderMetadata, CoreTokenResponse,
};
use openidconnect::{
    AccessToken, AdditionalClaims, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    DiscoveryError, EndpointMaybeSet, EndpointNotSet, EndpointSet, IdToken, IssuerUrl, Nonce,
    OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RequestTokenError, Scope,
    SubjectIdentifier, TokenResponse, UserInfoClaims, UserInfoError,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::attempt::Attempt;
use super::claims::Claims;
use super::http::{Http, is_private};
use super::stored::{Settings, Stored};
use super::{Outcome, Refused};
use crate::Admin;

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;
type Token = IdToken<Others, CoreGenderClaim, CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm>;

/// Every claim that the standard does not name.
#[derive(Debug, Serialize, Deserialize)]
struct Others(Map<String, Value>);

impl AdditionalClaims for Others {}

pub(super) struct Provider {
    http: Http,
    client: Client,
    settings: Settings,
}

impl Provider {
    pub async fn discover(admin: &Admin, stored: &Stored) -> Outcome<Self> {
        let (http, settings) = (Http(admin.http().clone()), stored.settings.clone());
        let open = |sealed: &Vec<u8>| {
            let why = "this node's CAPSTAN_SECRET_KEY does not open the client secret";
            let secret = admin.secret_key().open(&settings.secret_context(), sealed);
            secret.map(ClientSecret::new).ok_or_else(|| Refused::because(Misconfigured, why))
        };
        let secret = stored.sealed_secret.as_ref().map(open).transpose()?;
        let metadata = metadata(&http, &settings.issuer).await;
        let metadata = metadata.map_err(|error| Refused::because(Unreachable, explain(&error)))?;
        let methods = metadata.token_endpoint_auth_methods_supported();
        let auth_type = match methods.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic))
        {
            true => AuthType::BasicAuth,
            false => AuthType::RequestBody,
        };
        let redirect = RedirectUrl::new(admin.sso_redirect_url());
        let client =
            CoreClient::from_provider_metadata(metadata, ClientId::new(settings.client_id.clone()), secret)
                .set_redirect_uri(redirect.map_err(|error| Refused::because(Misconfigured, error))?)
                .set_auth_type(auth_type);
        Ok(Self { http, client, settings })
    }

    pub fn sign_in_url(&self, attempt: &Attempt) -> String {
        let (state, nonce) = (CsrfToken::new(attempt.state.clone()), Nonce::new(attempt.nonce.clone()));
        let verifier = PkceCodeVerifier::new(attempt.verifier.clone());
        // The library asks for `openid` itself.
        let scopes = self.settings.scopes.split(' ').filter(|scope| *scope != "openid");
        let request = self
            .client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, || state, || nonce)
            .add_scopes(scopes.map(|scope| Scope::new(scope.into())))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&verifier));
        request.url().0.into()
    }

    pub async fn claims(&self, code: &str, attempt: &Attempt, now: Time) -> Outcome<Claims> {
        let tokens = self.exchange(code, attempt).await?;
        let mut claims = self.verify(&tokens, attempt, now)?;
        let lacks_groups = claims.groups.is_none() && self.settings.follows_groups();
        if lacks_groups || claims.email.is_none() || claims.email_verified.is_none() {
            let more = self.user_info(tokens.access_token(), &claims.subject).await?;
            claims.fill(&more, &self.settings.groups_claim);
        }
        Ok(claims)
    }

    async fn exchange(&self, code: &str, attempt: &Attempt) -> Outcome<CoreTokenResponse> {
        let request = self.client.exchange_code(AuthorizationCode::new(code.into()));
        let request = request.map_err(|error| Refused::because(Misconfigured, error))?;
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier.clone()));
        // Descriptions and bodies stay out of the log: they may repeat the code or hold a token.
        request.request_async(&self.http).await.map_err(|error| match error {
            RequestTokenError::ServerResponse(answer) => {
                Refused::because(Misconfigured, format!("the token endpoint answered {}", answer.error()))
            }
            RequestTokenError::Request(error) => Refused::because(Unreachable, error),
            RequestTokenError::Parse(error, _) => Refused::because(
                InvalidToken,
                format!("the token endpoint's answer is unreadable at {}", error.path()),
            ),
            RequestTokenError::Other(why) => Refused::because(Unreachable, why),
        })
    }

    fn verify(&self, tokens: &CoreTokenResponse, attempt: &Attempt, now: Time) -> Outcome<Claims> {
        let invalid = |why: &str| Refused::because(InvalidToken, why);
        let token = tokens.id_token().ok_or_else(|| invalid("the provider sent no ID token"))?;
        let token: Token = token.to_string().parse().map_err(|_| invalid("the ID token is unreadable"))?;
        let verifier =
            self.client.id_token_verifier().set_time_fn(move || now).set_other_audience_verifier_fn(|_| true);
        let verified = token.claims(&verifier, &Nonce::new(attempt.nonce.clone()));
        let verified = verified.map_err(|error| Refused::because(InvalidToken, error))?;
        // A token with other audiences too must say that it was issued to this client.
        let party = verified.authorized_party();
        if party.map_or(verified.audiences().len() > 1, |party| **party != self.settings.client_id) {
            return Err(invalid("the ID token was issued to another client"));
        }
        let subject = verified.subject().as_str().to_owned();
        if !(1..=255).contains(&subject.len()) || subject.contains(char::is_control) {
            return Err(invalid("the ID token's subject is empty or malformed"));
        }
        let mut claims = Claims { subject, ..Claims::default() };
        claims.fill(&json!(verified), &self.settings.groups_claim);
        Ok(claims)
    }

    /// Null if there is no such endpoint. A failure ends the sign-in, since it must not read as "in no group".
    async fn user_info(&self, token: &AccessToken, subject: &str) -> Outcome<Value> {
        let subject = Some(SubjectIdentifier::new(subject.into()));
        let Ok(request) = self.client.user_info(token.clone(), subject) else { return Ok(Value::Null) };
        let info: UserInfoClaims<Others, CoreGenderClaim> =
            request.request_async(&self.http).await.map_err(|error| match error {
                UserInfoError::Request(error) => Refused::because(Unreachable, error),
                UserInfoError::Response(status, ..) => {
                    Refused::because(Unreachable, format!("the userinfo endpoint answered {status}"))
                }
                other => Refused::because(InvalidToken, format!("the userinfo endpoint: {other}")),
            })?;
        Ok(json!(info))
    }
}

type Undiscovered = DiscoveryError<std::io::Error>;

async fn metadata(http: &Http, issuer: &str) -> Result<CoreProviderMetadata, Undiscovered> {
    let issuer = IssuerUrl::new(issuer.into()).map_err(DiscoveryError::UrlParse)?;
    let metadata = CoreProviderMetadata::discover_async(issuer, http).await?;
    match is_private(metadata.authorization_endpoint().url()) {
        true => Ok(metadata),
        false => Err(DiscoveryError::Validation("its sign-in page is not https".into())),
    }
}

/// Checks that a provider is there. To it a closing slash matters, which people cannot be asked to know.
pub(super) async fn exact_issuer(client: &reqwest::Client, typed: &str) -> Result<String, String> {
    let http = Http(client.clone());
    let other = typed.strip_suffix('/').map_or_else(|| format!("{typed}/"), str::to_owned);
    let Err(error) = metadata(&http, typed).await else { return Ok(typed.into()) };
    let is_misspelled = matches!(error, DiscoveryError::Validation(_));
    if is_misspelled && metadata(&http, &other).await.is_ok() { Ok(other) } else { Err(explain(&error)) }
}

fn explain(error: &Undiscovered) -> String {
    match error {
        DiscoveryError::Request(why) => format!("Capstan cannot use the provider: {why}."),
        DiscoveryError::Validation(why) => format!("The provider’s discovery document does not fit: {why}."),
        DiscoveryError::Response(status, ..) if !status.is_success() => {
            format!("Asked for its discovery document and keys, the provider answered {status}.")
        }
        _ => "What is at /.well-known/openid-configuration there is not an OpenID provider’s.".into(),
    }
}

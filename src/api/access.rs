//! Who is let in. docs/security.md gives the rules; every protocol passes through the same ones.

use std::net::{IpAddr, SocketAddr};

use axum::http::header::{AUTHORIZATION, FORWARDED, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use tonic::Status;

use super::calls::Audience;
use crate::config::{AccessConfig, Role};

pub struct Access {
    config: AccessConfig,
    listens_on_loopback: bool,
    /// The host of `listenEndpoint`, which may be a name.
    own_host: String,
}

impl Access {
    pub fn new(config: AccessConfig, endpoint: &str, address: SocketAddr) -> Self {
        let listens_on_loopback = address.ip().is_loopback();
        if !listens_on_loopback && !config.has_tokens() {
            tracing::warn!(
                "no tokens are set, so whoever reaches {address} can submit and read tickets; \
                 the Admin service and the dashboard answer this machine alone"
            );
        }
        Self { config, listens_on_loopback, own_host: endpoint.rsplit_once(':').unwrap_or_default().0.to_owned() }
    }

    /// `from_browser` is false for plain gRPC, which no page can send.
    pub fn check(&self, request: &Parts, peer: IpAddr, audience: Audience, from_browser: bool) -> Result<(), Status> {
        let host = request.uri.authority().map(Authority::as_str).or_else(|| request.headers.get(HOST)?.to_str().ok());
        let for_operators = matches!(audience, Audience::Operators | Audience::Dashboard);
        if let Some(origin) = request.headers.get(ORIGIN).map(|origin| origin.to_str().unwrap_or_default()) {
            let same =
                origin.split_once("://").zip(host).is_some_and(|((_, own), host)| own.eq_ignore_ascii_case(host));
            // With no tokens, a listed page would act with the authority of whoever opened it.
            let administers = for_operators || audience == Audience::Services(Role::Admin);
            let listed = self.allows_origin(origin) && (self.config.has_tokens() || !administers);
            if !same && !listed {
                return Err(Status::permission_denied(
                    "pages from this origin may not make this call; see corsOrigins",
                ));
            }
        }
        if self.config.has_tokens() {
            return self.check_token(request, audience);
        }
        let relayed = [FORWARDED.as_str(), "x-forwarded-for"].iter().any(|name| request.headers.contains_key(*name));
        if for_operators && (relayed || !peer.to_canonical().is_loopback()) {
            return Err(Status::permission_denied("without tokens, only this machine may administer the server"));
        }
        // A page whose own name has been pointed at this machine is of the same origin as the server.
        let guarded = for_operators || self.listens_on_loopback && audience != Audience::Anyone;
        if from_browser && guarded && host.is_some_and(|host| !self.is_own_name(host)) {
            return Err(Status::permission_denied("without tokens, the Host must be localhost or an IP address"));
        }
        Ok(())
    }

    pub fn allows_origin(&self, origin: &str) -> bool {
        self.config.cors_origins.iter().any(|listed| listed == "*" || listed.eq_ignore_ascii_case(origin))
    }

    fn check_token(&self, request: &Parts, audience: Audience) -> Result<(), Status> {
        let needed = match audience {
            Audience::Anyone | Audience::Dashboard => return Ok(()),
            Audience::Services(role) => role,
            Audience::Operators => Role::Admin,
        };
        let header = request.headers.get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.split_once(' '));
        let Some((_, token)) = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Err(Status::unauthenticated("send a token, in the header `authorization: Bearer TOKEN`"));
        };
        match self.config.role_of(token.trim().as_bytes()) {
            None => Err(Status::unauthenticated("the token is not one of this server's")),
            Some(role) if role < needed => Err(Status::permission_denied("this call needs an admin token")),
            Some(_) => Ok(()),
        }
    }

    fn is_own_name(&self, host: &str) -> bool {
        host.parse::<Authority>().is_ok_and(|authority| {
            let name = authority.host().trim_matches(['[', ']']);
            name.parse::<IpAddr>().is_ok()
                || ["localhost", &self.own_host].iter().any(|own| own.eq_ignore_ascii_case(name))
        })
    }
}

//! The one way in. Whatever its protocol, a request is checked, admitted, counted and then passed on.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, ORIGIN};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, Method, Version};
use axum::response::Response;
use tonic::{Code, Status};
use tonic_web::GrpcWebLayer;
use tower::{Layer, ServiceExt};
use tower_http::cors::{AllowOrigin, CorsLayer};

use super::access::Access;
use super::admission::{self, Admission};
use super::calls::{self, Audience, Call};
use super::json;
use super::metrics::Metrics;
use super::pages::Pages;

/// What precedes a gRPC message: a flag, and its length.
pub const FRAME_HEADER_BYTES: usize = 5;
const PREFLIGHT_MEMORY: Duration = Duration::from_secs(600);

pub struct Gate {
    pub access: Access,
    pub admission: Admission,
    pub metrics: Metrics,
    pub pages: Pages,
    /// The gRPC services.
    pub services: Router,
}

/// The connection that a request came on.
#[derive(Clone, Copy)]
pub struct Peer {
    pub address: IpAddr,
    /// False past the limit on connections. Such a one is kept only to say so.
    pub admitted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Protocol {
    Grpc,
    GrpcWeb,
    Http,
}

impl Protocol {
    fn of(request: &Parts) -> Self {
        match request.headers.get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes) {
            name if name.starts_with(b"application/grpc-web") => Protocol::GrpcWeb,
            name if name.starts_with(b"application/grpc") => Protocol::Grpc,
            _ => Protocol::Http,
        }
    }

    fn refusal(self, status: Status) -> Response {
        if self == Protocol::Http {
            return json::refusal(&status);
        }
        let mut response = status.into_http();
        if self == Protocol::GrpcWeb {
            response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc-web+proto"));
        }
        response
    }
}

impl Gate {
    /// Answers preflights, and lets the pages of `corsOrigins` read responses.
    pub fn cors(self: &Arc<Self>) -> CorsLayer {
        let gate = Arc::clone(self);
        let listed =
            move |origin: &HeaderValue, _: &Parts| origin.to_str().is_ok_and(|name| gate.access.allows_origin(name));
        let grpc_web = ["x-grpc-web", "x-user-agent", "grpc-timeout"].map(HeaderName::from_static);
        CorsLayer::new()
            .allow_origin(AllowOrigin::predicate(listed))
            .allow_methods([Method::GET, Method::POST])
            .allow_headers([AUTHORIZATION, CONTENT_TYPE].into_iter().chain(grpc_web).collect::<Vec<_>>())
            .expose_headers(["grpc-status", "grpc-message", "matchwright-reason"].map(HeaderName::from_static))
            .max_age(PREFLIGHT_MEMORY)
    }

    pub async fn answer(&self, request: Request, peer: Peer) -> Response {
        let (head, mut body) = request.into_parts();
        let (protocol, started) = (Protocol::of(&head), Instant::now());
        let answer = match calls::find(head.uri.path()) {
            None => self.show_page(&head, peer, protocol),
            Some(call) => {
                let answer = self.call(call, head, &mut body, peer, protocol).await;
                self.metrics.note_call(call, answer.as_ref().map_or_else(Status::code, code), started.elapsed());
                answer
            }
        };
        match answer {
            Ok(response) => response,
            Err(status) => {
                admission::discard(body).await;
                protocol.refusal(status)
            }
        }
    }

    fn show_page(&self, head: &Parts, peer: Peer, protocol: Protocol) -> Result<Response, Status> {
        let page = self.pages.find(head.uri.path()).filter(|_| matches!(head.method, Method::GET | Method::HEAD));
        let Some((page, audience)) = page else {
            let code = if protocol == Protocol::Http { Code::NotFound } else { Code::Unimplemented };
            return Err(Status::new(code, "there is no such page or call; a call's path is /<service>/<call>"));
        };
        self.let_in(head, peer, audience, protocol)?;
        Ok(self.pages.show(page, || self.metrics.render(&self.admission, &*self.pages.store)))
    }

    fn let_in(&self, head: &Parts, peer: Peer, audience: Audience, protocol: Protocol) -> Result<(), Status> {
        // A full server is not a dead one, so probes are answered all the same.
        if !peer.admitted && audience != Audience::Anyone {
            return Err(self.admission.connections.refusal());
        }
        // A page can claim gRPC's content type, but it cannot speak HTTP/2 in the clear, or leave out its origin.
        let is_grpc =
            protocol == Protocol::Grpc && head.version == Version::HTTP_2 && !head.headers.contains_key(ORIGIN);
        self.access.check(head, peer.address, audience, !is_grpc)
    }

    async fn call(
        &self,
        call: &Call,
        head: Parts,
        body: &mut Body,
        peer: Peer,
        protocol: Protocol,
    ) -> Result<Response, Status> {
        self.let_in(&head, peer, call.audience, protocol)?;
        if head.method != Method::POST {
            return Err(Status::invalid_argument("a call must be a POST"));
        } else if call.audience != Audience::Anyone && !self.pages.is_director {
            return Err(Status::unimplemented("this node only matches; call a director"));
        } else if call.method.is_server_streaming() && protocol == Protocol::Http {
            return Err(Status::unimplemented("this call streams, so it needs gRPC or gRPC-Web"));
        }
        let (place, services) = (self.admission.enter(call)?, self.services.clone());
        let response = if call.method.is_client_streaming() {
            forward(services, Request::from_parts(head, std::mem::take(body)), protocol).await
        } else {
            // Base64 takes a third more, in JSON and in gRPC-Web's text form.
            let slack = if protocol == Protocol::Grpc { FRAME_HEADER_BYTES } else { call.request_bytes / 2 };
            let (bytes, _memory) = self.admission.read(body, call.request_bytes + slack, call).await?;
            match protocol {
                Protocol::Http => json::call(services, call, head.uri, bytes).await?,
                _ => forward(services, Request::from_parts(head, bytes.into()), protocol).await,
            }
        };
        // tonic's own word for a message past its limit.
        if code(&response) == Code::OutOfRange {
            return Err(call.too_large());
        }
        Ok(response.map(|body| self.admission.hold(body, call, place)))
    }
}

async fn forward(services: Router, request: Request, protocol: Protocol) -> Response {
    let Ok(response) = match protocol {
        Protocol::GrpcWeb => GrpcWebLayer::new().layer(services).oneshot(request).await.map(|web| web.map(Body::new)),
        _ => services.oneshot(request).await,
    };
    response
}

/// A call that fails at once has its status among the headers.
fn code(response: &Response) -> Code {
    response.headers().get(Status::GRPC_STATUS).map_or(Code::Ok, |code| Code::from_bytes(code.as_bytes()))
}

//! The one way in. Whatever its protocol, a request is checked, admitted, counted and then passed on.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, Method};
use axum::response::Response;
use http_body_util::BodyExt;
use tonic::{Code, Status};
use tonic_web::GrpcWebLayer;
use tower::{Layer, ServiceExt};
use tower_http::cors::{AllowOrigin, CorsLayer};

use super::access::Access;
use super::admission::Admission;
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
        let (head, body) = request.into_parts();
        let protocol = Protocol::of(&head);
        let Some(call) = calls::find(head.uri.path()) else {
            return self.show_page(&head, peer, protocol).unwrap_or_else(|status| protocol.refusal(status));
        };
        let started = Instant::now();
        let answer = self.call(call, head, body, peer, protocol).await;
        // A call that fails at once has its status among the headers.
        let code = answer.as_ref().map_or_else(Status::code, |response| {
            response.headers().get(Status::GRPC_STATUS).map_or(Code::Ok, |code| Code::from_bytes(code.as_bytes()))
        });
        self.metrics.note_call(call, code, started.elapsed());
        answer.unwrap_or_else(|status| protocol.refusal(status))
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
        self.access.check(head, peer.address, audience, protocol != Protocol::Grpc)
    }

    async fn call(
        &self,
        call: &Call,
        head: Parts,
        body: Body,
        peer: Peer,
        protocol: Protocol,
    ) -> Result<Response, Status> {
        self.let_in(&head, peer, call.audience, protocol)?;
        let streams = call.method.is_server_streaming();
        if head.method != Method::POST {
            return Err(Status::invalid_argument("a call must be a POST"));
        } else if streams && protocol == Protocol::Http {
            return Err(Status::unimplemented("this call streams, so it needs gRPC or gRPC-Web"));
        }
        let bound = if streams { &self.admission.streams } else { &self.admission.calls };
        let place = (streams || call.audience != Audience::Anyone).then(|| bound.enter()).transpose()?;

        let (body, _memory) = if call.method.is_client_streaming() {
            (body, Vec::new())
        } else {
            // Base64 takes a third more, in JSON and in gRPC-Web's text form.
            let slack = if protocol == Protocol::Grpc { FRAME_HEADER_BYTES } else { call.request_bytes / 2 };
            let too_large = || {
                Status::resource_exhausted(format!(
                    "the request is too large; the limit is {} bytes",
                    call.request_bytes
                ))
            };
            let (bytes, memory) = self.admission.read(body, call.request_bytes + slack, too_large).await?;
            if protocol == Protocol::Http {
                return json::call(self.services.clone(), &call.method, head.uri, bytes).await;
            }
            (Body::from(bytes), memory)
        };
        let (services, request) = (self.services.clone(), Request::from_parts(head, body));
        let Ok(response) = match protocol {
            Protocol::GrpcWeb => {
                GrpcWebLayer::new().layer(services).oneshot(request).await.map(|web| web.map(Body::new))
            }
            _ => services.oneshot(request).await,
        };
        if !streams {
            return Ok(response);
        }
        Ok(response.map(|body| {
            Body::new(body.map_frame(move |frame| {
                let _held_until_the_stream_ends = &place;
                frame
            }))
        }))
    }
}

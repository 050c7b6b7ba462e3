//! A gRPC stream as server-sent events, for callers that have only HTTP.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::ACCEPT;
use axum::http::request::Parts;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use bytes::{Buf, Bytes};
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use tonic::{Code, Status};

use super::calls::Call;
use super::frames::FRAME_HEADER_BYTES;
use super::json_answers::{from_frame, status_body};

/// Well within the idle limits of proxies and mobile networks. A client that hears nothing for longer should reconnect.
const HEARTBEAT_PERIOD: Duration = Duration::from_secs(5);

pub fn is_accepted(request: &Parts) -> bool {
    let accepted = request.headers.get_all(ACCEPT).into_iter().filter_map(|value| value.to_str().ok());
    accepted.into_iter().any(|types| types.to_ascii_lowercase().contains("text/event-stream"))
}

/// Each message is one event. A stream that fails ends with an event named `error`.
pub fn respond(call: &'static Call, frames: Body) -> Response {
    let events = stream::unfold(Some((frames, Bytes::new())), move |open| async move {
        let (mut frames, mut unread) = open?;
        match next_event(call, &mut frames, &mut unread).await {
            Ok(event) => Some((event?, Some((frames, unread)))),
            Err(status) => Some((Event::default().event("error").data(status_body(&status)), None)),
        }
    });
    // Some clients and proxies show a response only once its body has begun.
    let opening = stream::iter([Event::default().comment("")]);
    let events = Sse::new(opening.chain(events).map(Ok::<_, Infallible>));
    // nginx would otherwise hold events back until its buffer is full.
    ([("x-accel-buffering", "no")], events.keep_alive(KeepAlive::new().interval(HEARTBEAT_PERIOD))).into_response()
}

/// `None` once the stream has ended well. `unread` holds what has come of the next messages.
async fn next_event(call: &Call, frames: &mut Body, unread: &mut Bytes) -> Result<Option<Event>, Status> {
    loop {
        let length = unread.get(1..FRAME_HEADER_BYTES).map(|mut length| FRAME_HEADER_BYTES + length.get_u32() as usize);
        if let Some(length) = length.filter(|length| *length <= unread.len()) {
            return Ok(Some(Event::default().data(from_frame(call, &unread.split_to(length))?)));
        }
        let Some(frame) = frames.frame().await else { return Ok(None) };
        match frame.map_err(|error| Status::from_error(error.into_inner()))?.into_data() {
            Ok(data) if unread.is_empty() => *unread = data,
            Ok(data) => *unread = [&unread[..], &data[..]].concat().into(),
            Err(last) => {
                let status = last.trailers_ref().and_then(Status::from_header_map);
                return status.filter(|status| status.code() != Code::Ok).map_or(Ok(None), Err);
            }
        }
    }
}

//! Answers as JSON text, whether they go out in a body or as events.

use prost_reflect::DynamicMessage;
use tonic::Status;

use super::calls::Call;
use super::frames::FRAME_HEADER_BYTES;
use crate::wire::dynamic_to_json;

/// One message of an answer, on one line.
pub fn from_frame(call: &Call, frame: &[u8]) -> Result<String, Status> {
    let message = DynamicMessage::decode(call.method.output(), frame.get(FRAME_HEADER_BYTES..).unwrap_or_default());
    message.map(|message| dynamic_to_json(&message).to_string()).map_err(|error| Status::internal(error.to_string()))
}

/// A status in the form of `google.rpc.Status`.
pub fn status_body(status: &Status) -> String {
    serde_json::json!({ "code": i32::from(status.code()), "message": status.message() }).to_string()
}

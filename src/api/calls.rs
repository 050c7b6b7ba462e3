//! What a request's path asks for, and who may ask it.

use std::sync::LazyLock;

use foldhash::HashMap;
use prost_reflect::{DescriptorPool, MethodDescriptor};
use tonic::Status;

use crate::config::Role;
use crate::model::limits;
use crate::wire::descriptors;

/// The only calls that a player token opens. Each one's handler holds the player to what is theirs.
const PLAYERS_CALLS: [&str; 9] = [
    "SubmitTicket",
    "GetTicket",
    "WatchTicket",
    "CancelTicket",
    "ListTickets",
    "RespondToMatch",
    "GetPreference",
    "SetPreference",
    "GetRating",
];

/// One gRPC method.
pub struct Call {
    pub method: MethodDescriptor,
    pub audience: Audience,
    /// The size of the largest request message.
    pub request_bytes: usize,
    /// Its answer may be far larger than a ticket.
    pub may_answer_much: bool,
    /// It streams, or is the long poll.
    pub may_wait: bool,
    /// If its request is one list of items, that field's name.
    pub batch: Option<&'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Health and reflection.
    Anyone,
    /// Where there are no tokens, any caller. Otherwise those with a token of this role.
    Services(Role),
    /// Where there are no tokens, callers on this machine. Otherwise those with an admin token.
    Operators,
    /// The dashboard's files. They hold no data, and must load before they can ask for a token.
    Dashboard,
}

impl Call {
    pub fn too_large(&self) -> Status {
        Status::resource_exhausted(format!("the request is too large; the limit is {} bytes", self.request_bytes))
    }

    /// The size of the largest request as JSON, or in gRPC-Web's text form. Base64 takes a third more.
    pub fn text_bytes(&self) -> usize {
        self.request_bytes + self.request_bytes / 2
    }

    pub fn too_large_as_text(&self) -> Status {
        Status::resource_exhausted(format!(
            "the request is too large; the limit is {} bytes once encoded, and {} bytes as text",
            self.request_bytes,
            self.text_bytes()
        ))
    }
}

/// The method at a path such as `/matchwright.v1.Admin/GetPool`.
pub fn find(path: &str) -> Option<&'static Call> {
    static CALLS: LazyLock<HashMap<String, Call>> = LazyLock::new(|| {
        let standard = [
            tonic_health::pb::FILE_DESCRIPTOR_SET,
            tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET,
            tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET,
        ];
        let pools = standard.into_iter().flat_map(DescriptorPool::decode).chain([descriptors().clone()]);
        let services = pools.flat_map(|pool| pool.services().collect::<Vec<_>>());
        services.flat_map(|service| service.methods().map(describe).collect::<Vec<_>>()).collect()
    });
    CALLS.get(path)
}

fn describe(method: MethodDescriptor) -> (String, Call) {
    let service = method.parent_service().full_name();
    let audience = match (service, method.name()) {
        ("matchwright.v1.Admin", _) | ("CryMatch.Director", "SetPoolConfiguration") => Audience::Operators,
        _ if service.starts_with("grpc.") => Audience::Anyone,
        ("matchwright.v1.Matchmaking", name) if PLAYERS_CALLS.contains(&name) => Audience::Services(Role::Player),
        _ => Audience::Services(Role::Frontend),
    };
    let request_bytes = match method.name() {
        _ if audience == Audience::Anyone => limits::TOKENLESS_REQUEST_BYTES,
        "PutRules" => limits::REQUEST_BYTES + limits::MODULE_BYTES,
        _ => limits::REQUEST_BYTES,
    };
    let may_answer_much = ["ListTickets", "ListRatings", "ListPools", "GetPool", "GetStats", "GetHistory", "PutRules"]
        .contains(&method.name());
    let may_wait = method.is_server_streaming() || method.name() == "GetTicket";
    let batch = match method.name() {
        "SubmitTickets" => Some("tickets"),
        "AckMatches" => Some("matches"),
        _ => None,
    };
    (
        format!("/{service}/{}", method.name()),
        Call { method, audience, request_bytes, may_answer_much, may_wait, batch },
    )
}

//! The generated messages, their JSON, and the only conversions to and from the model.

mod backfill;
mod compat;
mod constraint;
mod document;
mod explanation;
mod json;
mod matches;
mod ratings;
mod repeats;
mod schema;
mod settings;
mod sizes;
mod stats;
mod summary;
mod ticket;
mod value;
mod waits;

use std::sync::LazyLock;

use prost_reflect::{DescriptorPool, MessageDescriptor};

pub use self::backfill::{backfill_entry, backfill_lifetime};
pub use self::compat::{crymatch_pool, ticket_from_crymatch};
pub use self::document::{Document, JsonError, nearest, read_choice};
pub use self::explanation::explanation_to_wire;
pub use self::generated::allocation as agones;
pub use self::generated::cry_match as crymatch;
pub use self::generated::matchwright::{internal, v1};
pub use self::json::{differing_keys, dynamic_to_json, to_json, to_json_value, value_to_json, whole_numbers};
pub use self::matches::match_to_wire;
pub use self::ratings::{rating_model_from_wire, rating_model_to_wire};
pub use self::schema::json_schema;
pub use self::settings::settings_from_wire;
pub use self::summary::{Circumstances, shortage_in_words};
pub use self::ticket::{fill_in, stored_entry, ticket_from_wire, ticket_to_wire, valid_ticket};
pub use self::value::{attributes_from_wire, attributes_to_wire, check_json, time_from_wire, timestamp};
pub use self::waits::{wait_model_from_wire, wait_model_to_wire};

#[allow(clippy::all, missing_docs)]
mod generated {
    pub mod matchwright {
        pub mod v1 {
            tonic::include_proto!("matchwright.v1");
        }
        pub mod internal {
            tonic::include_proto!("matchwright.internal");
        }
    }
    pub mod allocation {
        tonic::include_proto!("allocation");
    }
    pub mod cry_match {
        tonic::include_proto!("cry_match");
    }
}

// prost leaves these out for a message with a double. Release 0.1.0 had them, and programs may key maps by it.
impl Eq for v1::TicketId {}

impl std::hash::Hash for v1::TicketId {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.id.hash(hasher);
    }
}

/// An encoded `FileDescriptorSet` of the server's own proto files.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

pub fn descriptors() -> &'static DescriptorPool {
    static POOL: LazyLock<DescriptorPool> =
        LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS).expect("the build wrote valid descriptors"));
    &POOL
}

fn descriptor<M: prost::Name>() -> MessageDescriptor {
    descriptors().get_message_by_name(&M::full_name()).expect("every generated message has a descriptor")
}

//! An allocator that is Agones's own service, over gRPC with mutual TLS.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

use prost_types::value::Kind;
use prost_types::{ListValue, Struct, Value};
use serde_json::json;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Code, Status};

use super::Answer;
use crate::config::{AgonesConfig, read_bytes};
use crate::director::outgoing::root_cause;
use crate::model::{Invalid, limits};
use crate::wire::agones::allocation_service_client::AllocationServiceClient;
use crate::wire::agones::{AllocationRequest, AllocationResponse, GameServerSelector, MetaPatch};
use crate::wire::{to_json, v1};

/// While a call is in flight, a connection that answers no ping for this long is replaced.
const PING_PERIOD: Duration = Duration::from_secs(10);

pub struct Agones {
    /// By region, each connected when it is first needed.
    endpoints: BTreeMap<String, (Endpoint, std::sync::OnceLock<Channel>)>,
    namespace: String,
    selector: GameServerSelector,
}

impl Agones {
    pub fn new(config: &AgonesConfig) -> Result<Self, Invalid> {
        let read = |field, path: &Path| read_bytes(path, limits::PEM_BYTES).map_err(|error| Invalid::new(field, error));
        let certificate = read("certificatePath", &config.identity.certificate)?;
        let identity = Identity::from_pem(certificate, read("privateKeyPath", &config.identity.private_key)?);
        let tls = ClientTlsConfig::new().identity(identity);
        let tls = match &config.authorities {
            Some(path) => {
                let pem = read("caPath", path)?;
                if !String::from_utf8_lossy(&pem).contains("-----BEGIN CERTIFICATE-----") {
                    return Err(Invalid::new("caPath", "holds no PEM certificate"));
                }
                tls.ca_certificate(Certificate::from_pem(pem))
            }
            None => tls.with_native_roots(),
        };
        let mut endpoints = BTreeMap::new();
        for (region, uri) in &config.endpoints {
            let endpoint =
                Endpoint::from(uri.clone()).http2_keep_alive_interval(PING_PERIOD).connect_timeout(PING_PERIOD);
            let endpoint = endpoint.tls_config(tls.clone()).map_err(|error| {
                let cause = root_cause(&error, uri.host().unwrap_or_default());
                Invalid::new("", format_args!("its certificates and key cannot be used: {cause}"))
            })?;
            endpoints.insert(region.clone(), (endpoint, Default::default()));
        }
        let selector = GameServerSelector { match_labels: config.labels.clone().into_iter().collect() };
        Ok(Self { endpoints, namespace: config.namespace.clone(), selector })
    }

    pub(super) async fn call(&self, formed: v1::Match) -> Answer {
        let Some((endpoint, channel)) = self.endpoints.get(&formed.region).or_else(|| self.endpoints.get("")) else {
            let cause = format!("it has no endpoint for the region {:?}", formed.region);
            return Answer::Refused { cause, avoid_region: formed.region };
        };
        let id = formed.id.clone();
        let request = AllocationRequest {
            namespace: self.namespace.clone(),
            game_server_selectors: vec![self.selector.clone()],
            metadata: Some(MetaPatch { annotations: annotations(formed) }),
        };
        let mut client = AllocationServiceClient::new(channel.get_or_init(|| endpoint.connect_lazy()).clone());
        match client.allocate(request).await.map(tonic::Response::into_inner) {
            Ok(server) if server.address.is_empty() => Answer::failed("its answer has no address".into()),
            Ok(server) => Answer::Assigned(v1::Ack { id, assignment: Some(assignment(server)), ..v1::Ack::default() }),
            Err(status) => understand(&status, endpoint.uri().host().unwrap_or_default()),
        }
    }
}

/// Kubernetes holds an object's annotations to 256 KiB, so the tickets' attributes stay out.
fn annotations(mut formed: v1::Match) -> HashMap<String, String> {
    let mut roster = Vec::new();
    for ticket in std::mem::take(&mut formed.tickets) {
        let lone = ticket.players.is_empty().then_some(&ticket.id);
        for player in ticket.players.iter().map(|player| &player.id).chain(lone) {
            let mut entry = json!({ "id": player, "ticketId": ticket.id });
            for team in &formed.teams {
                if let Some(seat) = team.players.iter().find(|seat| seat.id == *player) {
                    (entry["team"], entry["role"]) = (json!(team.name), json!(seat.role));
                }
            }
            roster.push(entry);
        }
    }
    HashMap::from([
        ("matchwright/roster".to_owned(), json!(roster).to_string()),
        ("matchwright/match".to_owned(), to_json(&formed)),
        ("matchwright/match-id".to_owned(), formed.id),
    ])
}

fn assignment(server: AllocationResponse) -> Value {
    fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
        Kind::StructValue(Struct { fields: fields.into_iter().map(|(key, value)| (key.into(), value)).collect() })
            .into()
    }
    let ports = server.ports.into_iter().map(|port| object([("name", port.name.into()), ("port", port.port.into())]));
    object([
        ("address", server.address.into()),
        ("ports", Kind::ListValue(ListValue { values: ports.collect() }).into()),
        ("gameServerName", server.game_server_name.into()),
    ])
}

fn understand(status: &Status, host: &str) -> Answer {
    if let Some(source) = std::error::Error::source(status) {
        return Answer::failed(format!("it cannot be reached: {}", root_cause(source, host)));
    }
    let cause = format!("it answered {:?}: {:.200}", status.code(), status.message().replace(host, "its host"));
    match status.code() {
        Code::InvalidArgument
        | Code::NotFound
        | Code::PermissionDenied
        | Code::Unauthenticated
        | Code::Unimplemented => Answer::refused(cause),
        _ => Answer::failed(cause),
    }
}

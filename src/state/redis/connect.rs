//! Finding the one server that takes a namespace's writes.
//!
//! All of a namespace's keys share a hash slot, so a single server, a Sentinel deployment and a
//! cluster differ only in how that server is found.

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, ConnectionAddr, ErrorKind, IntoConnectionInfo, RedisConnectionInfo, RedisError, RedisResult,
};

use super::RedisOptions;

pub type Address = (String, u16);

/// Short, so that a dead host does not hold up the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// A server that is silent for this long is taken to be down.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(2);

/// Connects to the server that holds `key`, by way of the first host that can tell which it is.
pub async fn to_primary(options: &RedisOptions, key: &str) -> RedisResult<(Address, MultiplexedConnection)> {
    let mut failure = RedisError::from((ErrorKind::InvalidClientConfig, "no host is given"));
    for host in &options.hosts {
        match by_way_of(options, host, key).await {
            Ok(found) => return Ok(found),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

async fn by_way_of(options: &RedisOptions, host: &Address, key: &str) -> RedisResult<(Address, MultiplexedConnection)> {
    let mut address = match &options.service {
        Some(service) => ask_sentinel(&mut to_sentinel(options, host).await?, service).await?,
        None => host.clone(),
    };
    let mut connection = to_server(options, &address).await?;
    if let Err(error) = probe(&mut connection, key).await {
        let owner = error.redirect_node().and_then(|(owner, _)| owner.rsplit_once(':'));
        let Some((name, Ok(port))) = owner.map(|(name, port)| (name, port.parse())) else { return Err(error) };
        // A cluster node that does not know its own name leaves it out.
        address = (if name.is_empty() { address.0 } else { name.to_owned() }, port);
        connection = to_server(options, &address).await?;
        probe(&mut connection, key).await?;
    }
    Ok((address, connection))
}

/// A write that changes nothing. It fails on a replica, and on a cluster node that lacks the slot.
pub async fn probe(connection: &mut MultiplexedConnection, key: &str) -> RedisResult<()> {
    redis::cmd("HDEL").arg(key).arg("").exec_async(connection).await
}

pub async fn to_server(options: &RedisOptions, address: &Address) -> RedisResult<MultiplexedConnection> {
    let mut connection = open(options, address, login(options).set_db(options.database)).await?;
    if let Some(name) = &options.client_name {
        // The name is a courtesy to the operator, and some hosted services forbid the command.
        redis::cmd("CLIENT").arg("SETNAME").arg(name).exec_async(&mut connection).await.ok();
    }
    Ok(connection)
}

/// Sentinels either share the servers' password or have none.
pub async fn to_sentinel(options: &RedisOptions, address: &Address) -> RedisResult<MultiplexedConnection> {
    match open(options, address, login(options)).await {
        Err(error) if error.kind() == ErrorKind::AuthenticationFailed => {
            open(options, address, RedisConnectionInfo::default()).await
        }
        opened => opened,
    }
}

pub async fn ask_sentinel(sentinel: &mut MultiplexedConnection, service: &str) -> RedisResult<Address> {
    let primary: Option<Address> =
        redis::cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(service).query_async(sentinel).await?;
    primary.ok_or_else(|| {
        (ErrorKind::InvalidClientConfig, "the sentinel knows no such service", service.to_owned()).into()
    })
}

fn login(options: &RedisOptions) -> RedisConnectionInfo {
    let login = options.user.iter().fold(RedisConnectionInfo::default(), RedisConnectionInfo::set_username);
    options.password.iter().fold(login, RedisConnectionInfo::set_password)
}

async fn open(
    options: &RedisOptions,
    address: &Address,
    login: RedisConnectionInfo,
) -> RedisResult<MultiplexedConnection> {
    let (host, port) = address.clone();
    let address = if options.tls {
        ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None }
    } else {
        ConnectionAddr::Tcp(host, port)
    };
    let info = address
        .into_connection_info()?
        .set_redis_settings(login)
        .set_tcp_settings(TcpSettings::default().set_nodelay(true));
    let config = AsyncConnectionConfig::new()
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT));
    redis::Client::open(info)?.get_multiplexed_async_connection_with_config(&config).await
}

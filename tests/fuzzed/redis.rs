//! Either way of naming Redis is refused, or names a host.

use matchwright::state::RedisOptions;

pub fn run(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let from_crymatch = RedisOptions::from_crymatch(&text).map(|(options, _)| options);
    for options in [RedisOptions::from_url(&text), from_crymatch].into_iter().flatten() {
        assert!(!options.hosts.is_empty() && options.hosts.iter().all(|(host, _)| !host.is_empty()));
    }
}

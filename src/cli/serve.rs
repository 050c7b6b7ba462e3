//! `matchwright serve`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::signals::{Signal, Signals};
use super::{block_on, say, start_logging, start_matching_threads};
use crate::api::Server;
use crate::config::Config;

#[derive(clap::Args)]
pub struct Args {
    /// The config file. If not given, config.json if there is one here, and otherwise the defaults.
    #[arg(long, short, env = "MATCHWRIGHT_CONFIG")]
    config: Option<PathBuf>,
    /// Log a JSON object a line.
    #[arg(long)]
    log_json: bool,
    /// Listen beyond loopback even with no token. Whoever reaches the server can then submit, read and cancel tickets.
    #[arg(long)]
    allow_anonymous: bool,
}

pub fn run(args: Args) -> Result<()> {
    start_logging("info", args.log_json);
    let path = args.config.or_else(|| Some(Path::new("config.json").to_owned()).filter(|path| path.exists()));
    let config = path.as_deref().map(Config::load).transpose()?.unwrap_or_default();
    let mut access = config.node.access.clone().with_tokens_from_environment()?;
    access.allows_anonymous |= args.allow_anonymous;
    // Each connection is an open file, and the usual soft limit is 1,024.
    rlimit::increase_nofile_limit(u64::MAX).ok();
    start_matching_threads(config.node.matchmaker_threads)?;
    block_on(async {
        let mut signals = Signals::listen()?;
        let server = Server::start(config, path.as_deref(), access).await?;
        say(format_args!("listening on {}", server.address)).ok();
        let drain = server.drain();
        let stop = async {
            if signals.next().await == Signal::Terminate {
                tokio::select! {
                    () = drain => {}
                    _ = signals.next() => {}
                }
            }
        };
        server.run(stop).await?;
        tracing::info!("stopped");
        Ok(())
    })
}

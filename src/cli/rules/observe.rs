//! `rules logs` and `rules memory`.

use std::time::Duration;

use anyhow::Result;

use super::deploy::InPool;
use crate::cli::client::Answer;
use crate::cli::{indented, plain};
use crate::wire::{v1, value_to_json};

/// A pool's status is written about this often.
const POLL_PERIOD: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Memory {
    #[command(flatten)]
    target: InPool,
    /// A player's id. If not given, the pool's own values.
    #[arg(long)]
    player: Option<String>,
    /// Forget the values.
    #[arg(long)]
    clear: bool,
    /// With --clear: those of the pool and of all its players.
    #[arg(long, requires = "clear", conflicts_with = "player")]
    all: bool,
}

pub async fn logs(InPool { pool, connection }: InPool, follow: bool) -> Result<()> {
    let (mut admin, mut shown) = (connection.admin().await?, Vec::new());
    loop {
        let rules = admin.get_pool(v1::PoolName { name: pool.clone() }).await.answer()?.rules.unwrap_or_default();
        let mut lines: Vec<_> = rules.logs.into_iter().chain(rules.last_error).collect();
        lines.sort_by_key(|line| line.time.map(|time| (time.seconds, time.nanos)));
        for line in lines.iter().filter(|line| !shown.contains(*line)) {
            connection.show(line, |line| {
                format!("{} {:5} {}", line.time.unwrap_or_default(), line.level, indented(&line.text))
            })?;
        }
        if !follow {
            return Ok(());
        }
        shown = lines;
        tokio::time::sleep(POLL_PERIOD).await;
    }
}

pub async fn memory(Memory { target: InPool { pool, connection }, player, clear, all }: Memory) -> Result<()> {
    let (mut admin, player_id) = (connection.admin().await?, player.unwrap_or_default());
    if clear {
        let response = admin.clear_memory(v1::ClearMemoryRequest { pool, player_id, all }).await.answer()?;
        return connection.show(&response, |response| format!("Records cleared: {}.", response.cleared));
    }
    let memory = admin.get_memory(v1::GetMemoryRequest { pool, player_id }).await.answer()?;
    connection.show(&memory, |memory| {
        let line = |one: &v1::RememberedValue| {
            let value = one.value.as_ref().map(value_to_json).unwrap_or_default();
            plain(&format!("{} = {value}, until {}", one.name, one.expire_time.unwrap_or_default())).to_string()
        };
        let lines: Vec<_> = memory.values.iter().map(line).collect();
        if lines.is_empty() { "Nothing is remembered.".into() } else { lines.join("\n") }
    })
}

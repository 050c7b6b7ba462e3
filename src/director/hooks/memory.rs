//! Operators' commands about what a pool's rules remember.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Events;
use crate::director::mirror::Mirror;
use crate::lifecycle::matches::events::{self, memory_key};
use crate::lifecycle::{Records, Refusal, lists};
use crate::model::{Invalid, check_name};
use crate::pool::read_memory;
use crate::wire::v1;

const CLEARED_PER_COMMIT: usize = 500;

pub struct Memories {
    pub(in crate::director) records: Records,
    pub(in crate::director) mirror: Arc<Mirror>,
    pub(in crate::director) events: Arc<Events>,
}

impl Memories {
    pub async fn get(
        &self,
        v1::GetMemoryRequest { pool, player_id }: &v1::GetMemoryRequest,
    ) -> Result<v1::Memory, Refusal> {
        check_owner(pool, player_id)?;
        self.mirror.pool(pool)?;
        self.events.catch_up_if_there_is_room(pool).await?;
        let (memory, _) = read_memory(&*self.records.store, pool, BTreeSet::from([player_id.clone()])).await?;
        Ok(v1::Memory { values: memory.alive(player_id, self.records.now()).cloned().collect() })
    }

    /// It works for a pool that is gone, too.
    pub async fn clear(&self, request: &v1::ClearMemoryRequest) -> Result<v1::ClearMemoryResponse, Refusal> {
        let v1::ClearMemoryRequest { pool, player_id, all } = request;
        check_owner(pool, player_id)?;
        if *all && !player_id.is_empty() {
            return Err(Invalid::new("all", "cannot be given with a playerId").into());
        }
        self.events.catch_up_if_there_is_room(pool).await?;
        if !all {
            let key = memory_key(pool, player_id);
            return Ok(v1::ClearMemoryResponse {
                cleared: self.records.run(|txn| events::forget(txn, &key)).await?.into(),
            });
        }
        let (mut cleared, mut after) = (0, None);
        loop {
            let page = self
                .records
                .store
                .page(&lists::memory(pool), after.as_ref().map(|key| (0, key)), CLEARED_PER_COMMIT)
                .await?;
            let mut keys: Vec<_> = page.into_iter().map(|(key, _)| key).collect();
            for existed in self.records.run_each(&keys, events::forget).await {
                cleared += u32::from(existed?);
            }
            after = keys.pop();
            if after.is_none() {
                return Ok(v1::ClearMemoryResponse { cleared });
            }
            tokio::task::yield_now().await;
        }
    }
}

fn check_owner(pool: &str, player_id: &str) -> Result<(), Invalid> {
    check_name("pool", pool)?;
    if player_id.is_empty() { Ok(()) } else { check_name("playerId", player_id) }
}

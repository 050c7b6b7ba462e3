//! Operators' commands that change a pool's rules. Each tries a version before it puts it in force.

use std::sync::Arc;

use super::settings::{Deployer, check_unchanged, until_uncontended};
use crate::lifecycle::pools::{self, Rules};
use crate::lifecycle::{Pool, Refusal, Transaction};
use crate::model::{Invalid, check_name, check_size, limits};
use crate::rules::{self, RulesError};
use crate::wire::{check_json, v1};

impl Deployer {
    pub async fn put_rules(&self, request: v1::PutRulesRequest) -> Result<v1::PutRulesResponse, Refusal> {
        check_name("pool", &request.pool)?;
        check_json("params", request.params.as_ref())?;
        check_size("label", request.label.len(), limits::NAME_BYTES, "bytes")?;
        until_uncontended(|| self.try_to_put_rules(&request)).await
    }

    pub async fn promote_rules(&self, request: &v1::PromoteRulesRequest) -> Result<(), Refusal> {
        let (name, expected) = (&request.pool, &request.expected_version);
        check_name("pool", name)?;
        let plan = |txn: &mut Transaction| Ok((pools::read(txn, name)?, pools::shadow(txn, name)?));
        until_uncontended(|| async {
            let planned = self.records.run(plan).await?;
            let (pool, shadow) = &planned;
            if !expected.is_empty() && *expected != shadow.version {
                return Err(Refusal::WrongState(format!(
                    "the shadow version is {}, and not the expected {expected:.64?}",
                    shadow.version
                )));
            }
            self.check_start(name, pool, shadow).await?;
            self.change_pool(name, |txn| {
                check_unchanged(&plan(txn)?, &planned)?;
                pools::promote(txn, name)
            })
            .await
        })
        .await
    }

    pub async fn discard_shadow_rules(&self, name: &str) -> Result<(), Refusal> {
        check_name("pool", name)?;
        self.change_pool(name, |txn| pools::put_shadow(txn, name, None)).await
    }

    pub async fn roll_back_rules(&self, name: &str, version: &str) -> Result<(), Refusal> {
        check_name("pool", name)?;
        let plan = |txn: &mut Transaction| Ok((pools::read(txn, name)?, pools::plan_rollback(txn, name, version)?));
        until_uncontended(|| async {
            let planned = self.records.run(plan).await?;
            let (pool, rollback) = &planned;
            if let Some(earlier) = rollback.rules() {
                self.check_start(name, pool, earlier).await?;
            }
            self.change_pool(name, |txn| {
                check_unchanged(&plan(txn)?, &planned)?;
                pools::roll_back(txn, name, rollback)
            })
            .await
        })
        .await
    }

    async fn try_to_put_rules(&self, request: &v1::PutRulesRequest) -> Result<v1::PutRulesResponse, Refusal> {
        let name = &request.pool;
        let pool = self.records.run(|txn| pools::read(txn, name)).await?;
        let current = pool.rules.as_ref().map(|rules| &rules.version);
        let module = match current {
            _ if !request.module.is_empty() => request.module.clone(),
            Some(current) => rules::fetch_bytes(&*self.records.store, current).await?,
            None => return Err(Invalid::new("module", "is empty, and the pool has no module to keep").into()),
        };
        let params = request.params.clone().or_else(|| current?.params.clone());
        let kept_label =
            current.filter(|_| request.label.is_empty() && request.module.is_empty()).map(|current| &current.label);
        let label = kept_label.unwrap_or(&request.label);
        let rules = self.trials.compile(&module, params.as_ref(), label).await?;
        let sample = Arc::new(self.trials.sample(name, &pool.settings).await?);
        let tried = self.trials.vet(self.trials.start(name, &pool.stated, Some(rules)).await?, &sample).await?;
        let rules = Rules { version: tried.pool.version(), module };
        let (version, expected) = (&rules.version.version, &request.expected_version);
        if !expected.is_empty() && expected != version {
            return Err(Refusal::WrongState(format!(
                "this would give version {version}, and not the expected {expected:?}; the module or the parameters have changed, so make another dry run"
            )));
        }
        let (mut current_matches, mut current_replay) = (Vec::new(), None);
        if request.dry_run {
            if let Ok(current) = self.trials.start_current(name, &pool.stated).await
                && let Ok(current) = self.trials.run(current, &sample).await
            {
                (current_matches, current_replay) = (current.matches, current.replay);
            }
        } else {
            self.change_pool(name, |txn| {
                check_unchanged(&pools::read(txn, name)?, &pool)?;
                if request.shadow {
                    pools::put_shadow(txn, name, Some(&rules))
                } else {
                    pools::put_rules(txn, name, &rules)
                }
            })
            .await?;
        }
        Ok(v1::PutRulesResponse {
            version: rules.version.version,
            hooks: rules.version.hooks,
            tried_tickets: sample.waiting.len() as u32,
            logs: tried.pool.journal.status().logs,
            matches: tried.matches,
            unused: tried.pool.in_force.unused(),
            current_matches,
            replay: tried.replay,
            current_replay,
        })
    }

    /// The settings may have changed since a version was last in force.
    async fn check_start(&self, name: &str, pool: &Pool, version: &v1::RulesVersion) -> Result<(), Refusal> {
        let start = async { self.trials.start(name, &pool.stated, Some(self.trials.load(version).await?)).await };
        match start.await {
            Ok(_) => Ok(()),
            Err(RulesError::Store(error)) => Err(error.into()),
            Err(error) => Err(Refusal::WrongState(format!(
                "version {} cannot start, so nothing was changed: {error}",
                version.version
            ))),
        }
    }
}

//! The pools' rules in one run: an instance for each queue, and one for what a director would ask.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::SimulationError;
use super::world::at_once;
use crate::config::{Config, read_bytes};
use crate::director::{Docket, owners_in, read_memory};
use crate::engine::Hook;
use crate::lifecycle::{Refusal, events, execute_one, lists};
use crate::matchmaker::StartedRules;
use crate::model::{Exemptions, OnRulesError, PoolSettings, Time, limits};
use crate::rules::{self, Guest, Host, Journal, RulesError};
use crate::state::{Key, Record, Store};
use crate::wire::v1;

pub struct Modules<'a> {
    config: &'a Config,
    host: &'a Host,
    journals: BTreeMap<String, Journal>,
    /// By pool. There is no guest if it has neither `admit` nor `events`.
    intakes: BTreeMap<String, (Option<Guest>, Exemptions)>,
}

impl<'a> Modules<'a> {
    pub fn new(config: &'a Config, host: &'a Host) -> Self {
        Self { config, host, journals: BTreeMap::new(), intakes: BTreeMap::new() }
    }

    pub fn start(
        &mut self,
        name: &str,
        settings: &Arc<PoolSettings>,
        now: Time,
    ) -> Result<StartedRules, SimulationError> {
        Ok(self.start_guest(name, settings, now)?.map(|(guest, version)| (Box::new(guest) as _, version)))
    }

    /// What a pool's rules spare its tickets. It readies them for [`Modules::admit`].
    pub fn exemptions(
        &mut self,
        name: &str,
        settings: &Arc<PoolSettings>,
        now: Time,
    ) -> Result<Exemptions, SimulationError> {
        if !self.intakes.contains_key(name) {
            let guest = self.start_guest(name, settings, now)?.map(|(guest, _)| guest);
            let exemptions = guest.as_ref().map(Guest::exemptions).unwrap_or_default();
            let guest = guest.filter(|guest| guest.has(Hook::Admit) || guest.has(Hook::Events));
            self.intakes.insert(name.to_owned(), (guest, exemptions));
        }
        Ok(self.intakes[name].1)
    }

    /// What a pool's rules make of a valid ticket, if they have a say.
    pub fn admit(
        &mut self,
        store: &dyn Store,
        ticket: &v1::Ticket,
    ) -> Result<Option<Result<v1::Ticket, Refusal>>, SimulationError> {
        let Some((Some(guest), _)) = self.intakes.get_mut(&ticket.pool) else { return Ok(None) };
        let (memory, _) =
            at_once(read_memory(store, &ticket.pool, owners_in(ticket).collect())).map_err(Refusal::from)?;
        Ok(Some(guest.admit(ticket.clone(), &memory, store.now()).map_err(Refusal::from)))
    }

    /// Tells an event's rules of it. If they fail, it is not tried again, as nobody mends them during a run.
    pub fn hear(&mut self, store: &dyn Store, key: Key, record: Record) -> Result<(), Refusal> {
        let pool = record
            .listing
            .as_ref()
            .and_then(|listing| lists::events_pool(&listing.list))
            .unwrap_or_default()
            .to_owned();
        let Some((Some(guest), _)) = self.intakes.get_mut(&pool) else { return Ok(()) };
        let hearing = at_once(Docket::read(store, &pool, vec![(key, record)]))?.hear(
            guest,
            OnRulesError::Baseline,
            Duration::MAX,
        );
        at_once(execute_one(store, Duration::ZERO, |txn| events::commit(txn, &hearing)))
    }

    pub fn statuses(&self) -> Vec<(String, v1::RulesStatus)> {
        self.journals.iter().map(|(pool, journal)| (pool.clone(), journal.status())).collect()
    }

    fn start_guest(
        &mut self,
        name: &str,
        settings: &Arc<PoolSettings>,
        now: Time,
    ) -> Result<Option<(Guest, String)>, SimulationError> {
        let Some((path, pool)) = self.config.pool(name).and_then(|pool| Some((pool.rules_path.as_ref()?, pool))) else {
            return Ok(None);
        };
        let failed = |error: RulesError| SimulationError::Rules { pool: name.to_owned(), error };
        let (module, params) = (
            self.host.compile(&read_bytes(path, limits::MODULE_BYTES)?).map_err(failed)?,
            pool.settings.rules_params.as_ref(),
        );
        let (version, journal) = (
            rules::version(&module, params).version,
            self.journals.entry(name.to_owned()).or_insert_with(|| Journal::new(name)),
        );
        let guest = Guest::start(module, name, Arc::clone(settings), rules::params_json(params), journal.clone(), now);
        Ok(Some((guest.map_err(failed)?, version)))
    }
}

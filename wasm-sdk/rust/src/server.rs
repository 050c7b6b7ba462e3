//! What a hook can ask of the server. Outside WebAssembly there is none, and these do nothing.

use crate::MatchDetails;
#[cfg(target_arch = "wasm32")]
use crate::glue as imports;

/// Says why the hook in progress refuses. `ticket explain` shows it.
pub fn give_reason(reason: &str) {
    imports::give_reason(reason);
}

/// In [`select`](crate::Rules::select): whether declining would bring a longer list of candidates.
pub fn has_more_candidates() -> bool {
    imports::has_more_candidates()
}

/// In [`teams`](crate::Rules::teams): the match's region, shared values and seed.
pub fn match_details() -> MatchDetails {
    imports::match_details()
}

/// Adds to a counter in the server's /metrics.
pub fn count(name: &str, amount: f64) {
    imports::count(name, amount);
}

/// Adds a value to a histogram in the server's /metrics.
pub fn observe(name: &str, value: f64) {
    imports::observe(name, value);
}

#[cfg(not(target_arch = "wasm32"))]
mod imports {
    pub fn give_reason(_: &str) {}
    pub fn count(_: &str, _: f64) {}
    pub fn observe(_: &str, _: f64) {}

    pub fn has_more_candidates() -> bool {
        false
    }

    pub fn match_details() -> crate::MatchDetails {
        crate::MatchDetails { seed: crate::seed(), ..Default::default() }
    }
}

//! Keeps players from meeting their last opponents again, until both have waited a while for anyone else.

use matchwright_rules::{Error, Params, Pool, Rules, Ticket};

#[derive(serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct NoRematch {
    patience_seconds: f64,
}

impl Default for NoRematch {
    fn default() -> Self {
        Self { patience_seconds: 60.0 }
    }
}

impl Rules for NoRematch {
    fn start(&mut self, _: &Pool, params: &Params) -> Result<(), Error> {
        *self = params.parse()?;
        Ok(())
    }

    fn recheck_seconds(&self) -> Option<f64> {
        Some(1.0)
    }

    /// The frontend puts the ids of a player's last opponents in the ticket's `lastOpponents`.
    fn allows(&self, a: &Ticket, b: &Ticket) -> bool {
        let just_met =
            |one: &Ticket, other: &Ticket| other.players.iter().any(|player| one.has("lastOpponents", &player.id));
        !(just_met(a, b) || just_met(b, a)) || a.wait_seconds().min(b.wait_seconds()) >= self.patience_seconds
    }
}

matchwright_rules::export!(NoRematch: allows);

#[test]
fn a_rematch_waits_for_patience() {
    let (a, b) = (Ticket::new("a").with("lastOpponents", ["b"]), Ticket::new("b"));
    assert!(!NoRematch::default().allows(&b, &a));
    matchwright_rules::set_round(60.0, 0);
    assert!(NoRematch::default().allows(&b, &a));
}

//! Shrinks a battle royale's lobby at night, when a full one would take too long to gather.

use matchwright_rules::{Error, Params, Pool, Queue, Rules, Seats, now_seconds};

#[derive(serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct NightLobby {
    /// The night's first hour, and the first after it, in UTC. The night may span midnight.
    from_hour: f64,
    until_hour: f64,
    night_size: u32,
}

impl Default for NightLobby {
    fn default() -> Self {
        Self { from_hour: 1.0, until_hour: 7.0, night_size: 40 }
    }
}

impl Rules for NightLobby {
    fn start(&mut self, pool: &Pool, params: &Params) -> Result<(), Error> {
        *self = params.parse()?;
        if !(1..=pool.seats.max).contains(&self.night_size) {
            return Err(format!("nightSize must be from 1 to the pool's {}", pool.seats.max).into());
        }
        Ok(())
    }

    /// Night may fall while nobody arrives.
    fn recheck_seconds(&self) -> Option<f64> {
        Some(10.0)
    }

    fn size(&self, queue: &Queue) -> Seats {
        let since_dusk = |hour: f64| (hour - self.from_hour).rem_euclid(24.0);
        let is_night = since_dusk(now_seconds() / 3600.0) < since_dusk(self.until_hour);
        // A crowd gets full lobbies at any hour.
        if is_night && queue.players < queue.seats.max { Seats::exactly(self.night_size) } else { queue.seats }
    }
}

matchwright_rules::export!(NightLobby: size);

#[test]
fn the_night_may_span_midnight() {
    let rules = NightLobby { from_hour: 23.0, until_hour: 5.0, night_size: 40 };
    let size_at = |hour: f64| {
        matchwright_rules::set_round(hour * 3600.0, 0);
        rules.size(&Queue { players: 50, seats: Seats::exactly(100), ..Queue::default() }).max
    };
    assert_eq!([22.0, 23.5, 26.0, 29.0].map(size_at), [100, 40, 40, 100]);
}

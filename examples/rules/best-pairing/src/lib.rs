//! Pairs a whole round for the least sum of squared skill gaps.

use matchwright_rules::{Error, Params, Pool, Round, Rules, Ticket};

#[derive(Default)]
struct BestPairing;

impl Rules for BestPairing {
    const READS: Option<&[&str]> = Some(&[]);

    fn start(&mut self, pool: &Pool, _: &Params) -> Result<(), Error> {
        if pool.seats.max == 2 { Ok(()) } else { Err("these rules are for matches of two".into()) }
    }

    fn round<'t>(&self, round: &Round<'t>) -> Vec<Vec<&'t Ticket>> {
        let may_pair = |a: &Ticket, b: &Ticket| !round.has_refused(&[a, b]);
        let (mut solos, duos): (Vec<_>, Vec<_>) = round.tickets.iter().partition(|ticket| ticket.players.len() == 1);
        solos.sort_by(|a: &&Ticket, b| a.skill().total_cmp(&b.skill()));
        let (mut matches, mut left_out) = pair_neighbours(&solos, may_pair);
        // Those whom the pool keeps from their neighbours try the nearest of the rest.
        while let Some(last) = left_out.pop() {
            let nearest = left_out.iter().rposition(|other| may_pair(other, last));
            matches.extend(nearest.map(|nearest| vec![left_out.remove(nearest), last]));
        }
        matches.extend(duos.into_iter().map(|duo| vec![duo]));
        matches
    }
}

/// The best pairs are neighbours in order of skill, so dynamic programming finds them, and whom to leave out.
fn pair_neighbours<'t>(
    solos: &[&'t Ticket],
    may_pair: impl Fn(&'t Ticket, &'t Ticket) -> bool,
) -> (Vec<Vec<&'t Ticket>>, Vec<&'t Ticket>) {
    // For the tickets from each place on: how few are left out, the least sum then, and whether the first is left out.
    let mut best = vec![(0, 0.0, true); solos.len() + 1];
    for first in (0..solos.len()).rev() {
        best[first] = (best[first + 1].0 + 1, best[first + 1].1, true);
        if let Some(pair) = solos.get(first..first + 2).filter(|pair| may_pair(pair[0], pair[1])) {
            let paired = (best[first + 2].0, best[first + 2].1 + (pair[1].skill() - pair[0].skill()).powi(2), false);
            if paired < best[first] {
                best[first] = paired;
            }
        }
    }
    let (mut pairs, mut left_out, mut places) = (Vec::new(), Vec::new(), 0..solos.len());
    while let Some(first) = places.next() {
        match best[first].2 {
            true => left_out.push(solos[first]),
            false => pairs.extend(places.next().map(|second| vec![solos[first], solos[second]])),
        }
    }
    (pairs, left_out)
}

matchwright_rules::export!(BestPairing: round);

#[test]
fn the_odd_one_out_may_be_in_the_middle() {
    let tickets = [10.0, 11.0, 50.0, 90.0, 92.0].map(|skill| Ticket::new(&skill.to_string()).with("skill", skill));
    let pairs = BestPairing.round(&Round { tickets: tickets.iter().collect(), ..Round::default() });
    assert_eq!(pairs.concat().iter().map(|ticket| ticket.id.as_str()).collect::<Vec<_>>(), ["10", "11", "90", "92"]);
}

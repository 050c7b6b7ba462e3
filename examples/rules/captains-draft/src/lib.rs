//! Forms teams as a playground does: the strongest players are captains, and the weakest team picks next.

use matchwright_rules::{Lineup, Rules, Team, Ticket};

#[derive(Default)]
struct CaptainsDraft;

impl Rules for CaptainsDraft {
    fn teams<'t>(&self, tickets: &[&'t Ticket], proposed: Lineup<'t>) -> Option<Lineup<'t>> {
        // A running game has its captains already, and the server's split is known to fit the parties.
        let drafted = tickets.iter().all(|ticket| ticket.backfill.is_none()).then(|| draft(tickets, &proposed.teams));
        Some(drafted.flatten().map_or(proposed, |teams| Lineup { teams, ..Lineup::default() }))
    }
}

/// Fills teams of the same sizes as `shapes`. `None` if a party is left that fits nowhere.
fn draft<'t>(tickets: &[&'t Ticket], shapes: &[Team]) -> Option<Vec<Team<'t>>> {
    let mut picks = tickets.to_vec();
    picks.sort_by(|a, b| b.players.len().cmp(&a.players.len()).then(b.skill().total_cmp(&a.skill())));
    let mut teams: Vec<_> = shapes.iter().map(|shape| Team { name: shape.name.clone(), seats: Vec::new() }).collect();
    let strength = |team: &Team| (team.seats.len(), team.seats.iter().map(|seat| seat.player().skill).sum::<f64>());
    for pick in picks {
        let with_room = teams
            .iter_mut()
            .zip(shapes)
            .filter(|(team, shape)| team.seats.len() + pick.players.len() <= shape.seats.len());
        let (weakest, _) = with_room
            .min_by(|(a, _), (b, _)| strength(a).partial_cmp(&strength(b)).unwrap_or(std::cmp::Ordering::Equal))?;
        weakest.add(pick);
    }
    for team in &mut teams {
        let captain = team.seats.iter_mut().max_by(|a, b| a.player().skill.total_cmp(&b.player().skill));
        captain.into_iter().for_each(|captain| captain.role = "captain".into());
    }
    Some(teams)
}

matchwright_rules::export!(CaptainsDraft: teams);

#[test]
fn the_two_strongest_are_captains_of_different_teams() {
    let tickets =
        [("a", 10.0), ("b", 40.0), ("c", 30.0), ("d", 20.0)].map(|(id, skill)| Ticket::new(id).with("skill", skill));
    let mut teams = vec![Team::default(), Team::default()];
    tickets.iter().enumerate().for_each(|(index, ticket)| teams[index % 2].add(ticket));
    let lineup = CaptainsDraft.teams(&tickets.each_ref(), Lineup { teams, ..Lineup::default() }).unwrap();
    let seats =
        lineup.teams.iter().flat_map(|team| &team.seats).map(|seat| (seat.ticket.id.as_str(), seat.role.as_str()));
    assert_eq!(seats.collect::<Vec<_>>(), [("b", "captain"), ("a", ""), ("c", "captain"), ("d", "")]);
}

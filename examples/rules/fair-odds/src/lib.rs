//! Ranks matches by how even the chance of winning is.

use matchwright_rules::{Match, Player, Rules, Team, Ticket, Verdict};

#[derive(Default)]
struct FairOdds;

/// By Elo's formula, for a side that is so far ahead.
fn chance_of_winning(lead: f64) -> f64 {
    1.0 / (1.0 + 10_f64.powf(-lead / 400.0))
}

/// A party that has a `skill` of its own plays at that.
fn skill_of_ticket(ticket: &Ticket) -> f64 {
    // A ticket that states no `skill` gets the mean of those players who state one, which leaves out the others.
    let is_covered = |player: &Player, skill| player.skill == skill || player.attributes.number("skill").is_some();
    match ticket.number("skill") {
        Some(skill) if ticket.players.len() > 1 && ticket.players.iter().all(|player| is_covered(player, skill)) => {
            skill
        }
        _ => ticket.skill(),
    }
}

fn skill_of_team(team: &Team) -> f64 {
    let skills = team.seats.iter().map(|seat| skill_of_ticket(seat.ticket));
    skills.sum::<f64>() / team.seats.len() as f64
}

impl Rules for FairOdds {
    const READS: Option<&[&str]> = Some(&["skill"]);

    fn judge<'t>(&self, game: &Match<'t>) -> Verdict<'t> {
        // Without teams, each ticket is a side.
        let mut sides: Vec<_> =
            game.lineup.teams.iter().filter(|team| !team.seats.is_empty()).map(skill_of_team).collect();
        if sides.is_empty() {
            sides = game.tickets.iter().map(|ticket| skill_of_ticket(ticket)).collect();
        }
        sides.sort_by(f64::total_cmp);
        Verdict::Score(1.0 - chance_of_winning(sides[sides.len() - 1] - sides[0]))
    }
}

matchwright_rules::export!(FairOdds: judge);

#[test]
fn a_lead_of_400_wins_ten_times_in_eleven() {
    assert_eq!(chance_of_winning(0.0), 0.5);
    assert!((chance_of_winning(400.0) - 10.0 / 11.0).abs() < 1e-12);
}

#[test]
fn a_player_who_states_no_skill_still_counts() {
    let mut duo = Ticket::party("duo", [Ticket::new("a").with("skill", 2000.0), Ticket::new("b")]);
    duo.attributes.set("skill", 2000.0);
    assert_eq!(skill_of_ticket(&duo), 1000.0);
}

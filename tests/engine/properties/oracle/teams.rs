//! What makes a split into teams valid.

use super::Oracle;
use super::attributes::limit_after;
use crate::model::{Player, RelaxBy, ShortMatchTeams, TeamShape, Text};

impl Oracle<'_> {
    /// Every way of putting the tickets on the teams that overfills none, as each ticket's team.
    pub fn splits(&self, group: &[usize]) -> Vec<Vec<usize>> {
        let mut splits = vec![Vec::new()];
        for _ in group {
            let mut longer = Vec::new();
            for split in &splits {
                for (team, shape) in self.pool.teams.iter().enumerate() {
                    let split = [&split[..], &[team]].concat();
                    if self.seats(&on_team(group, &split, team)) <= shape.seats.max {
                        longer.push(split);
                    }
                }
            }
            splits = longer;
        }
        splits
    }

    pub fn team_skills(&self, group: &[usize], split: &[usize], team: usize) -> Vec<f64> {
        on_team(group, split, team).into_iter().flat_map(|ticket| self.skills(ticket)).collect()
    }

    pub fn is_valid_split(&self, group: &[usize], split: &[usize]) -> bool {
        let teams: Vec<_> =
            self.pool.teams.iter().enumerate().map(|(team, shape)| (shape, on_team(group, split, team))).collect();
        let is_sound = |(shape, tickets): &(&TeamShape, Vec<usize>)| {
            let players: Vec<_> = tickets.iter().flat_map(|ticket| &self.ticket(*ticket).players).collect();
            shape.seats.contains(self.seats(tickets))
                && tickets.iter().all(|a| tickets.iter().all(|b| a == b || !self.avoids(*a, *b)))
                && can_seat(&players, &mut seats_of(shape))
        };
        let are_even = |(shape, tickets): &(&TeamShape, Vec<usize>),
                        (other_shape, others): &(&TeamShape, Vec<usize>)| {
            let smallest = tickets.iter().map(|ticket| self.seats(&[*ticket])).min().unwrap_or(1);
            (shape.seats, &shape.roles) != (other_shape.seats, &other_shape.roles)
                || self.seats(tickets) <= self.seats(others) + if shape.seats.min == 0 { smallest } else { 1 }
        };
        let roomy = teams.iter().filter(|(shape, tickets)| shape.seats.max > 1 && !tickets.is_empty());
        let with_a_party = roomy.clone().filter(|(_, tickets)| self.seats(tickets) > tickets.len()).count();
        let must_be_even = self.pool.short_match_teams == ShortMatchTeams::Spread;
        (!must_be_even || teams.iter().all(|a| teams.iter().all(|b| are_even(a, b))))
            && (!self.pool.parties_face_parties || with_a_party == 0 || with_a_party == roomy.count())
            && self.is_within_the_gap(group, split)
            && teams.iter().all(is_sound)
            && self.meets_constraints(group, split)
    }

    fn is_within_the_gap(&self, group: &[usize], split: &[usize]) -> bool {
        let teams = (0..self.pool.teams.len()).map(|team| self.team_skills(group, split, team));
        let means: Vec<_> =
            teams.filter(|team| !team.is_empty()).map(|team| team.iter().sum::<f64>() / team.len() as f64).collect();
        group.iter().all(|member| {
            let wait = if self.pool.relax_by == RelaxBy::Oldest { self.wait(group) } else { self.wait(&[*member]) };
            means.iter().all(|a| means.iter().all(|b| a - b <= limit_after(&self.pool.max_team_skill_gap, wait) + 1e-9))
        })
    }
}

fn on_team(group: &[usize], split: &[usize], team: usize) -> Vec<usize> {
    group.iter().zip(split).filter(|(_, own)| **own == team).map(|(ticket, _)| *ticket).collect()
}

/// A team's seats, each with its role. An open seat has an empty one.
pub fn seats_of(shape: &TeamShape) -> Vec<Text> {
    let mut seats: Vec<_> = shape.roles.iter().flat_map(|(role, count)| vec![role.clone(); *count]).collect();
    seats.resize(shape.seats.max, Text::default());
    seats
}

pub fn takes(player: &Player, role: &Text) -> bool {
    role.is_empty() || player.roles.is_empty() || player.roles.contains(role)
}

fn can_seat(players: &[&Player], seats: &mut Vec<Text>) -> bool {
    let Some((first, rest)) = players.split_first() else { return true };
    (0..seats.len()).any(|place| {
        let role = seats.remove(place);
        let fits = takes(first, &role) && can_seat(rest, seats);
        seats.insert(place, role);
        fits
    })
}

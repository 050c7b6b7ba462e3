//! Prefers company that speaks the same language, and forbids none.

use matchwright_rules::{PlayerAttributes, Rules, Ticket};

#[derive(Default)]
struct SameLanguage;

fn can_talk(one: PlayerAttributes, other: PlayerAttributes) -> bool {
    one.values("language").iter().any(|language| other.values("language").contains(language))
}

impl Rules for SameLanguage {
    const READS: Option<&[&str]> = Some(&["language"]);

    /// An affinity's whole range is 1, so this outweighs the usual few.
    fn rate(&self, anchor: &Ticket, candidate: &Ticket) -> f64 {
        let all_can_talk =
            anchor.attributes_by_player().all(|one| candidate.attributes_by_player().all(|other| can_talk(one, other)));
        if all_can_talk { 10.0 } else { 0.0 }
    }
}

matchwright_rules::export!(SameLanguage: rate);

#[test]
fn one_shared_language_is_enough() {
    let anchor = Ticket::new("a").with("language", ["fi", "sv"]);
    assert_eq!(SameLanguage.rate(&anchor, &Ticket::new("b").with("language", "sv")), 10.0);
    assert_eq!(SameLanguage.rate(&anchor, &Ticket::new("c")), 0.0);
}

#[test]
fn each_player_of_a_party_must_share_one() {
    let duo = Ticket::party("duo", ["fi", "sv"].map(|language| Ticket::new(language).with("language", language)));
    assert_eq!(SameLanguage.rate(&duo, &Ticket::new("a").with("language", ["fi", "sv"])), 10.0);
    assert_eq!(SameLanguage.rate(&duo, &Ticket::new("b").with("language", "fi")), 0.0);
}

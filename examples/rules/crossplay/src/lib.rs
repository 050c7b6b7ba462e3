//! Keeps a player who turned crossplay off among those on the same platform.

use matchwright_rules::{PlayerAttributes, Rules, Ticket};

#[derive(Default)]
struct Crossplay;

fn may_meet(one: PlayerAttributes, other: PlayerAttributes) -> bool {
    let opted_out = one.has("crossplay", "off") || other.has("crossplay", "off");
    !opted_out || one.values("platform") == other.values("platform")
}

impl Rules for Crossplay {
    const READS: Option<&[&str]> = Some(&["crossplay", "platform", "$nothingElse"]);

    fn allows(&self, a: &Ticket, b: &Ticket) -> bool {
        a.attributes_by_player().all(|one| b.attributes_by_player().all(|other| may_meet(one, other)))
    }
}

matchwright_rules::export!(Crossplay: allows);

#[test]
fn either_player_can_opt_out() {
    let on = |platform| Ticket::new("on").with("platform", platform);
    let off = |platform| on(platform).with("crossplay", "off");
    assert!(Crossplay.allows(&on("pc"), &on("xbox")));
    assert!(Crossplay.allows(&off("pc"), &on("pc")));
    assert!(!Crossplay.allows(&off("pc"), &on("xbox")));
    assert!(!Crossplay.allows(&on("pc"), &off("xbox")));
}

#[test]
fn each_player_of_a_party_counts() {
    let player = |platform, crossplay| Ticket::new("player").with("platform", platform).with("crossplay", crossplay);
    let mixed = Ticket::party("mixed", [player("pc", "off"), player("xbox", "on")]);
    assert!(Crossplay.allows(&mixed, &player("pc", "on")));
    assert!(!Crossplay.allows(&mixed, &player("pc", "off")));
    assert!(!Crossplay.allows(&mixed, &player("xbox", "on")));
    assert!(!Crossplay.allows(&mixed, &mixed));
}

#[test]
fn a_player_takes_the_tickets_choice_and_not_a_friends() {
    let on = |platform| Ticket::new("on").with("platform", platform);
    let party = |choice| Ticket::party("party", [on("pc").with("crossplay", choice), on("xbox")]);
    // The server gives a ticket the attributes that its players have.
    assert!(Crossplay.allows(&party("off").with("crossplay", "off"), &on("pc")));
    assert!(!Crossplay.allows(&party("on").with("crossplay", "off"), &on("pc")));
}

#[test]
fn a_game_with_no_roster_goes_by_its_own_attributes() {
    let game = Ticket::party("game", []).with("platform", "pc").with("crossplay", "off");
    assert!(Crossplay.allows(&game, &Ticket::new("a").with("platform", "pc")));
    assert!(!Crossplay.allows(&game, &Ticket::new("b").with("platform", "xbox")));
}

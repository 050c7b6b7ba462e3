use matchwright_rules::{Rules, Ticket};

#[derive(Default)]
struct MyRules;

impl Rules for MyRules {
    /// Players meet only those who speak their language.
    fn allows(&self, a: &Ticket, b: &Ticket) -> bool {
        a.attributes_by_player()
            .all(|one| b.attributes_by_player().all(|other| one.text("language") == other.text("language")))
    }
}

// List each hook that you override: admit, allows, rate, select, teams, judge, round, nudge, size, remember.
// To log, use matchwright_rules::info!, as println! prints nothing in a module.
matchwright_rules::export!(MyRules: allows);

#[test]
fn languages_do_not_mix() {
    let speaker = |language| Ticket::new("player").with("language", language);
    assert!(MyRules.allows(&speaker("de"), &speaker("de")));
    assert!(!MyRules.allows(&speaker("de"), &speaker("en")));
    let mixed = Ticket::party("mixed", [speaker("de"), speaker("en")]).with("language", ["de", "en"]);
    assert!(!MyRules.allows(&speaker("de"), &mixed));
}

//! A file of events or arrivals is refused with a line, or plays to its end with no ticket ending twice.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use matchwright::config::{Config, RulesLimits, TextFile};
use matchwright::offline::Happening;
use matchwright::offline::simulation::{Estimates, read_arrivals, simulate};
use matchwright::rules::Host;
use matchwright::wasm::{self, Fuel};

const CONFIG: &str = r#"{"pools": {
    "a": {"teams": [{"count": 2, "size": 2, "minSize": 0, "roles": {"x": 1}}], "fillWaitSeconds": 5, "acceptSeconds": 9},
    "b": {"teams": [{"count": 2, "size": 1}], "strategy": "lookAhead", "maxTeamSkillGap": 5, "avoidScope": "team"}
}}"#;

pub fn run(bytes: &[u8]) {
    static SETTING: LazyLock<(Config, Host)> = LazyLock::new(|| {
        let config = Config::parse(&TextFile { name: String::new(), text: CONFIG.into() }, Path::new(""));
        (config.unwrap(), wasm::host(RulesLimits::default(), None, Fuel::Uncounted).unwrap())
    });
    let Ok(file) = TextFile::decode(Path::new("arrivals"), bytes.to_vec()) else { return };
    let script = match read_arrivals(&file, "default", &SETTING.0) {
        Ok(script) => script,
        Err(error) => return assert!(error.line.is_some(), "{error}"),
    };
    let mut live = HashSet::new();
    let mut check = |_, happening: Happening| {
        match happening {
            Happening::Arrived { ticket, .. } => assert!(live.insert(ticket.id.to_string())),
            Happening::Ended { id, .. } => assert!(live.remove(id)),
            _ => {}
        }
        Ok(())
    };
    simulate(&SETTING.0, &SETTING.1, &script, Estimates::Made, &mut check).unwrap();
}

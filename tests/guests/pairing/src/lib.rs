//! A small, sound module that pairs tickets with the same number in one attribute.
//!
//! Its `rulesParams`, if they are a text, name the attribute. Otherwise the name is the one built in.

use std::cell::RefCell;

use exports::matchwright::rules::{lifecycle, requirements};
use matchwright::rules::types::{Context, Handle, Hooks, Options, Pool, Ticket, Value};

wit_bindgen::generate!({
    path: "../../../wasm-sdk/wit",
    inline: "package test:pairing; world pairing {
        include matchwright:rules/base@1.0.0;
        export matchwright:rules/requirements@1.0.0;
    }",
    generate_all,
});

/// The tests overwrite these bytes in the built file, to get many modules from one build.
static BUILT_IN_NAME: [u8; 12] = *b"edition-0000";

thread_local! {
    static NAME: RefCell<String> = const { RefCell::new(String::new()) };
    /// By handle.
    static NUMBERS: RefCell<Vec<Option<f64>>> = const { RefCell::new(Vec::new()) };
}

struct Pairing;
export!(Pairing);

impl lifecycle::Guest for Pairing {
    fn start(_: Pool, params: String) -> Result<Options, String> {
        let given = params.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let built_in = || String::from_utf8_lossy(std::hint::black_box(&BUILT_IN_NAME)).into_owned();
        NAME.set(given.map_or_else(built_in, str::to_owned));
        Ok(Options { hooks: Hooks::REQUIREMENTS, replace_requirements: false, recheck_seconds: None })
    }

    fn load(tickets: Vec<Ticket>) {
        for Ticket { handle, attributes, .. } in tickets {
            let found = NAME.with_borrow(|name| attributes.into_iter().find(|attribute| attribute.name == *name));
            NUMBERS.with_borrow_mut(|numbers| {
                numbers.resize(numbers.len().max(handle as usize + 1), None);
                numbers[handle as usize] = match found.map(|attribute| attribute.value) {
                    Some(Value::Number(number)) => Some(number),
                    _ => None,
                };
            });
        }
    }

    fn forget(tickets: Vec<Handle>) {
        NUMBERS.with_borrow_mut(|numbers| tickets.into_iter().for_each(|handle| numbers[handle as usize] = None));
    }
}

impl requirements::Guest for Pairing {
    fn allowed(_: Context, ticket: Handle, mut candidates: Vec<Handle>) -> Vec<Handle> {
        NUMBERS.with_borrow(|numbers| {
            let own = numbers[ticket as usize];
            candidates.retain(|other| own.is_some() && numbers[*other as usize] == own);
        });
        candidates
    }
}

//! A module that misbehaves as its `rulesParams` say. With none, it is sound and changes nothing.
//!
//! | Parameter | Meaning |
//! |---|---|
//! | `hook` | The one hook that it asks for. `requirements` if unset. |
//! | `fault` | A misdeed of `misdeeds.rs`, or a wrong answer of `hooks.rs`. |
//! | `at` | `start` or `load`, for a misdeed outside the hook. |
//! | `poisonOnly` | The fault needs a ticket with the attribute `poison` among those of the call. |
//! | `words` | Logged as an error before a misdeed. |
//! | `refuse` | Refuses the parameters, for this reason. |
//! | `replace`, `recheckSeconds` | Passed on as its options. |
//! | `reportsForgetting` | Logs how many tickets it is told to forget. |
//! | `opensAt` | The `requirements` hook allows nobody before this Unix time. |
//! | `needs` | The `requirements` hook allows only pairs that both have this attribute. |

mod hooks;
mod machine;
mod misdeeds;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use exports::matchwright::rules::lifecycle;
use matchwright::rules::host::{Level, log};
use matchwright::rules::types::{Handle, Hooks, Options, Pool, Ticket};
use serde_json::Value;

wit_bindgen::generate!({ path: "../../../wasm-sdk/wit", world: "rules" });

static PARAMS: OnceLock<Value> = OnceLock::new();

thread_local! {
    static TICKETS: RefCell<BTreeMap<Handle, Ticket>> = const { RefCell::new(BTreeMap::new()) };
}

struct Faulty;
export!(Faulty);

impl lifecycle::Guest for Faulty {
    fn start(_: Pool, params: String) -> Result<Options, String> {
        std::panic::set_hook(Box::new(|panic| log(Level::Error, panic.payload_as_str().unwrap_or_default())));
        PARAMS.get_or_init(|| serde_json::from_str(&params).expect("the host sends JSON"));
        if let Some(reason) = param("refuse").as_str() {
            return Err(reason.to_owned());
        }
        misbehave("start", []);
        let hooks = match text("hook") {
            "selection" => Hooks::SELECTION,
            "teams" => Hooks::TEAMS,
            "nudge" => Hooks::NUDGE,
            "sizing" => Hooks::SIZING,
            _ => Hooks::REQUIREMENTS,
        };
        let replace_requirements = param("replace") == true;
        Ok(Options { hooks, replace_requirements, recheck_seconds: param("recheckSeconds").as_f64() })
    }

    fn load(tickets: Vec<Ticket>) {
        let handles: Vec<_> = tickets.iter().map(|ticket| ticket.handle).collect();
        TICKETS.with_borrow_mut(|known| known.extend(tickets.into_iter().map(|ticket| (ticket.handle, ticket))));
        misbehave("load", handles);
    }

    fn forget(tickets: Vec<Handle>) {
        TICKETS.with_borrow_mut(|known| tickets.iter().for_each(|handle| drop(known.remove(handle))));
        if param("reportsForgetting") == true {
            log(Level::Info, &format!("forgot {}", tickets.len()));
        }
    }
}

/// Commits the misdeed that is due at this place, if any. Returns the fault that is due, or else an empty text.
/// Every hook's place is the empty text.
fn misbehave(place: &str, tickets: impl IntoIterator<Item = Handle>) -> &'static str {
    let poisoned = tickets.into_iter().filter(|handle| has(*handle, "poison")).count() > 0;
    if text("at") != place || param("poisonOnly") == true && !poisoned {
        return "";
    }
    misdeeds::commit(text("fault"));
    text("fault")
}

fn has(handle: Handle, attribute: &str) -> bool {
    TICKETS.with_borrow(|known| {
        let ticket = known.get(&handle).expect("the host named a ticket that it has not loaded");
        ticket.attributes.iter().any(|known| known.name == attribute)
    })
}

fn param(name: &str) -> &'static Value {
    &PARAMS.get().expect("the host calls start first")[name]
}

fn text(name: &str) -> &'static str {
    param(name).as_str().unwrap_or_default()
}

//! A module with scripted hooks. Its tickets' attributes tell it what to answer, as `matching.rs` and
//! `intake.rs` describe, and its `rulesParams` how to misbehave.
//!
//! | Parameter | Meaning |
//! |---|---|
//! | `hooks` | The hooks that it asks for. |
//! | `reads` | What it declares that it reads. |
//! | `fault` | `loop`, `memoryHog`, `trap`, `panic`, or one of a hook's wrong answers. |
//! | `poisonOnly` | The fault needs a ticket with the attribute `poison` among those of the call. |
//! | `words` | Logged as an error before the fault. |
//!
//! In any hook, these attributes of the call's tickets have an effect:
//!
//! | Attribute | Effect |
//! |---|---|
//! | `say` | It is logged. |
//! | `dawdle` | The hook then counts to this number. |
//! | `counters`, `histograms` | `amount` is added to each metric of these names. |

mod intake;
mod matching;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::OnceLock;

use exports::matchwright::rules::lifecycle;
use matchwright::rules::game_types::{Declaration, GameHooks};
use matchwright::rules::host::{Level, log};
use matchwright::rules::server;
use matchwright::rules::types::{Attribute, Handle, Hooks, Options, Pool, Scalar, Ticket, Value};

wit_bindgen::generate!({
    path: "../../../wasm-sdk/wit",
    inline: "package test:scripted; world scripted {
        include matchwright:rules/game-base@1.0.0;
        export matchwright:rules/requirements@1.0.0;
        export matchwright:rules/selection@1.0.0;
        export matchwright:rules/teams@1.0.0;
        export matchwright:rules/admit@1.0.0;
        export matchwright:rules/rate@1.0.0;
        export matchwright:rules/judge@1.0.0;
        export matchwright:rules/round@1.0.0;
        export matchwright:rules/events@1.0.0;
    }",
    generate_all,
});

static PARAMS: OnceLock<serde_json::Value> = OnceLock::new();

thread_local! {
    static TICKETS: RefCell<BTreeMap<Handle, Ticket>> = const { RefCell::new(BTreeMap::new()) };
}

struct Scripted;
export!(Scripted);

impl lifecycle::Guest for Scripted {
    fn start(_: Pool, params: String) -> Result<Options, String> {
        std::panic::set_hook(Box::new(|panic| log(Level::Error, panic.payload_as_str().unwrap_or_default())));
        let params = PARAMS.get_or_init(|| serde_json::from_str(&params).expect("the host sends JSON"));
        let names = |list: &str| -> Option<Vec<String>> {
            params[list].as_array()?.iter().map(|name| name.as_str().map(str::to_owned)).collect()
        };
        let flags: Vec<_> = names("hooks").into_iter().flatten().map(|name| name.to_ascii_uppercase()).collect();
        let hooks = flags.iter().filter_map(|flag| GameHooks::from_name(flag)).collect();
        server::declare(&Declaration { hooks, reads: names("reads") });
        let hooks = flags.iter().filter_map(|flag| Hooks::from_name(flag)).collect();
        Ok(Options { hooks, replace_requirements: false, recheck_seconds: None })
    }

    fn load(tickets: Vec<Ticket>) {
        TICKETS.with_borrow_mut(|known| known.extend(tickets.into_iter().map(|ticket| (ticket.handle, ticket))));
    }

    fn forget(tickets: Vec<Handle>) {
        TICKETS.with_borrow_mut(|known| tickets.iter().for_each(|handle| drop(known.remove(handle))));
    }
}

/// Does what every hook does first. Returns the wrong answer that is due, or else an empty text.
fn begin_hook(tickets: &[Ticket]) -> &'static str {
    tickets.iter().for_each(obey);
    let params = PARAMS.get().expect("the host calls start first");
    let is_poisoned = tickets.iter().any(|ticket| find(&ticket.attributes, "poison").is_some());
    let Some(fault) = params["fault"].as_str().filter(|_| is_poisoned || params["poisonOnly"] != true) else {
        return "";
    };
    if let Some(words) = params["words"].as_str() {
        log(Level::Error, words);
    }
    commit_the_misdeed(fault);
    fault
}

#[inline(never)]
fn commit_the_misdeed(name: &str) {
    match name {
        "loop" => while black_box(true) {},
        "memoryHog" => loop {
            std::mem::forget(black_box(Vec::<u8>::with_capacity(16 << 20)));
        },
        "trap" => std::process::abort(),
        "panic" => panic!("a panic of the guest's own"),
        _ => {}
    }
}

fn obey(Ticket { attributes, .. }: &Ticket) {
    texts(attributes, "say").for_each(|line| log(Level::Info, line));
    (0..number(attributes, "dawdle").unwrap_or_default() as u64).for_each(|step| _ = black_box(step));
    let amount = number(attributes, "amount").unwrap_or(1.0);
    texts(attributes, "counters").for_each(|name| server::count(name, amount));
    texts(attributes, "histograms").for_each(|name| server::observe(name, amount));
}

fn loaded(handles: impl IntoIterator<Item = Handle>) -> Vec<Ticket> {
    let ticket = |handle| TICKETS.with_borrow(|known| known.get(&handle).cloned());
    handles.into_iter().map(|handle| ticket(handle).expect("the host named a ticket that it has not loaded")).collect()
}

fn attribute(name: &str, value: Value) -> Attribute {
    Attribute { name: name.to_owned(), value }
}

fn list_of(texts: impl IntoIterator<Item = String>) -> Value {
    Value::Many(texts.into_iter().map(Scalar::Text).collect())
}

fn find<'a>(attributes: &'a [Attribute], name: &str) -> Option<&'a Value> {
    attributes.iter().find(|attribute| attribute.name == name).map(|attribute| &attribute.value)
}

fn number(attributes: &[Attribute], name: &str) -> Option<f64> {
    if let Value::Number(number) = find(attributes, name)? { Some(*number) } else { None }
}

/// An attribute's one text, or those of its list.
fn texts<'a>(attributes: &'a [Attribute], name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let (one, many) = match find(attributes, name) {
        Some(Value::Text(text)) => (Some(text.as_str()), &[][..]),
        Some(Value::Many(many)) => (None, &many[..]),
        _ => (None, &[][..]),
    };
    let text = |item: &'a Scalar| if let Scalar::Text(text) = item { Some(text.as_str()) } else { None };
    one.into_iter().chain(many.iter().filter_map(text))
}

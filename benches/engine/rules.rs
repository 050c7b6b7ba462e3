//! What a rules module costs. MATCHWRIGHT_BENCH_MODULES names a folder that scripts/build-crossplay has filled.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use matchwright::config::RulesLimits;
use matchwright::engine::Engine;
use matchwright::model::Entry;
use matchwright::rules::{Guest, Host, Journal, Module, WIT_VERSION, bindings};
use wasmtime::component::{Component, Linker};

use crate::report::target;
use crate::workloads::{NOW, Shape, pool};
use crate::{PAIRS, best, entries, load, matched, on_threads, round, side_by_side, timed};

const TICKETS: usize = 20_000;

pub fn measure() {
    let (entries, root) = (entries(Shape::Crossplay, TICKETS), Path::new(env!("CARGO_MANIFEST_DIR")));
    let rust = root.join("examples/rules/crossplay.wasm");
    let (host, mut loading) = (host(), f64::INFINITY);
    let module = host.compile(&std::fs::read(&rust).unwrap()).unwrap();
    let [baseline, alone, matching, bare] = side_by_side([
        &mut || round(&pool(PAIRS), &entries).0,
        &mut || on_threads(1, &entries),
        &mut || {
            let (matching, cost) = with_module(&module, &entries, 3);
            loading = loading.min(cost.loading);
            matching
        },
        &mut || passing(&rust, &entries),
    ]);
    println!("  baseline: {:.1} ms, and {:.1} ms on one thread, as a module runs", baseline * 1e3, alone * 1e3);
    let what =
        format!("the Rust module's round with its tickets loaded, {:.1} ms, over the baseline's", matching * 1e3);
    target(&what, matching / baseline, ..=3.0);
    target("loading, over passing ready-made records to it", loading / bare, ..=1.5);

    let others = std::env::var_os("MATCHWRIGHT_BENCH_MODULES").map(|folder| PathBuf::from(folder).read_dir().unwrap());
    let mut others: Vec<_> = others.into_iter().flatten().map(|file| file.unwrap().path()).collect();
    others.retain(|file| file.extension().is_some_and(|extension| extension == "wasm"));
    others.sort();
    [rust].iter().chain(&others).for_each(|module| describe(module, &entries));
}

/// What a module costs beside its round.
struct Cost {
    /// The seconds of passing the tickets in.
    loading: f64,
    matched: usize,
    memory_bytes: usize,
}

fn host() -> Host {
    let (call, round) = (Duration::from_secs(60), Duration::from_secs(600));
    Host::new(RulesLimits { call, round, ..RulesLimits::default() }, None).unwrap()
}

fn describe(path: &Path, entries: &[Entry]) {
    let (host, bytes) = (host(), std::fs::read(path).unwrap());
    let (compiling, module) = timed(|| host.compile(&bytes).unwrap());
    let (matching, cost) = with_module(&module, entries, 7);
    println!(
        "  {}: {} KiB, compiled in {compiling:.2} s; {:.1} us to load a ticket; then {} matched in {:.1} ms; {} MiB",
        path.file_name().unwrap().display(),
        bytes.len() >> 10,
        cost.loading * 1e6 / TICKETS as f64,
        cost.matched,
        matching * 1e3,
        cost.memory_bytes >> 20,
    );
}

/// The seconds from tickets to matches when the guest holds the tickets already.
fn with_module(module: &Arc<Module>, entries: &[Entry], runs: usize) -> (f64, Cost) {
    let mut loading = f64::INFINITY;
    let (matching, (round, journal)) = best(runs, || {
        let (settings, journal) = (pool(PAIRS), Journal::new("bench"));
        let guest = Guest::start(Arc::clone(module), "bench", Arc::clone(&settings), "{}".into(), journal.clone(), NOW);
        let mut engine = Engine::new(settings, Some(Box::new(guest.unwrap())));
        let (admitting, ()) = timed(|| load(&mut engine, entries));
        // A round whose commits all fail leaves the tickets in the guest, and to be indexed again.
        let first = engine.lone_round(NOW);
        first.proposals.iter().for_each(|proposal| engine.settle(proposal, false, NOW));
        loading = loading.min(journal.lock().loading.total.as_secs_f64());
        let (playing, round) = timed(|| engine.lone_round(NOW));
        assert_eq!(round.proposals, first.proposals);
        (admitting + playing, (round, journal))
    });
    assert_eq!(journal.last_error(), None);
    (matching, Cost { loading, matched: matched(&round), memory_bytes: journal.lock().peak_memory_bytes })
}

/// The seconds that plain wasmtime takes to pass the records to a module, with no limits and nothing to convert.
fn passing(path: &Path, entries: &[Entry]) -> f64 {
    let engine = wasmtime::Engine::default();
    let bytes =
        wit_component::ComponentEncoder::default().module(&std::fs::read(path).unwrap()).unwrap().encode().unwrap();
    let (component, mut linker) = (Component::new(&engine, bytes).unwrap(), Linker::new(&engine));
    linker.define_unknown_imports_as_traps(&component).unwrap();
    let settings = pool(PAIRS);
    let records: Vec<_> =
        entries.iter().zip(0..).map(|(entry, handle)| bindings::ticket(handle, entry, 0, &settings)).collect();
    let (seconds, ()) = best(3, || {
        let mut store = wasmtime::Store::new(&engine, ());
        let instance = linker.instantiate(&mut store, &component).unwrap();
        let lifecycle = component.get_export_index(None, format!("matchwright:rules/lifecycle@{WIT_VERSION}"));
        let load = component.get_export_index(lifecycle.as_ref(), "load").unwrap();
        let load = instance.get_typed_func::<(&[bindings::wit::Ticket],), ()>(&mut store, load).unwrap();
        timed(|| records.chunks(128).for_each(|chunk| load.call(&mut store, (chunk,)).unwrap()))
    });
    seconds
}

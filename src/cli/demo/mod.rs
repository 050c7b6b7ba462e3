//! `matchwright demo`: a server, a frontend and an allocator in one process, talking over real gRPC.

mod browser;

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::client::{Answer, Connection, message_argument, refused};
use super::signals::Signals;
use super::{block_on, say, start_logging, start_matching_threads};
use crate::api::Server;
use crate::config::{AccessConfig, Config, TextFile};
use crate::wire::v1;

const CONFIG: &str = r#"{
  "listenEndpoint": "127.0.0.1:0", "dataDir": null,
  "pools": {
    "duel": {"affinities": [{"attribute": "skill", "margin": 100, "worthSeconds": 1}]},
    "squad": {"teams": [{"count": 2, "size": 4}], "strategy": "lookAhead", "lookAheadWaitSeconds": 2}
  }
}"#;
const CROSSPLAY: &[u8] = include_bytes!("../../../examples/rules/crossplay.wasm");
const ARRIVAL_PERIOD: Duration = Duration::from_millis(60);

#[derive(clap::Args)]
pub struct Args {
    /// How long to run: 6 if not given, or with --browser until Ctrl-C.
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: Option<u32>,
    /// Serve a page on which you queue with a player token, and get a game server from a stand-in allocator.
    #[arg(long)]
    browser: bool,
}

/// What the made-up players look like, by ticket id.
type Crowd = Mutex<HashMap<String, Visitor>>;

struct Visitor {
    skill: f64,
    platform: &'static str,
    crossplay: bool,
}

pub fn run(args: &Args) -> Result<()> {
    start_logging("warn", false);
    start_matching_threads(None)?;
    if args.browser {
        return block_on(browser::run(args.seconds.map(|seconds| Duration::from_secs(seconds.into()))));
    }
    let seconds = args.seconds.unwrap_or(6);
    let config = Config::parse(&TextFile { name: "the demo's config".into(), text: CONFIG.into() }, Path::new(""))?;
    block_on(async {
        let (mut signals, over) = (Signals::listen()?, CancellationToken::new());
        let server = Server::start(config, None, AccessConfig::default()).await?;
        say(format_args!(
            "The dashboard is at http://{}/ for {} s; --seconds keeps it up longer.\n\
             Players marked * have turned crossplay off.\n",
            server.address, seconds
        ))?;
        let (connection, crowd, mut matches) = (Connection::to(server.address), Crowd::default(), 0);
        let serving = tokio::spawn(server.run(over.clone().cancelled_owned()));
        let shown = tokio::select! {
            result = feed(&connection, &crowd) => result,
            result = allocate(&connection, &crowd, &mut matches) => result,
            result = swap_rules(&connection, Duration::from_secs(seconds.into())) => result,
            _ = signals.next() => Ok(()),
        };
        over.cancel();
        serving.await??;
        shown?;
        Ok(say(format_args!(
            "\n{matches} matches were made and assigned. Next: matchwright serve, or matchwright rules new."
        ))?)
    })
}

/// Plays the frontend.
async fn feed(connection: &Connection, crowd: &Crowd) -> Result<()> {
    let mut client = connection.matchmaking().await?;
    let mut dice = fastrand::Rng::with_seed(1);
    for number in 1_u64.. {
        let skill = (900.0 + 400.0 * (dice.f64() + dice.f64() + dice.f64())).round();
        let visitor = Visitor { skill, platform: ["pc", "xbox"][dice.usize(..2)], crossplay: dice.f64() > 0.4 };
        let id = format!("p{number}");
        let attributes = json!({"skill": skill, "platform": visitor.platform, "crossplay": if visitor.crossplay { "on" } else { "off" }});
        let ticket =
            json!({"id": id, "pool": if number % 2 == 0 { "squad" } else { "duel" }, "attributes": attributes});
        crowd.lock().insert(id, visitor);
        client.submit_ticket(message_argument::<v1::Ticket>(&ticket.to_string())?).await.answer()?;
        tokio::time::sleep(ARRIVAL_PERIOD).await;
    }
    Ok(())
}

/// Plays the allocator of game servers.
async fn allocate(connection: &Connection, crowd: &Crowd, count: &mut usize) -> Result<()> {
    let mut client = connection.matchmaking().await?;
    let mut matches = client.stream_matches(v1::StreamMatchesRequest::default()).await.answer()?;
    while let Some(formed) = matches.message().await.map_err(refused)? {
        let game = format!("game-{}", *count + 1);
        let ack = v1::Ack { id: formed.id.clone(), assignment: Some(game.as_str().into()), ..Default::default() };
        client.ack_matches(v1::AckMatchesRequest { matches: vec![ack] }).await.answer()?;
        *count += 1;
        say(format_args!("{:5}  {game:8}  {}", formed.pool, describe(&formed, &mut crowd.lock())))?;
    }
    Ok(())
}

/// Plays the operator, who deploys a rule halfway through.
async fn swap_rules(connection: &Connection, length: Duration) -> Result<()> {
    tokio::time::sleep(length / 2).await;
    let request = v1::PutRulesRequest { pool: "duel".into(), module: CROSSPLAY.into(), ..Default::default() };
    let version = connection.admin().await?.put_rules(request).await.answer()?.version;
    say(format_args!(
        "\nSwapped crossplay.wasm into duel as version {version}. From here on, * stays on its own platform.\n"
    ))?;
    tokio::time::sleep(length / 2).await;
    Ok(())
}

fn describe(formed: &v1::Match, crowd: &mut HashMap<String, Visitor>) -> String {
    let sides: Vec<_> = if formed.teams.is_empty() {
        let visitors = formed.ticket_ids.iter().filter_map(|id| Some((id, crowd.remove(id)?)));
        visitors
            .map(|(id, one)| {
                format!("{id:4} {:4} {:4}{}", one.skill, one.platform, if one.crossplay { ' ' } else { '*' })
            })
            .collect()
    } else {
        let team = |team: &v1::Team| {
            let skills: Vec<_> =
                team.players.iter().filter_map(|seat| crowd.remove(&seat.id)).map(|one| one.skill).collect();
            format!("{skills:4.0?}, mean {:.0}", skills.iter().sum::<f64>() / skills.len() as f64)
        };
        formed.teams.iter().map(team).collect()
    };
    sides.join("  vs  ")
}

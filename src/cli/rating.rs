//! `matchwright rating`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::client::{Answer, Connection};
use super::{note, plain, say, table};
use crate::config::{RatingsFile, TextFile, ratings_to_csv, read_ratings};
use crate::model::limits;
use crate::wire::v1;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show a player's rating.
    Get {
        player: String,
        #[command(flatten)]
        ladder: Ladder,
    },
    /// Show the top of the leaderboard.
    List {
        #[command(flatten)]
        ladder: Ladder,
        /// How many players.
        #[arg(long, value_name = "N", default_value_t = 20)]
        count: usize,
    },
    /// Report how a match ended, and show the changes.
    Report(Report),
    /// Replace a match's result.
    Correct(Report),
    /// Take back what a match's result did.
    Void { match_id: String },
    /// Print a ladder as a CSV.
    Export {
        #[command(flatten)]
        ladder: Ladder,
    },
    /// Replace the ratings of the players in a CSV. A file with a fault changes nothing.
    Import {
        /// It needs the columns player, mu and sigma, and may have games and lastGame. `-` is standard input.
        file: PathBuf,
        #[command(flatten)]
        ladder: Ladder,
    },
    /// Start a ladder's next season.
    Reset {
        #[command(flatten)]
        ladder: Ladder,
        /// The new season's name. With the present one's, a reset that was cut short is finished.
        #[arg(long, value_name = "NAME")]
        season: String,
        /// The share of each rating's distance from a new player's that stays, from 0 to 1.
        #[arg(long, value_name = "SHARE", default_value_t = 0.0)]
        keep: f64,
    },
    /// Forget a player's ratings, their preference, and what rules remember of them.
    Erase { player: String },
}

#[derive(clap::Args)]
struct Ladder {
    /// The ladder that a pool's `ratings` names.
    #[arg(long = "ladder", value_name = "LADDER")]
    name: String,
}

#[derive(clap::Args)]
struct Report {
    match_id: String,
    /// One for each team in order, or each ticket if there are no teams. Lower is better, and equal is a draw.
    #[arg(required = true, value_delimiter = ',')]
    ranks: Vec<u32>,
    /// A player who left the game. It may be given several times.
    #[arg(long = "leaver", value_name = "PLAYER")]
    leavers: Vec<String>,
}

impl From<Report> for v1::ReportResultRequest {
    fn from(Report { match_id, ranks, leavers }: Report) -> Self {
        Self { match_id, ranks, leavers }
    }
}

pub async fn run(Args { command, connection }: Args) -> Result<()> {
    match command {
        Command::Get { player, ladder } => {
            let request = v1::GetRatingRequest { ladder: ladder.name, player_id: player };
            connection.show(&connection.matchmaking().await?.get_rating(request).await.answer()?, rating_in_words)
        }
        Command::List { ladder, count } => list(&connection, ladder.name, count).await,
        Command::Report(report) => {
            let result = connection.matchmaking().await?.report_result(v1::ReportResultRequest::from(report)).await;
            connection.show(&result.answer()?, result_in_words)
        }
        Command::Correct(report) => {
            let result = connection.admin().await?.correct_result(v1::ReportResultRequest::from(report)).await;
            connection.show(&result.answer()?, result_in_words)
        }
        Command::Void { match_id } => {
            let result = connection.admin().await?.void_result(v1::VoidResultRequest { match_id }).await;
            connection.show(&result.answer()?, result_in_words)
        }
        Command::Export { ladder } => export(&connection, ladder.name).await,
        Command::Import { file, ladder } => import(&connection, &file, &ladder.name).await,
        Command::Reset { ladder, season, keep } => {
            let reset = connection
                .admin()
                .await?
                .reset_ratings(v1::ResetRatingsRequest { ladder: ladder.name, season, keep })
                .await;
            connection.show(&reset.answer()?, |reset| format!("ratings reset: {}", reset.ratings))
        }
        Command::Erase { player } => {
            let erased = connection.admin().await?.erase_player(v1::ErasePlayerRequest { player_id: player }).await;
            connection.show(&erased.answer()?, |v1::ErasePlayerResponse { ladders, pools, had_preference }| {
                format!(
                    "erased: ratings {}, memories {}, preferences {}",
                    ladders.len(),
                    pools.len(),
                    u8::from(*had_preference)
                )
            })
        }
    }
}

/// The first `most` of a leaderboard. A player whom a result moves down meanwhile comes once.
async fn leaderboard(connection: &Connection, ladder: String, most: usize) -> Result<Vec<v1::Rating>> {
    let (mut client, mut ratings, mut players) = (connection.matchmaking().await?, Vec::new(), HashSet::new());
    let page_size = most.clamp(1, limits::PAGE_TICKETS) as u32;
    let mut request = v1::ListRatingsRequest { ladder, page_size, page_token: String::new() };
    loop {
        let page = client.list_ratings(request.clone()).await.answer()?;
        ratings.extend(page.ratings.into_iter().filter(|rating| players.insert(rating.player_id.clone())));
        if page.next_page_token.is_empty() || ratings.len() >= most {
            ratings.truncate(most);
            return Ok(ratings);
        }
        request.page_token = page.next_page_token;
    }
}

async fn list(connection: &Connection, ladder: String, count: usize) -> Result<()> {
    let ratings = leaderboard(connection, ladder, count).await?;
    if connection.json {
        return ratings.iter().try_for_each(|rating| connection.show(rating, rating_in_words));
    }
    let row = |v1::Rating { player_id, mu, sigma, games, skill, rank, .. }: v1::Rating| {
        vec![
            rank.to_string(),
            player_id,
            format!("{skill:.2}"),
            format!("{mu:.2}"),
            format!("{sigma:.2}"),
            games.to_string(),
        ]
    };
    let heading = ["rank", "player", "skill", "mu", "sigma", "games"].map(String::from).to_vec();
    Ok(table(std::iter::once(heading).chain(ratings.into_iter().map(row)))?)
}

async fn export(connection: &Connection, ladder: String) -> Result<()> {
    let mut ratings = leaderboard(connection, ladder.clone(), usize::MAX).await?;
    // A player whom a result moves up past the page being read is on no page of that pass.
    if ratings.len() > limits::PAGE_TICKETS {
        let earlier = std::mem::replace(&mut ratings, leaderboard(connection, ladder, usize::MAX).await?);
        let found: HashSet<_> = ratings.iter().map(|rating| rating.player_id.clone()).collect();
        ratings.extend(earlier.into_iter().filter(|rating| !found.contains(&rating.player_id)));
    }
    if connection.json {
        return ratings.iter().try_for_each(|rating| connection.show(rating, rating_in_words));
    }
    Ok(std::io::Write::write_all(&mut std::io::stdout(), ratings_to_csv(&ratings).as_bytes())?)
}

async fn import(connection: &Connection, file: &Path, ladder: &str) -> Result<()> {
    let RatingsFile { ratings, passed_over } = read_ratings(&TextFile::read(file, limits::INPUT_BYTES)?)?;
    if !passed_over.is_empty() {
        note(format_args!("notice: these columns are not imported: {:.1000}", format!("{passed_over:?}")));
    }
    let mut admin = connection.admin().await?;
    let mut import = async |ratings: &[v1::Rating]| {
        admin
            .import_ratings(v1::ImportRatingsRequest { ladder: ladder.to_owned(), ratings: ratings.to_vec() })
            .await
            .answer()
    };
    // So that a wrong ladder or token is refused as itself.
    import(&[]).await?;
    for (batch, done) in ratings.chunks(limits::PAGE_TICKETS).zip((0..).step_by(limits::PAGE_TICKETS)) {
        import(batch)
            .await
            .with_context(|| format!("the import stopped after {done} ratings, and is safe to run again"))?;
    }
    let count = ratings.len();
    Ok(if connection.json {
        say(serde_json::json!({ "ratings": count }))
    } else {
        say(format_args!("ratings imported: {count}"))
    }?)
}

fn rating_in_words(v1::Rating { player_id, mu, sigma, games, skill, rank, .. }: &v1::Rating) -> String {
    let place = if *rank == 0 { "unranked".to_owned() } else { format!("rank {rank}") };
    format!("{} {place}, skill {skill:.2}, mu {mu:.2}, sigma {sigma:.2}, games {games}", plain(player_id))
}

fn result_in_words(result: &v1::MatchResult) -> String {
    let verdict = if result.voided { "voided".to_owned() } else { format!("ranks {:?}", result.ranks) };
    let mut lines = vec![format!("{} {verdict}", plain(&result.match_id))];
    for change in result.changes.iter().filter(|_| !result.voided) {
        let [before, after] = [&change.before, &change.after].map(|rating| rating.clone().unwrap_or_default());
        lines.push(format!(
            "{} skill {:.2} to {:.2}, mu {:.2} to {:.2}",
            plain(&change.player_id),
            before.skill,
            after.skill,
            before.mu,
            after.mu
        ));
    }
    lines.join("\n")
}

//! `roomd bots`.

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use room_client::bots::{Login, Plan, Summary, Swarm};
use room_client::{Credentials, Encoding, Misprediction};
use tokio::time::{Instant, sleep, sleep_until};

use super::{block_on, server, token};
use crate::cli::{Bots, Mispredict};
use crate::failure::{Failure, Result, print};
use crate::settings;

/// Measuring starts once every bot has joined, or none has joined for this long.
const JOIN_TIMEOUT: Duration = Duration::from_secs(5);
/// Joins are counted this often, so that measuring starts soon after the last.
const JOIN_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// A bot signs a new token for each connection, so one need not last long.
const TOKEN_SECONDS: u32 = 300;

pub(super) fn run(args: &Bots) -> Result {
    let plan = plan(args)?;
    server::raise_descriptor_limit();
    block_on(async {
        let swarm = Swarm::start(&plan).map_err(Failure::usage)?;
        tokio::select! {
            result = measure(&swarm, args) => result?,
            _ = tokio::signal::ctrl_c() => {}
        }
        let summary = swarm.finish().await;
        if args.json {
            print(serde_json::json!(summary));
        } else {
            print(describe(&summary));
        }
        exit_status(&summary)
    })
}

fn plan(args: &Bots) -> Result<Plan> {
    if !(0.0..=100.0).contains(&args.actions) {
        return Err(Failure::usage("--actions must be from 0 to 100"));
    }
    let mut plan = Plan::new(&args.url, args.rooms.into(), args.players.into());
    plan.room_prefix = args.room_prefix.clone();
    plan.actions_per_second = args.actions;
    plan.latency = Duration::from_millis(args.latency_ms.into());
    plan.jitter = Duration::from_millis(args.jitter_ms.into());
    plan.health_interval = Duration::from_millis(args.report_ms.into());
    plan.encoding = if args.text { Encoding::Json } else { Encoding::Binary };
    plan.misprediction = args.mispredict.map(|how| match how {
        Mispredict::Position => Misprediction::Position,
        Mispredict::Rotation => Misprediction::Rotation,
        Mispredict::Skew => Misprediction::Skew,
        Mispredict::NegatedRotation => Misprediction::NegatedRotation,
    });
    if let Some(secret) = settings::load(&args.settings)?.auth.join_secret.get() {
        plan.login = signing_login(secret);
    }
    Ok(plan)
}

fn signing_login(secret: link::Secret) -> Login {
    Arc::new(move |name, room| {
        let name = name.to_owned();
        let room = room.to_owned();
        let secret = secret.clone();
        Credentials::Token(Arc::new(move || {
            let claims =
                token::claims_for(&name, Some(&room), None, TOKEN_SECONDS, Default::default());
            Box::pin(std::future::ready(edge::sign_token(&claims, &secret)))
        }))
    })
}

async fn measure(swarm: &Swarm, args: &Bots) -> Result {
    if wait_for_joins(swarm).await == 0 {
        let cause = swarm.summary().last_close.unwrap_or("no room answered".into());
        return Err(Failure::failed(format!("no bot could join at {}: {cause}", args.url)));
    }

    swarm.restart_timings();
    let start = Instant::now();
    let mut stderr = std::io::stderr();
    for second in 1..=args.seconds {
        sleep_until(start + Duration::from_secs(second.into())).await;
        if args.json {
            continue;
        }
        // On a terminal, each line but the last is overwritten by the next.
        let ending = if stderr.is_terminal() && second < args.seconds { "\x1b[K\r" } else { "\n" };
        let _ = write!(stderr, "{}{ending}", progress_line(second, &swarm.summary()));
    }
    Ok(())
}

/// Gives the number of bots that have joined.
async fn wait_for_joins(swarm: &Swarm) -> usize {
    let mut joined = 0;
    let mut last_join = Instant::now();
    while joined < swarm.summary().players && last_join.elapsed() < JOIN_TIMEOUT {
        sleep(JOIN_POLL_INTERVAL).await;
        let connected = swarm.summary().connected;
        if connected > joined {
            joined = connected;
            last_join = Instant::now();
        }
    }
    joined
}

fn progress_line(second: u32, summary: &Summary) -> String {
    format!(
        "{second:>4} s  {}/{} bots  {:.1} frames/s  longest gap {:.0} ms  {} actions",
        summary.connected,
        summary.players,
        summary.frames_per_player_per_sec,
        summary.longest_gap_ms,
        summary.actions_committed,
    )
}

fn describe(summary: &Summary) -> String {
    let Summary {
        connected,
        players,
        rooms,
        seconds,
        gap_p99_ms,
        longest_gap_ms,
        mismatch_pct,
        rewelcomes,
        actions_committed,
        actions_rejected,
        actions_lost,
        actions_doubled,
        action_p50_ms,
        ..
    } = summary;
    let closes: u64 = summary.closes.values().sum();
    [
        format!("bots          {connected} of {players} in {rooms} rooms, for {seconds} s"),
        format!("each bot      {} frames/s, {:.0} bytes/s", summary.frames_per_player_per_sec, summary.bytes_per_player_per_sec),
        format!("frame gaps    {gap_p99_ms} ms at p99, {longest_gap_ms} ms at worst"),
        format!("inputs        acknowledged in {} ms (median), {mismatch_pct}% mispredicted", summary.input_to_ack_p50_ms),
        format!("actions       {actions_committed} committed in {action_p50_ms} ms (median), {actions_rejected} rejected, {actions_lost} lost, {actions_doubled} doubled"),
        format!("hiccups       {rewelcomes} new welcomes, {closes} closed sockets"),
    ]
    .join("\n")
}

/// The run fails if an action was lost or doubled, or if a bot is not playing at its end.
fn exit_status(summary: &Summary) -> Result {
    if summary.actions_lost + summary.actions_doubled > 0 {
        Err(Failure::failed("acknowledged actions were lost or doubled"))
    } else if summary.connected < summary.players {
        let cause = summary.last_close.as_deref().unwrap_or("they are still waiting for a room");
        Err(Failure::failed(format!(
            "{} bots are not playing: {cause}",
            summary.players - summary.connected
        )))
    } else {
        Ok(())
    }
}

//! How fast redaction is on the recordings in `ARMTAPE_CORPUS`, and whether it slows as it learns.
//!
//! Each figure is the best of several rounds, in CPU time on one thread.

use std::fs::File;
use std::hint::black_box;
use std::time::Duration;

use armtape::arm::{Call, Story};
use armtape::exchange::Exchange;
use armtape::import;
use armtape::redact::{Key, Redactor, Rules};
use http::HeaderMap;

fn main() {
    let Some(corpus) = std::env::var_os("ARMTAPE_CORPUS") else {
        return println!("skipped: set ARMTAPE_CORPUS to a folder with folders of recordings");
    };
    let mut whole = Vec::new();
    for entry in walkdir::WalkDir::new(corpus).min_depth(2).sort_by_file_name() {
        let file = File::open(entry.expect("the corpus is readable").path()).expect("a file");
        let exchanges = import::read(file).expect("a recording").exchanges;
        whole.extend(Story::of(&exchanges).calls.into_iter().zip(exchanges));
    }
    let bodies: Vec<_> = whole.iter().filter(|(_, it)| size(it) > 0).map(only_bodies).collect();
    let megabytes = bodies.iter().map(|(_, it)| size(it)).sum::<usize>() as f64 / 1e6;
    println!("{} exchanges, {megabytes:.1} MB of bodies", whole.len());

    // In turns, so that a change in the machine's load falls on all alike.
    let mut rows = [0, 100, 10_000].map(|secrets| (secrets, [Duration::MAX; 3]));
    for _ in 0..15 {
        for (secrets, best) in &mut rows {
            let ([first, again], [each, _]) = (passes(&bodies, *secrets), passes(&whole, *secrets));
            *best = [best[0].min(first), best[1].min(again), best[2].min(each)];
        }
    }
    println!("secrets learned | bodies, first sight | bodies, seen before | whole exchange");
    for (secrets, [first, again, each]) in rows {
        let [first, again] = [first, again].map(|time| megabytes / time.as_secs_f64());
        let each = each.as_secs_f64() * 1e6 / whole.len() as f64;
        println!("{secrets:>15} | {first:>14.0} MB/s | {again:>14.0} MB/s | {each:>11.1} µs");
    }
}

/// The time of a new redactor's first pass, in which it learns, and that of its second.
fn passes(exchanges: &[(Call, Exchange)], secrets: u64) -> [Duration; 2] {
    let mut redactor = Redactor::new(&Key::from_bytes([1; 32]), &Rules::builtin());
    for mut random in (0..secrets).map(fastrand::Rng::with_seed) {
        let length = random.usize(12..90);
        redactor.learn_secret(&(0..length).map(|_| random.alphanumeric()).collect::<String>());
    }
    // Learning is put off until there is something to redact.
    redactor.text("");
    [(); 2].map(|()| {
        let start = cpu_time();
        exchanges.iter().for_each(|(call, it)| drop(black_box(redactor.exchange(call, it))));
        cpu_time() - start
    })
}

fn only_bodies((call, exchange): &(Call, Exchange)) -> (Call, Exchange) {
    let mut bare = exchange.clone();
    bare.request.url = http::Uri::from_static("https://management.azure.com/");
    bare.request.headers = HeaderMap::new();
    bare.outcome.response_mut().into_iter().for_each(|it| it.headers = HeaderMap::new());
    (call.clone(), bare)
}

#[cfg(unix)]
fn cpu_time() -> Duration {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    Duration::try_from(now).expect("time has passed")
}

/// Real time has to do.
#[cfg(not(unix))]
fn cpu_time() -> Duration {
    std::time::UNIX_EPOCH.elapsed().expect("time has passed")
}

fn size(exchange: &Exchange) -> usize {
    let answer = exchange.outcome.response().map_or(0, |response| response.body.bytes().len());
    exchange.request.body.bytes().len() + answer
}

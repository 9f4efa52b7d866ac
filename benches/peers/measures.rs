//! What is measured, and the tables that it is printed in.

use std::time::{Duration, Instant};

use crate::load::{self, Connections};
use crate::servers::{Peer, Server};
use crate::traffic::Traffic;

pub fn run(words: &[String]) {
    let among = |names: &[&str], name: &str| {
        words.iter().any(|word| word == name)
            || !words.iter().any(|word| names.contains(&word.as_str()))
    };
    let wants = |measure| among(&["replay", "corpus", "scale", "record", "growth"], measure);
    let peers: Vec<Peer> = Peer::ALL
        .into_iter()
        .filter(|peer| among(&Peer::ALL.map(Peer::name), peer.name()))
        .collect();

    println!(
        "| Replay | Exchanges | Start, ms | CPU kept alive, µs | CPU with a handshake, µs | Peak MB |\n|---|--:|--:|--:|--:|--:|"
    );
    for exchanges in [1000, 20_000].into_iter().filter(|_| wants("replay")) {
        let traffic = Traffic::uniform(exchanges);
        peers
            .iter()
            .filter(|peer| exchanges == 1000 || **peer != Peer::Nginx)
            .for_each(|peer| replay(*peer, &traffic, ""));
    }
    if wants("scale") {
        replay(Peer::Armtape, &Traffic::uniform(200_000), "");
    }
    if let Some(traffic) = std::env::var_os("ARMTAPE_CORPUS")
        .filter(|_| wants("corpus"))
        .map(|corpus| Traffic::real(corpus.as_ref()))
    {
        peers
            .iter()
            .filter(|peer| **peer != Peer::Nginx)
            .for_each(|peer| replay(*peer, &traffic, ", real bodies"));
    }
    if wants("record") {
        println!(
            "\n| Recording | Requests a second, first 2 s | After 6 s more | CPU, µs | Added to a lone request, µs |\n|---|--:|--:|--:|--:|"
        );
        let traffic = Traffic::uniform(1000);
        let azure = Server::replaying(Peer::Armtape, &traffic);
        peers
            .iter()
            .filter(|peer| matches!(peer, Peer::Armtape | Peer::Mitmproxy))
            .for_each(|peer| record(*peer, &azure, &traffic));
    }
    if wants("growth") {
        growth(&Traffic::uniform(1000));
    }
}

fn replay(peer: Peer, traffic: &Traffic, remark: &str) {
    let start = median(|| Server::replaying(peer, traffic).start.as_secs_f64() * 1e3);
    let server = Server::replaying(peer, traffic);
    load::kept_alive(&server, traffic, Connections(10), ROUND);
    let kept_alive = median(|| {
        cpu_per_request(&server, || load::kept_alive(&server, traffic, Connections(10), ROUND))
    });
    let peak = server.peak_megabytes();
    let handshake =
        median(|| cpu_per_request(&server, || load::handshakes(&server, traffic, ROUND)));
    println!(
        "| {}{remark} | {} | {start:.0} | {kept_alive:.1} | {handshake:.0} | {peak} |",
        peer.name(),
        traffic.answers.len()
    );
}

fn record(peer: Peer, azure: &Server, traffic: &Traffic) {
    let recorder = Server::recording(peer, azure, traffic);
    let latency = |server| {
        median(|| 1e6 / per_second(|| load::kept_alive(server, traffic, Connections(1), ROUND / 4)))
    };
    let added = latency(&recorder) - latency(azure);
    let round = || load::kept_alive(&recorder, traffic, Connections(10), ROUND);
    let first = per_second(round);
    let cpu = median(|| cpu_per_request(&recorder, round));
    println!("| {} | {first:.0} | {:.0} | {cpu:.0} | {added:.0} |", peer.name(), per_second(round));
}

fn growth(traffic: &Traffic) {
    let server = Server::replaying(Peer::Armtape, traffic);
    let round = || load::kept_alive(&server, traffic, Connections(10), ROUND);
    let (first, early) = (round(), server.peak_megabytes());
    let mut requests = first;
    while requests < 1_000_000 {
        requests += round();
    }
    println!(
        "\nPeak memory: {early} MB after {first} requests, {} MB after {requests}",
        server.peak_megabytes()
    );
}

/// In microseconds.
fn cpu_per_request(server: &Server, load: impl FnOnce() -> usize) -> f64 {
    let before = server.cpu();
    let requests = load();
    (server.cpu() - before).as_secs_f64() * 1e6 / requests as f64
}

fn per_second(load: impl FnOnce() -> usize) -> f64 {
    let started = Instant::now();
    load() as f64 / started.elapsed().as_secs_f64()
}

fn median(measure: impl Fn() -> f64) -> f64 {
    let mut figures = [(); 3].map(|()| measure());
    figures.sort_by(f64::total_cmp);
    figures[1]
}

const ROUND: Duration = Duration::from_secs(2);

//! The cost of one look-up in replay, with no network, as the cassette grows.

#![allow(clippy::unwrap_used, reason = "a failed step should end the benchmark")]

use std::time::Instant;

use armtape::arm::{Identity, Story};
use armtape::cassette::Cassette;
use armtape::exchange::{Exchange, Origin, Request, Response};
use armtape::pace::Pace;
use armtape::replay::{Replay, Tape, Tolerance};
use http::{Method, StatusCode};
use serde_json::json;

fn main() {
    println!(
        "| Exchanges | A whole life of each resource, µs a request | Reads of 200 resources, µs each |\n|--:|--:|--:|"
    );
    for size in [1000, 100_000] {
        let exchanges = lives(size / 5);
        let (calls, tape) = (
            Story::of(&exchanges).calls,
            std::sync::Arc::new(Tape::new(Cassette { exchanges, ..Cassette::default() })),
        );
        let best = |places: &[usize]| {
            let run = |_| {
                let (mut replay, started) =
                    (Replay::new(tape.clone(), Pace::Fast, &Identity::default()), Instant::now());
                for &place in places {
                    let recorded = &tape.exchanges()[place];
                    let played =
                        replay.answer(&calls[place], &recorded.request, Tolerance::Strict).unwrap();
                    assert_eq!(played.outcome.status(), recorded.outcome.status());
                }
                started.elapsed().as_secs_f64() * 1e6 / places.len() as f64
            };
            (0..5).map(run).fold(f64::MAX, f64::min)
        };
        let first_reads: Vec<usize> =
            (0..200).map(|resource| resource * (size / 1000) * 3).cycle().take(100_000).collect();
        println!(
            "| {size} | {:.2} | {:.2} |",
            best(&(0..size).collect::<Vec<_>>()),
            best(&first_reads)
        );
    }
}

/// Each resource is looked for, created and read; then each is deleted and looked for again.
fn lives(resources: usize) -> Vec<Exchange> {
    let exchange = |number: usize, (method, status): &(Method, u16)| {
        let id = format!(
            "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/routeTables/table-{number}"
        );
        let request = Request::new(
            method.clone(),
            format!("https://management.azure.com{id}?api-version=2024-05-01").parse().unwrap(),
        );
        let request = if method == Method::PUT {
            request.with_json(&json!({ "location": "westeurope" }))
        } else {
            request
        };
        let response = Response::json(
            StatusCode::from_u16(*status).unwrap(),
            &json!({ "id": id, "location": "westeurope" }),
        );
        Exchange::new(request, response, Origin::Emulator)
    };
    let phases = [
        &[(Method::GET, 404), (Method::PUT, 201), (Method::GET, 200)][..],
        &[(Method::DELETE, 200), (Method::GET, 404)],
    ];
    phases
        .iter()
        .flat_map(|steps| {
            (0..resources)
                .flat_map(move |number| steps.iter().map(move |step| exchange(number, step)))
        })
        .collect()
}

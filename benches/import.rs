//! How fast a debug log imports, and in how much memory: `cargo bench --bench import [MEGABYTES]`.
//!
//! The log is the test fixtures' real provider output over and over, on another day and with other names each
//! time, put through `armtape import` so that reading, redacting and writing all count.

#![allow(clippy::unwrap_used, reason = "a failed step should stop the benchmark")]

use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

fn main() {
    let megabytes: usize = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(1000);
    println!("log                    log MB  cassette MB  wall s  CPU s  MB/s  MB/CPU s  peak MB");
    for fixture in ["azurerm-3.62.1.log", "azurerm-4.74.0.log", "azurerm-4.74.0.jsonl"] {
        let folder = tempfile::tempdir().unwrap();
        let size =
            grow(fixture, &folder.path().join("big.log"), megabytes * 1_000_000) as f64 / 1e6;
        let started = Instant::now();
        // GNU time, because the standard library does not give a child's CPU time or memory.
        let output = Command::new("time")
            .args(["-f", "%U %S %M", env!("CARGO_BIN_EXE_armtape"), "import", "big.log"])
            .current_dir(folder.path())
            .output()
            .expect("GNU time is installed");
        let wall = started.elapsed().as_secs_f64();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !said.contains("note:"), "{said}");
        let figures = said.lines().last().unwrap().split(' ').map(|it| it.parse().unwrap());
        let [user, system, kilobytes]: [f64; 3] = Vec::from_iter(figures).try_into().unwrap();
        let stored = fs::metadata(folder.path().join("cassettes/big.json")).unwrap().len() as f64;
        let cpu = user + system;
        println!(
            "{fixture:<22} {size:>6.0} {:>12.1} {wall:>7.1} {cpu:>6.1} {:>5.0} {:>9.0} {:>8.0}",
            stored / 1e6,
            size / wall,
            size / cpu,
            kilobytes / 1e3,
        );
    }
}

/// Writes at least `size` bytes of log, and returns how many.
fn grow(fixture: &str, target: &Path, size: usize) -> usize {
    let packed = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("tests/product/reading/logs/{fixture}.gz"));
    let mut apply = String::new();
    flate2::read::GzDecoder::new(File::open(packed).unwrap()).read_to_string(&mut apply).unwrap();
    let mut log = BufWriter::new(File::create(target).unwrap());
    let date = regex::Regex::new(r"\d{4}-\d\d-\d\d").unwrap();
    let first_day: jiff::civil::Date = date.find(&apply).unwrap().as_str().parse().unwrap();
    let copies = size.div_ceil(apply.len());
    for copy in 0..copies {
        // Of the same length, so that each Content-Length stays true.
        let renamed = apply.replace("shop", &format!("{:04x}", copy % 0x10000));
        let day = first_day.saturating_add(jiff::Span::new().days(copy as i64));
        log.write_all(renamed.replace(&first_day.to_string(), &day.to_string()).as_bytes())
            .unwrap();
    }
    log.flush().unwrap();
    copies * apply.len()
}

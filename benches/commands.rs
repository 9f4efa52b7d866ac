//! Every reading command, with sealing, recovery and the control API, on three sizes of real traffic.
//!
//! `ARMTAPE_CORPUS` names a folder of recordings. The usual input is its median file, the large one
//! is its largest, and the last is that one ten times over.

#![allow(clippy::unwrap_used, reason = "a failed step should end the benchmark")]

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use armtape::arm::Story;
use armtape::exchange::Exchange;
use armtape::redact::{Redactor, Rules};
use armtape::store::{CassettePath, Entry, Existing, Recording, Store};
use armtape::{Cassette, Session, Settings};

fn main() {
    let Some(corpus) = std::env::var_os("ARMTAPE_CORPUS") else {
        return eprintln!("set ARMTAPE_CORPUS to run this benchmark");
    };
    let files = walkdir::WalkDir::new(corpus).min_depth(2).into_iter().flatten();
    let mut files: Vec<_> =
        files.map(|file| (file.metadata().unwrap().len(), file.into_path())).collect();
    files.sort();
    let read = |index: usize| {
        armtape::import::read(File::open(&files[index].1).unwrap()).unwrap().exchanges
    };
    let largest = read(files.len() - 1);
    let columns = [read(files.len() / 2), largest.clone(), vec![largest; 10].concat()]
        .map(|exchanges| measure(&exchanges));
    println!("| | Usual | Largest | Ten times that |\n|---|--:|--:|--:|");
    for (row, (name, _)) in columns[0].iter().enumerate() {
        println!(
            "| {name} | {} |",
            columns.each_ref().map(|column| column[row].1.as_str()).join(" | ")
        );
    }
}

fn measure(exchanges: &[Exchange]) -> Vec<(String, String)> {
    let scratch = tempfile::tempdir().unwrap();
    let (folder, har) = (scratch.path(), armtape::har::export(exchanges, ""));
    fs::write(folder.join("in.har"), &har).unwrap();
    let mut rows = vec![(
        "Exchanges; as HAR".to_owned(),
        format!("{}; {:.1} MB", exchanges.len(), har.len() as f64 / 1e6),
    )];
    for line in [
        "import in.har -o tape --overwrite",
        "list",
        "show tape",
        "show tape --json",
        "lint tape",
        "diff tape tape",
        "report tape -o -",
        "export tape -o -",
        "scan cassettes/tape.json",
        "replay tape -- true",
    ] {
        let name: Vec<_> = line
            .split(' ')
            .enumerate()
            .filter(|(index, word)| *index == 0 || *word == "--json")
            .map(|(_, word)| word)
            .collect();
        rows.push((format!("`{}`", name.join(" ")), command(folder, line)));
    }
    let (store, path) = (Store::of(folder), CassettePath::from(folder.join("sealed.json")));
    let recording = journal(&store, &path, exchanges);
    rows.push(("Sealing".to_owned(), timed(|| drop(recording.seal(None).unwrap()))));
    fs::remove_file(path.path()).unwrap();
    drop(journal(&store, &path, exchanges));
    rows.push(("Recovery and loading".to_owned(), timed(|| drop(store.load(&path).unwrap()))));
    let cassette = store.load(&path).unwrap();
    rows.push((
        "Writing, in the library".to_owned(),
        timed(|| cassette.write_json(BufWriter::new(std::io::sink())).unwrap()),
    ));
    rows.push(("Control API: `/exchanges`".to_owned(), control(cassette)));
    rows
}

/// The best of five runs, and the peak memory as GNU time gives it.
fn command(folder: &Path, line: &str) -> String {
    let run = |_| {
        let mut time = Command::new("time");
        time.args(["-f", "%M", "-o", "peak", env!("CARGO_BIN_EXE_armtape")])
            .args(line.split(' '))
            .current_dir(folder);
        let started = Instant::now();
        let status = time
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .expect("GNU time is installed");
        // lint exits with 1 when it finds something.
        assert!(matches!(status.code(), Some(0 | 1)), "armtape {line}: {status}");
        started.elapsed()
    };
    let best = (0..5).map(run).min().unwrap();
    let kilobytes: u64 =
        fs::read_to_string(folder.join("peak")).unwrap().lines().last().unwrap().parse().unwrap();
    format!("{} ms, {} MB", best.as_millis(), kilobytes / 1000)
}

fn journal(store: &Store, path: &CassettePath, exchanges: &[Exchange]) -> Recording {
    let recording = store.record(path, Existing::Refuse, String::new()).unwrap();
    let (mut redactor, journal) =
        (Redactor::new(recording.key(), &Rules::builtin()), recording.journal());
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    for (call, exchange) in Story::of(exchanges).calls.iter().zip(exchanges) {
        runtime.block_on(journal.append(Entry {
            exchange: redactor.exchange(call, exchange),
            lessons: redactor.take_lessons(),
        }));
    }
    recording
}

fn control(cassette: Cassette) -> String {
    let requests: Vec<_> =
        cassette.exchanges.iter().map(|exchange| exchange.request.clone()).collect();
    let session =
        Session::start(Settings { narrates: false, ..Settings::replay(cassette) }).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    requests
        .into_iter()
        .for_each(|request| drop(runtime.block_on(session.pipeline().answer(request, None))));
    let token = session.environment().get("ARMTAPE_CONTROL_TOKEN").unwrap();
    timed(|| {
        let mut socket = TcpStream::connect(session.address()).unwrap();
        write!(
            socket,
            "GET /exchanges HTTP/1.1\r\nAuthorization: Bearer {token}\r\nConnection: close\r\n\r\n"
        )
        .unwrap();
        assert!(std::io::read_to_string(socket).unwrap().starts_with("HTTP/1.1 200"));
    })
}

fn timed(act: impl FnOnce()) -> String {
    let started = Instant::now();
    act();
    format!("{} ms", started.elapsed().as_millis())
}

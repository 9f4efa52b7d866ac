//! armtape beside nginx, mitmproxy and mockttp, in one run on loopback, with every answer checked.
//!
//! `scripts/bench peers` installs the peers and runs this. Words after it choose among `replay`,
//! `corpus`, `scale`, `record` and `growth`, and among the peers by name.

#![allow(clippy::unwrap_used, reason = "a failed step should end the benchmark")]

#[cfg(target_os = "linux")]
mod load;
#[cfg(target_os = "linux")]
mod measures;
#[cfg(target_os = "linux")]
mod servers;
#[cfg(target_os = "linux")]
mod traffic;

fn main() {
    #[cfg(target_os = "linux")]
    measures::run(
        &std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect::<Vec<_>>(),
    );
    #[cfg(not(target_os = "linux"))]
    eprintln!("this benchmark reads /proc, so it needs Linux");
}

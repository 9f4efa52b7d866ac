//! The clock as a library, with this test program standing in for a provider.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use armtape::clock::{Clock, Watch};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::TempDir;
use tokio::signal::unix::{SignalKind, signal};

const SLEEP: Duration = Duration::from_secs(40);
const AZURERM: &str = "terraform-provider-azurerm_v4.0.0";
/// The shell is Terraform. With a command to follow, it does not become the provider itself.
const PLAIN: &str = "(provider); :";

/// Sleeps the way Go does: in `epoll_wait`, which SIGURG interrupts.
#[tokio::main(flavor = "current_thread")]
async fn be_the_provider() {
    let _interruptions = signal(SignalKind::from_raw(libc::SIGURG)).unwrap();
    println!("\nasleep {}", std::process::id());
    tokio::time::sleep(SLEEP).await;
    println!("awake");
}

#[test]
#[ignore = "needs a kernel that lets a process trace its children"]
fn a_provider_sleeps_its_full_time_on_the_clock_and_each_clock_minds_its_own() {
    if env::var_os("STAND_IN").is_some() {
        return be_the_provider();
    }
    let (held, free) = (Clock::skipping().unwrap(), Clock::skipping().unwrap());
    let in_flight = held.busy();
    let waiting = Run::start(&held, AZURERM, PLAIN);
    for commands in 1..=2 {
        Run::start(&free, AZURERM, PLAIN).assert_wakes();
        let slept = SLEEP * commands;
        assert!(free.now() >= slept && free.skipped() < slept + Duration::from_secs(1));
    }
    waiting.assert_left_alone();
    drop(in_flight);
    waiting.assert_wakes();
}

#[test]
#[ignore = "needs a kernel that lets a process trace its children"]
fn nothing_is_skipped_while_terraform_waits_for_a_prompt_or_a_provisioner() {
    for script in ["(provider) & read answer; wait", "(provider) & head -n 1; wait"] {
        let clock = Clock::skipping().unwrap();
        let run = Run::start(&clock, AZURERM, script);
        run.assert_left_alone();
        writeln!(run.shell.stdin.as_ref().unwrap(), "yes").unwrap();
        run.assert_wakes();
    }
}

#[test]
#[ignore = "needs a kernel that lets a process trace its children"]
fn nothing_is_skipped_while_a_provider_has_a_subprocess() {
    let script = "(sleep 30 & provider); :";
    Run::start(&Clock::skipping().unwrap(), AZURERM, script).assert_left_alone();
}

#[test]
#[ignore = "needs a kernel that lets a process trace its children"]
fn nothing_is_skipped_while_a_provider_is_stopped() {
    let clock = Clock::skipping().unwrap();
    let starting = clock.busy();
    let run = Run::start(&clock, AZURERM, PLAIN);
    kill_process(run.provider, Signal::STOP).unwrap();
    drop(starting);
    run.assert_left_alone();
    kill_process(run.provider, Signal::CONT).unwrap();
    run.assert_wakes();
}

#[test]
#[ignore = "needs a kernel that lets a process trace its children"]
fn other_providers_other_commands_and_real_clocks_are_left_alone() {
    let clock = Clock::skipping().unwrap();
    Run::start(&clock, "terraform-provider-aws_v6.0.0", PLAIN).assert_left_alone();
    let unwatched = Run::start(&Clock::real(), AZURERM, PLAIN);
    Run::start(&clock, AZURERM, PLAIN).assert_wakes();
    unwatched.assert_left_alone();
}

/// A watched shell, whose provider has gone to sleep.
struct Run {
    clock: Clock,
    shell: Child,
    output: BufReader<ChildStdout>,
    provider: Pid,
    _watch: Watch,
    _folder: TempDir,
}

impl Run {
    fn start(clock: &Clock, name: &str, script: &str) -> Self {
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let program = folder.path().join(name);
        fs::hard_link(env::current_exe().unwrap(), &program).unwrap();
        let exec = "exec \"$STAND_IN\" --ignored --nocapture a_provider_sleeps_its_full_time";
        let script = script.replace("provider", exec);
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).env("STAND_IN", program).process_group(0);
        let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let _watch = clock.watch(shell.id());
        let mut output = BufReader::new(shell.stdout.take().unwrap());
        let mut lines = (&mut output).lines().map(Result::unwrap);
        let provider = lines.find_map(|line| line.strip_prefix("asleep ")?.parse().ok()).unwrap();
        let provider = Pid::from_raw(provider).unwrap();
        Self { clock: clock.clone(), shell, output, provider, _watch, _folder: folder }
    }

    #[track_caller]
    fn assert_wakes(mut self) {
        let started = Instant::now();
        assert!((&mut self.output).lines().any(|line| line.unwrap() == "awake"));
        assert!(started.elapsed() < SLEEP / 2, "the sleep was not skipped");
    }

    /// A wrong jump would come within milliseconds.
    #[track_caller]
    fn assert_left_alone(&self) {
        thread::sleep(Duration::from_millis(300));
        assert_eq!(self.clock.skipped(), Duration::ZERO);
        assert!(fs::read_link(format!("/proc/{}/exe", self.provider)).is_ok(), "it has ended");
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.shell), Signal::KILL);
        self.shell.wait().unwrap();
    }
}

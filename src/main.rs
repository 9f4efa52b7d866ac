//! The `armtape` command.

fn main() -> std::process::ExitCode {
    armtape::cli::main()
}

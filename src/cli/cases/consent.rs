//! Terraform code is not data: it runs unasked only if the user pointed at it to be run.

use std::io::{self, IsTerminal, Write};

use crate::case::Case;
use crate::cli::say;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Trust {
    /// Do not ask before running a zip, provisioners, or providers that can act outside the proxy
    #[arg(long)]
    trust: bool,
}

impl Trust {
    /// For a case that the user asked to run as it is. Only a zip needs consent.
    pub fn before_test(&self, case: &Case) -> Result<()> {
        if case.is_zip() { self.ask(case, &case.risks()) } else { Ok(()) }
    }

    /// For a configuration that armtape runs again on its own.
    pub fn before_rerun(&self, case: &Case) -> Result<()> {
        let risks = case.risks();
        if case.is_zip() || !risks.is_empty() { self.ask(case, &risks) } else { Ok(()) }
    }

    fn ask(&self, case: &Case, risks: &[String]) -> Result<()> {
        // On one line each, so that a stranger's text cannot pass for armtape's own.
        let item =
            |text: &str| format!("\n  {}", text.split_whitespace().collect::<Vec<_>>().join(" "));
        let steps = case
            .spec
            .steps
            .iter()
            .map(|step| item(&format!("terraform {}", step.words().join(" "))));
        let uses = match risks {
            [] => "\nIt has no provisioners, and no providers that can act outside the proxy. \
                   Terraform code can still read your files."
                .to_owned(),
            _ => {
                "\nIt can act on this machine through:".to_owned()
                    + &risks.iter().map(|risk| item(risk)).collect::<String>()
            }
        };
        say(&format!("{} runs, in a sandbox:{}{uses}", case.name, steps.collect::<String>()));
        if self.trust {
            return Ok(());
        }
        let mut answer = String::new();
        if io::stdin().is_terminal() && io::stderr().is_terminal() {
            // If either fails there is no answer, and so no consent.
            let _ = write!(io::stderr(), "Run it? [y/N] ");
            let _ = io::stdin().read_line(&mut answer);
        }
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Error::new(
                format_args!("{} was not run, because that needs your consent", case.name),
                "read its Terraform files, then add --trust",
            )),
        }
    }
}

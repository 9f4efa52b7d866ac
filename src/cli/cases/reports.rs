//! The reports that CI reads.

use std::path::PathBuf;

use quick_junit::{Report, TestSuite};
use serde::Serialize;

use crate::cli::print_json;
use crate::error::{Explain, Result};
use crate::store::write_atomically;

#[derive(clap::Args)]
pub struct Reports {
    /// Write a JUnit report here
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print the results as JSON, which `armtape merge` reads
    #[arg(long)]
    pub json: bool,
}

impl Reports {
    pub fn write(&self, results: &impl Serialize, suite: TestSuite) -> Result<()> {
        if self.json {
            print_json(results)?;
        }
        let Some(file) = &self.junit else { return Ok(()) };
        let mut report = Report::new("armtape");
        report.add_test_suite(suite);
        let xml = report.to_string().explain("cannot make the JUnit report", "use --json")?;
        write_atomically(file, xml.as_bytes())
    }
}

//! `armtape report`.

use super::{Opened, Output, stem};
use crate::error::Result;
use crate::report::page;
use crate::store::CassettePath;

/// Write one HTML file with a cassette's timeline, findings and bodies
#[derive(clap::Args)]
pub struct Report {
    cassette: CassettePath,
    #[command(flatten)]
    output: Output,
}

impl Report {
    pub fn run(self) -> Result<()> {
        let Opened { cassette, story, summary } = Opened::at(&self.cassette)?;
        // The page is passed around, and a path can name its author.
        let page = page(&stem(self.cassette.path()), &cassette, &story);
        self.output.write(&summary, "html", r#"name="generator" content="armtape""#, &page)
    }
}

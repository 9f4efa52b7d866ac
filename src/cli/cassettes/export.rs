//! `armtape export`.

use super::{Opened, Output};
use crate::error::Result;
use crate::har;
use crate::store::CassettePath;
use crate::text::printable_json;

/// Write a cassette as a HAR file, which browsers and mitmproxy open
#[derive(clap::Args)]
pub struct Export {
    cassette: CassettePath,
    #[command(flatten)]
    output: Output,
}

impl Export {
    pub fn run(self) -> Result<()> {
        let Opened { cassette, summary, .. } = Opened::at(&self.cassette)?;
        let har = har::export(&cassette.exchanges, &summary.provenance());
        let content = printable_json(&har) + "\n";
        self.output.write(&summary, "har", r#""name": "armtape""#, &content)
    }
}

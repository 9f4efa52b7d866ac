//! `armtape ca`: a persistent CA, for systems where Go ignores `SSL_CERT_FILE`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::{print, say};
use crate::error::Result;
use crate::run::trust;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to keep it, if not in your configuration folder; runs then need --ca DIR
    #[arg(long, value_name = "DIR", env = "ARMTAPE_CA")]
    dir: Option<PathBuf>,
    /// Replace the one that is there
    #[arg(long)]
    renew: bool,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let folder = self.dir.map_or_else(trust::usual_folder, Ok)?;
        let certificate = folder.join(trust::CERTIFICATE);
        if self.renew || !certificate.exists() {
            trust::create(&folder)?;
            say("made a CA that can sign for Azure's hosts only; keep its key private");
        }
        trust::authority(Some(&folder))?;
        let path = certificate.display().to_string();
        say(&if cfg!(target_os = "macos") {
            format!(
                "trust it with: security add-trusted-cert -p ssl -k ~/Library/Keychains/login.keychain-db {}",
                shlex::try_quote(&path).unwrap_or_default()
            )
        } else if cfg!(windows) {
            format!("trust it with: certutil -addstore -user Root \"{path}\"")
        } else {
            "on this system a run hands it to its command in SSL_CERT_FILE, so there is nothing to install".to_owned()
        });
        print(&format!("{path}\n"))?;
        Ok(ExitCode::SUCCESS)
    }
}

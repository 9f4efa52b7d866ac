//! Which CA a run signs with: a new one, or the persistent one that `armtape ca` made.

use std::path::{Path, PathBuf};

use crate::arm::Cloud;
use crate::error::{Error, Explain, Result};
use crate::proxy::Authority;
use crate::store::{read_text, write_atomically, write_private};

/// The name of a persistent CA's certificate in its folder.
pub const CERTIFICATE: &str = "armtape-ca.pem";
/// Whether Go ignores `SSL_CERT_FILE` on this system, so that the CA must be in the system's store.
pub const NEEDS_INSTALLING: bool = cfg!(any(target_os = "macos", windows));
const KEY: &str = "armtape-ca.key";

/// Where a persistent CA is kept unless another folder is named.
pub fn usual_folder() -> Result<PathBuf> {
    let folder = dirs::config_dir().map(|config| config.join("armtape"));
    folder.ok_or_else(|| {
        Error::new("this user has no configuration folder", "name a folder for the CA")
    })
}

/// The CA in `folder`, or in the usual one; with neither, a new one for this run alone.
pub fn authority(folder: Option<&Path>) -> Result<Authority> {
    let usual = usual_folder().ok().filter(|usual| usual.join(CERTIFICATE).exists());
    let Some(folder) = folder.or(usual.as_deref()) else {
        return Ok(Authority::generate(domains(), 30));
    };
    let remedy = format!(
        "make it anew with `armtape ca --renew --dir {}`, and trust it again",
        folder.display()
    );
    let read =
        |name| read_text(&folder.join(name)).map_err(|error| Error::new(error.problem(), &remedy));
    Authority::load(read(CERTIFICATE)?, &read(KEY)?, domains())
        .explain(format_args!("the CA in {} cannot be used", folder.display()), &remedy)
}

/// Makes a persistent CA, in place of any that is there.
pub fn create(folder: &Path) -> Result<()> {
    // The longest that macOS accepts.
    let authority = Authority::generate(domains(), 820);
    write_private(&folder.join(KEY), authority.key().as_bytes())?;
    write_atomically(&folder.join(CERTIFICATE), authority.certificate().as_bytes())
}

fn domains() -> impl Iterator<Item = &'static str> {
    Cloud::ALL.into_iter().flat_map(Cloud::domains).map(|(domain, _)| domain)
}

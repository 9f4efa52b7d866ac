//! An ordered list of records that survives `kill -9`. The only file that names sled.

use std::path::Path;
use std::{fs, io};

pub struct Database {
    tree: sled::Db,
    length: u64,
}

impl Database {
    /// Opens the database in a folder, or starts an empty one.
    pub fn open(folder: &Path) -> io::Result<Self> {
        // Other versions of sled open this one's files as an empty database, with no error.
        let marker = folder.join("format");
        match fs::read_to_string(&marker) {
            Ok(format) if format == FORMAT => {}
            Ok(format) if !format.is_empty() => {
                return Err(io::Error::other("another release of armtape wrote it"));
            }
            _ => fs::write(marker, FORMAT)?,
        }
        let tree = sled::Config::new()
            .path(folder.join("sled"))
            .cache_capacity(1 << 20)
            .flush_every_ms(None)
            .open()?;
        let last = tree.last()?.and_then(|(key, _)| key.as_ref().try_into().ok());
        Ok(Self { tree, length: last.map_or(0, |key| u64::from_be_bytes(key) + 1) })
    }

    /// Adds a record. On return it has left this process.
    pub fn append(&mut self, record: &[u8]) -> io::Result<()> {
        self.tree.insert(self.length.to_be_bytes(), record)?;
        self.length += 1;
        self.tree.flush()?;
        Ok(())
    }

    pub fn records(&self) -> impl Iterator<Item = io::Result<impl AsRef<[u8]>>> {
        self.tree.iter().values().map(|record| Ok(record?))
    }
}

const FORMAT: &str = "armtape store 1, sled 0.34\n";

//! The patch to one process's private copy of the vDSO, through which Go reads the time.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use object::elf::FileHeader64;
use object::read::elf::{ElfFile64, FileHeader};
use object::{LittleEndian, Object, ObjectSymbol};
use rustix::process::Pid;

use super::stub::{self, STUB};

#[derive(Debug)]
pub(super) struct Vdso {
    /// Bound to this one address space, whatever becomes of the process's number.
    memory: File,
    /// The address of `clock_gettime`.
    function: u64,
    /// The address of the table of section headers: mapped executable, and unused at run time.
    table: u64,
    offset: Duration,
    slot: u8,
}

impl Vdso {
    /// Finds the places to write to, and writes nothing yet.
    pub fn open(pid: Pid) -> io::Result<Self> {
        let memory = File::options().read(true).write(true).open(format!("/proc/{pid}/mem"))?;
        let base = base(&fs::read(format!("/proc/{pid}/auxv"))?)
            .ok_or_else(|| io::Error::other("the process has no vDSO"))?;

        let mut image = vec![0; size_of::<Header>()];
        memory.read_exact_at(&mut image, base)?;
        let header = Header::parse(&*image).map_err(io::Error::other)?;
        let table = header.e_shoff(LittleEndian);
        let room = usize::from(header.e_shnum(LittleEndian)) * SECTION_HEADER;
        if room < STUB.len() || table > LARGEST_IMAGE {
            return Err(io::Error::other("the vDSO has no room for a patch"));
        }
        image.resize(table as usize + room, 0);
        memory.read_exact_at(&mut image, base)?;
        // ELF requires the first section header to be all zeros.
        if image[table as usize..][..SECTION_HEADER] != [0; SECTION_HEADER] {
            return Err(io::Error::other("the vDSO has been patched already"));
        }

        let elf = ElfFile64::<LittleEndian>::parse(&*image).map_err(io::Error::other)?;
        let function = elf
            .dynamic_symbols()
            .find(|symbol| symbol.name() == Ok("__vdso_clock_gettime"))
            .filter(|symbol| symbol.size() >= JUMP_LENGTH && symbol.address() < table)
            .ok_or_else(|| io::Error::other("the vDSO has no clock_gettime to replace"))?;
        let (function, table) = (base + function.address(), base + table);
        Ok(Self { memory, function, table, offset: Duration::ZERO, slot: 0 })
    }

    /// Diverts `clock_gettime` to the stub. No thread may be in that function meanwhile.
    pub fn install(&self) -> io::Result<()> {
        self.memory.write_all_at(&STUB, self.table)?;
        let distance = self.table.wrapping_sub(self.function + JUMP_LENGTH) as u32;
        let [a, b, c, d] = distance.to_le_bytes();
        self.memory.write_all_at(&[JUMP_OPCODE, a, b, c, d], self.function)
    }

    /// Fills the slot that is not in use and then selects it, so no reader sees half a value.
    pub fn advance(&mut self, step: Duration) -> io::Result<()> {
        let (offset, slot) = (self.offset + step, self.slot ^ 1);
        let nanos = (offset.as_nanos() as u64).to_le_bytes();
        self.memory.write_all_at(&nanos, self.table + stub::SLOTS + 8 * u64::from(slot))?;
        self.memory.write_all_at(&[slot], self.table + stub::SELECTOR)?;
        (self.offset, self.slot) = (offset, slot);
        Ok(())
    }
}

/// The vDSO's address, from the pairs of words in an auxiliary vector.
fn base(auxv: &[u8]) -> Option<u64> {
    let (pairs, _) = auxv.as_chunks::<8>().0.as_chunks::<2>();
    let [_, base] =
        pairs.iter().find(|[key, _]| u64::from_ne_bytes(*key) == libc::AT_SYSINFO_EHDR)?;
    Some(u64::from_ne_bytes(*base))
}

type Header = FileHeader64<LittleEndian>;

const SECTION_HEADER: usize = 64;
const LARGEST_IMAGE: u64 = 1 << 20;
/// `jmp` with a 32-bit distance from the end of the instruction.
const JUMP_OPCODE: u8 = 0xe9;
const JUMP_LENGTH: u64 = 5;

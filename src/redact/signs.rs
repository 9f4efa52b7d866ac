//! One quick pass over a text, by which most searches of it can be skipped.

use std::sync::LazyLock;

use super::encoded::Watch;
use super::rules::{Mark, builtin_marks};

#[derive(Clone, Copy)]
pub struct Signs {
    /// One bit for each of [`WATCHED`].
    seen: u16,
    pub base64: bool,
    /// One bit for each group of [`MARKS`] of which it may have one.
    groups: u16,
}

impl Signs {
    pub fn of(text: &str) -> Self {
        let (mut seen, mut watch) = (0, Watch::default());
        let (fits, mut now, mut ever) = (&MARKS.fits, FIRST, 0);
        for byte in text.bytes() {
            seen |= BITS[usize::from(byte)];
            watch.step(byte);
            now = (now << GROUPS | FIRST) & fits[usize::from(byte)];
            ever |= now;
        }
        Self { seen, base64: watch.has_seen(), groups: (ever >> (64 - GROUPS)) as u16 }
    }

    /// The marks of built-in shapes that it may have.
    pub fn marks(self) -> impl Iterator<Item = Mark> {
        let left = std::iter::successors(Some(self.groups), |it| Some(it & it.wrapping_sub(1)));
        let groups = left.take_while(|it| *it != 0).map(|it| it.trailing_zeros() as usize);
        groups.flat_map(|group| &MARKS.groups[group]).copied()
    }

    /// `b'0'` stands for any digit.
    pub fn has(self, byte: u8) -> bool {
        self.seen & BITS[usize::from(byte)] != 0
    }
}

const WATCHED: &[u8] = b"\\%&\n=:>@.-0 ";

static BITS: [u16; 256] = {
    let (mut table, mut position) = ([0; 256], 0);
    while position < WATCHED.len() {
        table[WATCHED[position] as usize] = 1 << position;
        position += 1;
    }
    let mut digit = b'1';
    while digit <= b'9' {
        table[digit as usize] = table[b'0' as usize];
        digit += 1;
    }
    table
};

struct Marks {
    groups: [Vec<Mark>; GROUPS],
    /// For each byte, the groups in which it can be a mark's first, then those in which it can be
    /// the second, and so on to the fourth.
    fits: [u64; 256],
}

static MARKS: LazyLock<Marks> = LazyLock::new(|| {
    let (mut groups, mut fits) = ([const { Vec::new() }; GROUPS], [0; 256]);
    let mut marks: Vec<_> = builtin_marks().collect();
    // Groups of marks that start alike let fewer other words through.
    marks.sort_by_key(|(mark, _)| *mark);
    for (number, &(mark, shape)) in marks.iter().enumerate() {
        let group = number * GROUPS / marks.len();
        groups[group].push((mark, shape));
        for from_end in 0..4 {
            let bit = 1 << ((3 - from_end) * GROUPS + group);
            match mark.bytes().take(4).nth_back(from_end) {
                Some(byte) => fits[usize::from(byte)] |= bit,
                None => fits.iter_mut().for_each(|any| *any |= bit),
            }
        }
    }
    Marks { groups, fits }
});

const GROUPS: usize = 16;
const FIRST: u64 = (1 << GROUPS) - 1;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mark_is_noticed_wherever_it_stands() {
        for (mark, _) in builtin_marks() {
            for text in [mark, &format!("a {mark} b")] {
                assert!(Signs::of(text).marks().any(|it| it.0 == mark), "{text}");
            }
        }
        assert_eq!(Signs::of("Succeeded").marks().count(), 0);
    }
}

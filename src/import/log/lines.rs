//! A log's lines, without what terminals and CI systems add to them.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::exchange::Body;
use crate::import::is_cut_off;

/// The most that is kept of a line or a message: enough for two bodies, or one with escapes.
pub const LONGEST: usize = 4 * Body::LIMIT;

pub struct Lines<R> {
    source: BufReader<R>,
    line: Vec<u8>,
    number: usize,
}

impl<R: Read> Lines<R> {
    pub fn new(source: R) -> Self {
        Self { source: BufReader::with_capacity(1 << 18, source), line: Vec::new(), number: 0 }
    }

    /// The next line and its number, without its ending and its colour codes.
    pub fn next(&mut self) -> io::Result<Option<(usize, &[u8])>> {
        static COLOUR: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[mK]").expect("the pattern is fixed"));
        match self.fill() {
            Err(cause) if !is_cut_off(&cause) => return Err(cause),
            _ if self.line.is_empty() => return Ok(None),
            _ => self.number += 1,
        }
        if memchr::memchr(0x1b, &self.line).is_some()
            && let Cow::Owned(plain) = COLOUR.replace_all(&self.line, b"")
        {
            self.line = plain;
        }
        while let Some(b'\r' | b'\n') = self.line.last() {
            self.line.pop();
        }
        Ok(Some((self.number, &self.line)))
    }

    fn fill(&mut self) -> io::Result<()> {
        self.line.clear();
        if self.source.by_ref().take(LONGEST as u64).read_until(b'\n', &mut self.line)? == LONGEST {
            self.source.skip_until(b'\n')?;
        }
        Ok(())
    }
}

/// What a CI system or a wrapper puts before every line: a time, a job's name, a stream's.
///
/// It shows in front of a record's own head, and is then known for the lines that have none.
#[derive(Default)]
pub struct Margin(Vec<u8>);

impl Margin {
    pub fn learn(&mut self, sample: &[u8]) {
        sample.clone_into(&mut self.0);
    }

    /// The line without a margin that is like the sample in all but its numbers.
    pub fn strip<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        let (mut sample, mut rest) = (&self.0[..], line);
        loop {
            match (sample, rest) {
                ([], _) => return rest,
                // A blank line may have lost the margin's last space.
                (_, []) if sample.trim_ascii().is_empty() => return rest,
                ([b'0'..=b'9', ..], [b'0'..=b'9', ..]) => {
                    (sample, rest) = (after_digits(sample), after_digits(rest));
                }
                ([ours, more @ ..], [theirs, others @ ..]) if ours == theirs => {
                    (sample, rest) = (more, others);
                }
                _ => return line,
            }
        }
    }
}

fn after_digits(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| byte.is_ascii_digit()).count()..]
}

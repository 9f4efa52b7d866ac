//! The patterns by which a rule names its places.

use serde::Deserialize;

/// A pattern for the end of a path.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Name {
    pub is_from_top: bool,
    pub steps: Vec<Step>,
    pub covers_below: bool,
}

#[derive(Debug)]
pub(super) enum Step {
    Exactly(String),
    Between(String, String),
    Containing(String),
}

/// Up to the last eight bytes of a name.
#[derive(Clone, Copy)]
pub(super) struct Ending {
    bytes: u64,
    /// The bits that count.
    mask: u64,
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        let spaced = pattern.replace(ITEMS, ".[]");
        let mut words: Vec<&str> = spaced.split('.').collect();
        let covers_below = words.pop_if(|word| *word == "**").is_some();
        let is_from_top = words.first() == Some(&"$");
        let steps = words[usize::from(is_from_top)..].iter().map(|word| {
            let parts: Vec<String> = word.split('*').map(normalised).collect();
            match &parts[..] {
                _ if *word == ITEMS => Ok(Step::Exactly(ITEMS.to_owned())),
                [all] if !all.is_empty() => Ok(Step::Exactly(all.clone())),
                [start, end] => Ok(Step::Between(start.clone(), end.clone())),
                [start, middle, end]
                    if start.is_empty() && end.is_empty() && !middle.is_empty() =>
                {
                    Ok(Step::Containing(middle.clone()))
                }
                _ => Err(format!(
                    "in {pattern:?}, each step must be a name with one `*` or with one at each end"
                )),
            }
        });
        Ok(Self { is_from_top, steps: steps.collect::<Result<_, _>>()?, covers_below })
    }
}

impl Name {
    /// Of its last two steps, the later one that fixes two bytes or more, and how far above it is.
    pub fn ending(&self) -> Option<(usize, Ending)> {
        self.steps.iter().rev().take(2).enumerate().find_map(|(above, step)| match step {
            Step::Exactly(all) => Some((above, Ending::of_whole(all))),
            Step::Between(_, end) if end.len() >= 2 => {
                let mask = u64::MAX >> (64 - 8 * end.len().min(8));
                Some((above, Ending { mask, ..Ending::of_whole(end) }))
            }
            _ => None,
        })
    }
}

impl Ending {
    pub fn of_whole(name: &str) -> Self {
        let bytes = match name.as_bytes().last_chunk() {
            Some(last) => u64::from_be_bytes(*last),
            None => name.bytes().fold(0, |bytes, byte| bytes << 8 | u64::from(byte)),
        };
        Self { bytes, mask: u64::MAX }
    }

    pub fn last_two(self) -> u16 {
        self.bytes as u16
    }

    pub fn admits(self, whole: Self) -> bool {
        whole.bytes & self.mask == self.bytes
    }
}

impl Step {
    pub fn matches(&self, name: &str) -> bool {
        // Nearly every comparison fails at its first byte, which a call to `memcmp` would dwarf.
        let agree = |(one, other): (u8, u8)| one == other;
        match self {
            Self::Exactly(all) => {
                name.len() == all.len() && name.bytes().zip(all.bytes()).all(agree)
            }
            Self::Between(start, end) => {
                name.len() >= start.len() + end.len()
                    && name.bytes().rev().zip(end.bytes().rev()).all(agree)
                    && name.bytes().zip(start.bytes()).all(agree)
                    && name != ITEMS
            }
            Self::Containing(middle) => name.contains(middle),
        }
    }
}

/// So that `admin_password`, `adminPassword` and `ADMIN-PASSWORD` are one name.
pub(super) fn normalised(name: &str) -> String {
    let mut text = String::with_capacity(name.len());
    push_normalised(&mut text, name);
    text
}

pub(super) fn push_normalised(text: &mut String, name: &str) {
    let start = text.len();
    if name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        text.push_str(name);
    } else {
        text.extend(name.chars().filter(|it| it.is_alphanumeric()));
    }
    text[start..].make_ascii_lowercase();
}

/// The step into an array.
pub(super) const ITEMS: &str = "[]";

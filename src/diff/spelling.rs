//! Makes two runs spell alike what is only accidentally different in them.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use regex::{Captures, Regex};

use crate::arm::ResourceId;
use crate::arm::story::Outline;
use crate::cassette::About;

/// One run's stand-ins, subscriptions and generated names, each with its neutral form.
pub struct Spelling {
    stand_ins: Option<AhoCorasick>,
    /// Whole words, in lower case.
    words: HashMap<String, String>,
}

impl Spelling {
    pub fn of(about: &About, outline: &Outline) -> Self {
        let values = about.stand_ins.iter().map(|it| &it.value).filter(|value| !value.is_empty());
        let mut builder = AhoCorasick::builder();
        let stand_ins = builder.match_kind(MatchKind::LeftmostLongest).build(values).ok();
        let mut spelling = Self { stand_ins, words: HashMap::default() };
        for subscription in outline.chapters.iter().filter_map(|it| it.resource.subscription()) {
            let number = spelling.words.len() + 1;
            let neutral = || format!("{{subscription {number}}}");
            spelling.words.entry(subscription.to_lowercase()).or_insert_with(neutral);
        }
        spelling
    }

    /// Takes two resources for the same if they are of one type, under one parent, in one run each,
    /// and have names of one length, as generated names do.
    pub fn pair_names(before: (&mut Self, &Outline), after: (&mut Self, &Outline)) {
        let (ours, theirs) = (before.0, after.0);
        // Parents first, since a child's key has their names in it.
        for depth in 1..=DEEPEST {
            let [left, right] =
                [(&*ours, before.1), (&*theirs, after.1)].map(|(spelling, outline)| {
                    let all = outline.chapters.iter().map(|chapter| &chapter.resource);
                    let prefixes = all.filter_map(|id| {
                        Some(id.without_last(id.segments().count().checked_sub(depth)?))
                    });
                    prefixes.map(|id| (spelling.key(&id), id)).collect::<IndexMap<_, _>>()
                });
            let taken: HashSet<&str> = left.values().map(ResourceId::name).collect();
            let mut candidates = ours.alone(&left, &right);
            for (place, names) in theirs.alone(&right, &left) {
                let pairs = candidates.swap_remove(&place).filter(|it| it.len() == names.len());
                for (old, new) in pairs.into_iter().flatten().zip(names) {
                    if !taken.contains(new.as_str()) {
                        theirs.words.insert(new.to_lowercase(), old);
                    }
                }
            }
        }
    }

    /// The names that `own` has and `other` lacks, by their collection and their length.
    fn alone(
        &self,
        own: &IndexMap<String, ResourceId>,
        other: &IndexMap<String, ResourceId>,
    ) -> IndexMap<(String, usize), Vec<String>> {
        let mut names = IndexMap::<_, Vec<_>>::new();
        for (_, id) in own.iter().filter(|(key, id)| !other.contains_key(*key) && is_named(id)) {
            let place = match id.host() {
                Some(_) => id.kind(),
                None => self.key(&id.without_last(1)),
            };
            names.entry((place, id.name().len())).or_default().push(id.name().to_owned());
        }
        names
    }

    /// What identifies a resource in both runs.
    pub fn key(&self, resource: &ResourceId) -> String {
        self.words_replaced(resource.as_str()).to_lowercase()
    }

    /// The text with neutral forms in it.
    pub fn plain(&self, text: &str) -> String {
        let text = self.words_replaced(text);
        let Some(stand_ins) = &self.stand_ins else { return text };
        let mut plain = String::with_capacity(text.len());
        stand_ins.replace_all_with(&text, &mut plain, |_, _, plain| {
            plain.push_str("{redacted}");
            true
        });
        plain
    }

    fn words_replaced(&self, text: &str) -> String {
        static WORD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("[0-9A-Za-z_-]+").expect("the pattern is fixed"));
        let neutral = |word: &Captures| {
            self.words.get(&word[0].to_ascii_lowercase()).map_or(&word[0], |it| it).to_owned()
        };
        WORD.replace_all(text, neutral).into_owned()
    }
}

/// Whether a path ends in a name that somebody chose, not in a type or a namespace.
fn is_named(id: &ResourceId) -> bool {
    let follows = id.segments().nth_back(1).unwrap_or_default();
    !id.is_collection() && !follows.eq_ignore_ascii_case("providers")
}

/// Whether a value is a time or a GUID that a server `answered`, or a time that a client read off its clock.
pub fn is_generated(text: &str, answered: bool) -> bool {
    let time = text.get(..19).and_then(|start| start.parse::<jiff::civil::DateTime>().ok());
    // A person who types a time gives no seconds, or the last of a minute.
    time.is_some_and(|time| answered || !matches!(time.second(), 0 | 59))
        || (answered && uuid::Uuid::try_parse(text).is_ok())
}

/// In segments.
const DEEPEST: usize = 20;

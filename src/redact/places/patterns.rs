//! The rules' patterns by how they end, so that only a few are tried at a new place.

use foldhash::HashMap;

use crate::redact::name::Ending;
use crate::redact::rules::Rules;

#[derive(Default)]
pub struct Patterns {
    /// By how many steps above a path's end they fix an ending, and by its last two bytes.
    by_ending: HashMap<(usize, u16), Vec<(Ending, Pattern)>>,
    /// Those that fix none.
    others: Vec<Pattern>,
}

/// The position of a rule, and that of one of its names.
#[derive(Clone, Copy)]
pub struct Pattern {
    pub rule: u32,
    pub name: u32,
    pub has_conditions: bool,
}

impl Patterns {
    pub fn of(rules: &Rules) -> Self {
        let mut patterns = Self::default();
        for (rule, it) in (0..).zip(rules.places()) {
            let has_conditions = it.has_conditions();
            for (name, it) in (0..).zip(&it.names) {
                let pattern = Pattern { rule, name, has_conditions };
                match it.ending() {
                    Some((above, ending)) => {
                        let alike = patterns.by_ending.entry((above, ending.last_two()));
                        alike.or_default().push((ending, pattern));
                    }
                    None => patterns.others.push(pattern),
                }
            }
        }
        patterns
    }

    /// All that may match a path, given its last name and the one before.
    pub fn for_path(&self, names: [&str; 2]) -> impl Iterator<Item = Pattern> {
        let [last, before] = [0, 1].map(|above| {
            let ending = Ending::of_whole(names[above]);
            let alike = self.by_ending.get(&(above, ending.last_two())).map_or(&[][..], |it| it);
            alike.iter().filter(move |(it, _)| it.admits(ending)).map(|&(_, pattern)| pattern)
        });
        last.chain(before).chain(self.others.iter().copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::name::Step;

    #[test]
    fn every_pattern_is_tried_on_the_paths_that_it_matches() {
        let user = "[[place]]\nis = 'secret'\nnames = ['*x', 'é*é', 'a.*', '*b*.*', '*exactlyab']";
        let rules = Rules::with_user_rules("r.toml", user).unwrap();
        let patterns = Patterns::of(&rules);
        for (rule, it) in (0..).zip(rules.places()) {
            for (name, it) in (0..).zip(&it.names) {
                for any in ["", "z", "somethinglong"] {
                    let names = [0, 1].map(|above| match it.steps.iter().nth_back(above) {
                        Some(Step::Exactly(all)) => all.clone(),
                        Some(Step::Between(start, end)) => [start, any, end].concat(),
                        Some(Step::Containing(middle)) => [any, middle, any].concat(),
                        None => any.to_owned(),
                    });
                    let mut tried = patterns.for_path([&names[0], &names[1]]);
                    assert!(tried.any(|it| (it.rule, it.name) == (rule, name)), "{it:?}");
                }
            }
        }
        assert!(patterns.for_path(["location", "properties"]).count() < 20);
    }
}

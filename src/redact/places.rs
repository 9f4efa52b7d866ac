//! Which rule applies where. The paths met so far form a tree, so each is judged only once.

use foldhash::HashMap;

use super::name::{ITEMS, Name, normalised};
use super::rewrite::Edit;
use super::rules::{Class, Rules};

/// A path from the top of a body, a header section or a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place(usize);

pub struct Places {
    rules: Rules,
    nodes: Vec<Node>,
    /// The top of a body, by the resource and the action that it is about.
    tops: HashMap<(String, String), Place>,
    distinct_tops: Vec<Place>,
}

#[derive(Default)]
struct Node {
    parent: Option<Place>,
    top: usize,
    name: String,
    children: HashMap<Box<str>, Place>,
    items: Option<Place>,
    /// At a top: the rules with conditions that hold there.
    holding: Vec<usize>,
    /// The first rule that matches here, and the first that matches everything below.
    rule: Option<usize>,
    below: Option<usize>,
    class: Option<Class>,
    clean_at: usize,
    last: Last,
}

/// The string that a place last held, and its edits. Polls and refreshes repeat most of theirs.
#[derive(Default)]
pub struct Last {
    pub text: String,
    pub edits: Vec<Edit>,
    /// Of the known values.
    pub generation: usize,
}

impl Places {
    /// The top of a text about which nothing is known.
    pub const ROOT: Place = Place(0);

    pub fn new(rules: &Rules) -> Self {
        Self {
            rules: rules.clone(),
            nodes: vec![Node::default()],
            tops: HashMap::default(),
            distinct_tops: Vec::new(),
        }
    }

    /// Keeps memory bounded when names never repeat. No [`Place`] may be held across this.
    pub fn forget_if_large(&mut self) {
        if self.nodes.len() + self.tops.len() > 100_000 {
            *self = Self::new(&self.rules);
        }
    }

    /// Whether one text has had so many names that no more may be kept.
    pub fn is_full(&self) -> bool {
        self.nodes.len() > 500_000
    }

    /// The top of a body about `resource`; `action` is empty unless it is an action's answer.
    pub fn top(&mut self, resource: &str, action: &str) -> Place {
        let about = (resource.to_ascii_lowercase(), action.to_ascii_lowercase());
        if let Some(top) = self.tops.get(&about) {
            return *top;
        }
        let rules = self.rules.places().enumerate();
        let holding: Vec<usize> =
            rules.filter(|(_, rule)| rule.holds(&about.0, &about.1)).map(|it| it.0).collect();
        let same =
            self.distinct_tops.iter().find(|top| self.nodes[top.0].holding == holding).copied();
        let top = match same {
            _ if holding.is_empty() => Self::ROOT,
            Some(top) => top,
            None => {
                self.distinct_tops.push(Place(self.nodes.len()));
                self.add(Node { top: self.nodes.len(), holding, ..Node::default() })
            }
        };
        self.tops.insert(about, top);
        top
    }

    pub fn child(&mut self, parent: Place, name: &str) -> Place {
        if let Some(child) = self.nodes[parent.0].children.get(name) {
            return *child;
        }
        let child = self.add_below(parent, normalised(name));
        self.nodes[parent.0].children.insert(name.into(), child);
        child
    }

    /// The place of an array's items.
    pub fn items(&mut self, array: Place) -> Place {
        let items =
            self.nodes[array.0].items.unwrap_or_else(|| self.add_below(array, ITEMS.to_owned()));
        *self.nodes[array.0].items.insert(items)
    }

    /// A list of names and values is a map in all but form, so a rule for either form applies.
    pub fn named(&mut self, object: Place, name: &str, value: Place) -> Place {
        let node = &self.nodes[object.0];
        let map = node.parent.filter(|_| node.name == ITEMS).unwrap_or(object);
        let entry = self.child(map, name);
        let rule = |place: Place| self.nodes[place.0].rule.unwrap_or(usize::MAX);
        let is_surely_secret = matches!(self.class(value), Some(Class::Secret | Class::Content));
        if rule(entry) < rule(value) && !is_surely_secret { entry } else { value }
    }

    pub fn class(&self, place: Place) -> Option<Class> {
        self.nodes[place.0].class
    }

    /// The class of a name outside JSON: `context` is `headers`, `query`, `text` and so on.
    pub fn class_of(&mut self, context: &str, name: &str) -> Option<Class> {
        let context = self.child(Self::ROOT, context);
        if self.is_full() {
            self.add_below(context, normalised(name));
            return self.nodes.pop()?.class;
        }
        let place = self.child(context, name);
        self.class(place)
    }

    /// The generation of known values at which the name of this place last needed no edit.
    pub fn clean_at(&mut self, place: Place) -> &mut usize {
        &mut self.nodes[place.0].clean_at
    }

    pub fn last(&mut self, place: Place) -> &mut Last {
        &mut self.nodes[place.0].last
    }

    fn add_below(&mut self, parent: Place, name: String) -> Place {
        let above = &self.nodes[parent.0];
        // A secret's name covers a list of strings, and an object that only wraps its value.
        let is_same = name == ITEMS
            || (matches!(&*name, "value" | "defaultvalue") && above.class != Some(Class::Public));
        let rule = earlier(above.below, above.rule.filter(|_| is_same));
        self.add(Node {
            parent: Some(parent),
            top: above.top,
            name,
            rule,
            below: above.below,
            ..Node::default()
        })
    }

    fn add(&mut self, node: Node) -> Place {
        let place = Place(self.nodes.len());
        let (mut rule, mut below) = (node.rule, node.below);
        self.nodes.push(node);
        let holding = &self.nodes[self.nodes[place.0].top].holding;
        for (position, candidate, name) in self.rules.places_for(&self.nodes[place.0].name) {
            if self.matches(name, place)
                && (!candidate.has_conditions() || holding.contains(&position))
            {
                below = earlier(below, name.covers_below.then_some(position));
                rule = earlier(rule, Some(position));
            }
        }
        let class = rule.and_then(|rule| self.rules.places().nth(rule)).map(|rule| rule.is);
        let node = &mut self.nodes[place.0];
        (node.rule, node.below, node.class) = (rule, below, class);
        place
    }

    fn matches(&self, name: &Name, place: Place) -> bool {
        let mut node = &self.nodes[place.0];
        for step in name.steps.iter().rev() {
            match node.parent {
                Some(parent) if step.matches(&node.name) => node = &self.nodes[parent.0],
                _ => return false,
            }
        }
        !name.is_from_top || node.parent.is_none()
    }
}

fn earlier(one: Option<usize>, other: Option<usize>) -> Option<usize> {
    one.into_iter().chain(other).min()
}

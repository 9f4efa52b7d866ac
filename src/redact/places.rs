//! Which rule applies where. The paths met so far form a tree, so each is judged only once.

mod patterns;
mod tree;

use foldhash::HashMap;

use self::patterns::Patterns;
pub use self::tree::Place;
use self::tree::{INTO_ITEMS, Tree};
use super::name::{ITEMS, Name};
use super::rules::{Class, Rules};
use crate::arm::ResourceId;

pub struct Places {
    rules: Rules,
    patterns: Patterns,
    tree: Tree<Node>,
    /// The top of a body that describes a resource.
    tops: HashMap<ResourceId, Place>,
    /// Each distinct top, with the rules whose conditions hold there.
    holding: Vec<(Place, Vec<u32>)>,
}

/// Kept small: a walk's speed depends on how many fit the processor's cache.
#[derive(Clone, Copy, Default)]
struct Node {
    /// A position in [`Places::holding`].
    top: u32,
    field: Field,
    items: Option<Place>,
    /// The field that last came first in it, and the one that last came after it.
    first: Option<Place>,
    next: Option<Place>,
    /// The first rule that matches here, and the first that matches everything below.
    rule: Option<u32>,
    below: Option<u32>,
    class: Option<Class>,
    /// Whether it is, or is below, a place whose name users choose.
    is_chosen: bool,
    /// The generation of known values at which its name last needed no edit.
    clean_at: usize,
}

/// What a field means to the object that has it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Field {
    /// Says what its `Value` is.
    Name,
    /// Says so too, or what its `Properties` are.
    Type,
    Value,
    /// Those of a resource in a template.
    Properties,
    Location,
    #[default]
    Other,
}

impl Places {
    /// The top of a text about which nothing is known.
    pub const ROOT: Place = Place::after(0);
    /// These hold the names in a header section, in a query, and in other text.
    pub const HEADERS: Place = Place::after(1);
    pub const QUERY: Place = Place::after(2);
    pub const TEXT: Place = Place::after(3);

    pub fn new(rules: &Rules) -> Self {
        let mut places = Self {
            rules: rules.clone(),
            patterns: Patterns::of(rules),
            tree: Tree::with_capacity(4096),
            tops: HashMap::default(),
            holding: Vec::new(),
        };
        places.top_where(Vec::new());
        for name in ["headers", "query", "text"] {
            places.child(Self::ROOT, name);
        }
        places
    }

    /// Whether it is time to start afresh, as it will be if names never repeat.
    pub fn is_large(&self) -> bool {
        self.tree.size() > LARGE_BYTES || self.tops.len() > 100_000
    }

    /// Whether one text has had so many names that no more may be kept.
    pub fn is_full(&self) -> bool {
        self.tree.size() > MOST_BYTES
    }

    /// The top of a body about `resource`; `action` is empty unless it is an action's answer.
    pub fn top_of(&mut self, resource: &ResourceId, action: &str) -> Place {
        if let Some(top) = self.tops.get(resource).filter(|_| action.is_empty()) {
            return *top;
        }
        let name = match resource.host() {
            Some(_) => resource.segments().nth(1).unwrap_or_default(),
            None => resource.name(),
        };
        let top = self.top(resource.kind() + "/" + name, action);
        if action.is_empty() {
            self.tops.insert(resource.clone(), top);
        }
        top
    }

    /// Whether a body about `resource` has been read lately.
    pub fn has_met(&self, resource: &ResourceId) -> bool {
        self.tops.contains_key(resource)
    }

    /// The same by a resource's type, a slash and its name.
    pub fn top(&mut self, mut resource: String, action: &str) -> Place {
        resource.make_ascii_lowercase();
        let action = action.to_ascii_lowercase();
        let rules = (0..).zip(self.rules.places());
        let holding = rules.filter(|(_, rule)| rule.holds(&resource, &action)).map(|it| it.0);
        self.top_where(holding.collect())
    }

    fn top_where(&mut self, holding: Vec<u32>) -> Place {
        if let Some((top, _)) = self.holding.iter().find(|(_, rules)| *rules == holding) {
            return *top;
        }
        let (place, top) = (self.tree.add(None, ""), self.holding.len() as u32);
        self.holding.push((place, holding));
        self.tree[place] = self.judged(place, Node { top, ..Node::default() });
        place
    }

    pub fn child(&mut self, parent: Place, name: &str) -> Place {
        self.tree.child(parent, name).unwrap_or_else(|| self.add_below(parent, name))
    }

    /// The place of an array's items.
    pub fn items(&mut self, array: Place) -> Place {
        let items = self.tree[array].items.unwrap_or_else(|| self.child(array, INTO_ITEMS));
        *self.tree[array].items.insert(items)
    }

    /// The field that followed `previous` last time. Services keep their order.
    pub fn expected(&self, object: Place, previous: Option<Place>) -> Option<Place> {
        previous.map_or_else(|| self.tree[object].first, |it| self.tree[it].next)
    }

    pub fn spelling(&self, place: Place) -> &[u8] {
        self.tree.spelling(place)
    }

    pub fn expect(&mut self, object: Place, previous: Option<Place>, field: Place) {
        match previous {
            Some(previous) => self.tree[previous].next = Some(field),
            None => self.tree[object].first = Some(field),
        }
    }

    /// A list of names and values is a map in all but form, so a rule for either form applies.
    pub fn named(&mut self, object: Place, name: &str, value: Place) -> Place {
        let list = self.tree.parent(object).filter(|_| self.tree.name(object) == ITEMS);
        let map = list.unwrap_or(object);
        let entry = self.child(map, name);
        let is_surely_secret = matches!(self.class(value), Some(Class::Secret | Class::Content));
        let wins = self.tree[entry].rule.is_some_and(|rule| {
            let value = &self.tree[value];
            rule < value.rule.unwrap_or(u32::MAX)
                && !(value.is_chosen && self.rules.is_false_alarm(rule))
        });
        if wins && !is_surely_secret { entry } else { value }
    }

    pub fn class(&self, place: Place) -> Option<Class> {
        self.tree[place].class
    }

    pub fn field(&self, place: Place) -> Field {
        self.tree[place].field
    }

    /// The class of a name outside JSON: `context` is `flag`, `environment` and so on.
    pub fn class_of(&mut self, context: &str, name: &str) -> Option<Class> {
        let context = self.child(Self::ROOT, context);
        self.class_in(context, name)
    }

    pub fn class_in(&mut self, context: Place, name: &str) -> Option<Class> {
        let size = self.tree.size();
        let place = self.child(context, name);
        let class = self.class(place);
        if self.is_full() && self.tree.size() > size {
            self.tree.take_back(context, place);
        }
        class
    }

    pub fn clean_at(&mut self, place: Place) -> &mut usize {
        &mut self.tree[place].clean_at
    }

    fn add_below(&mut self, parent: Place, spelled: &str) -> Place {
        let place = self.tree.add(Some(parent), spelled);
        let (above, name) = (self.tree[parent], self.tree.name(place));
        let is_in = |list| self.tree.parent(parent).is_some_and(|it| self.tree.name(it) == list);
        let field = match name {
            "name" | "key" | "headername" => Field::Name,
            "type" => Field::Type,
            "value" | "defaultvalue" | "headervalue" => Field::Value,
            "location" => Field::Location,
            "properties" if is_in("resources") => Field::Properties,
            _ => Field::Other,
        };
        // A secret's name covers a list of strings, and an object that only wraps its value.
        let is_same =
            name == ITEMS || (field == Field::Value && above.class != Some(Class::Public));
        let inherited = Node {
            top: above.top,
            field,
            rule: earlier(above.below, above.rule.filter(|_| is_same)),
            below: above.below,
            is_chosen: above.is_chosen && (is_same || above.below.is_some()),
            ..Node::default()
        };
        self.tree[place] = self.judged(place, inherited);
        place
    }

    /// `node` with the rules that match at `place`.
    fn judged(&self, place: Place, mut node: Node) -> Node {
        let (holding, mut false_alarm) = (&self.holding[node.top as usize].1, None);
        let above = self.tree.parent(place).map_or("", |it| self.tree.name(it));
        let likely = self.patterns.for_path([self.tree.name(place), above]);
        for pattern in likely.filter(|it| !it.has_conditions || holding.contains(&it.rule)) {
            let (rule, position) = (self.rules.place(pattern.rule), pattern.rule);
            let name = &rule.names[pattern.name as usize];
            if self.matches(name, place) {
                node.is_chosen |= rule.is_for_chosen_names();
                node.below = earlier(node.below, name.covers_below.then_some(position));
                let first = if self.rules.is_false_alarm(position) {
                    &mut false_alarm
                } else {
                    &mut node.rule
                };
                *first = earlier(*first, Some(position));
            }
        }
        // An app setting called `PAGE_TOKEN` is not a service's marker for its next page.
        node.rule = earlier(node.rule, false_alarm.filter(|_| !node.is_chosen));
        Node { class: node.rule.map(|rule| self.rules.place(rule).is), ..node }
    }

    fn matches(&self, name: &Name, mut place: Place) -> bool {
        for step in name.steps.iter().rev() {
            match self.tree.parent(place) {
                Some(parent) if step.matches(self.tree.name(place)) => place = parent,
                _ => return false,
            }
        }
        !name.is_from_top || self.tree.parent(place).is_none()
    }
}

fn earlier(one: Option<u32>, other: Option<u32>) -> Option<u32> {
    one.into_iter().chain(other).min()
}

const LARGE_BYTES: usize = 8 << 20;
const MOST_BYTES: usize = 48 << 20;

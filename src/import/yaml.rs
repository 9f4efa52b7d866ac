//! The first document of a YAML file as JSON values.
//!
//! Recorders write tags that general loaders refuse (`!!python/object/new:_io.BytesIO`), so this
//! works from the parser's events. Every scalar but null stays a string.

use foldhash::HashMap;
use serde_json::{Map, Value, json};
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

/// The key of the object that stands for a `!!binary` scalar, whose value is the base64 text.
pub const BINARY: &str = "!!binary";

type Damage = Box<dyn std::error::Error>;

pub fn first_document(text: &str) -> Result<Value, Damage> {
    let mut loader = Loader {
        parser: Parser::new_from_str(text),
        anchors: HashMap::default(),
        size: 0,
        kept: 0,
        largest: text.len().saturating_mul(GROWTH),
    };
    Ok(loader.node(0)?.unwrap_or_default())
}

struct Loader<'a> {
    parser: Parser<std::str::Chars<'a>>,
    /// Each with its share of `size`.
    anchors: HashMap<usize, (Value, usize)>,
    /// Roughly the bytes loaded so far, which aliases could otherwise multiply without end.
    size: usize,
    /// The same for the copies in `anchors`.
    kept: usize,
    largest: usize,
}

impl Loader<'_> {
    /// The next node, or `None` at the end of its collection.
    fn node(&mut self, depth: usize) -> Result<Option<Value>, Damage> {
        if depth > DEEPEST {
            return Err("it is nested too deeply".into());
        }
        let before = self.size;
        self.size += 1;
        let (value, anchor) = match self.parser.next_token()?.0 {
            Event::StreamStart | Event::DocumentStart => return self.node(depth),
            Event::Scalar(text, style, anchor, tag) => {
                self.size += text.len();
                let value = match (tag, style, text.as_str()) {
                    (Some(tag), ..) if tag.suffix == "binary" => json!({ BINARY: text }),
                    (None, TScalarStyle::Plain, "" | "~" | "null") => Value::Null,
                    _ => Value::String(text),
                };
                (value, anchor)
            }
            Event::SequenceStart(anchor, _) => {
                let items = std::iter::from_fn(|| self.node(depth + 1).transpose());
                (items.collect::<Result<_, _>>()?, anchor)
            }
            Event::MappingStart(anchor, _) => {
                let mut members = Map::new();
                while let Some(key) = self.node(depth + 1)? {
                    let value = self.node(depth + 1)?.unwrap_or_default();
                    members.insert(key.as_str().unwrap_or_default().to_owned(), value);
                }
                (members.into(), anchor)
            }
            Event::Alias(anchor) => {
                let (value, size) = self.anchors.get(&anchor).ok_or("an alias names its parent")?;
                self.size += size;
                (value.clone(), 0)
            }
            _ => return Ok(None),
        };
        let size = self.size - before;
        self.kept += if anchor == 0 { 0 } else { size };
        if self.size + self.kept > self.largest {
            return Err("its aliases expand too far".into());
        }
        if anchor != 0 {
            self.anchors.insert(anchor, (value.clone(), size));
        }
        Ok(Some(value))
    }
}

const DEEPEST: usize = 64;
const GROWTH: usize = 4;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_and_aliases_load_and_later_documents_are_ignored() {
        let text =
            "a: &x [!!python/unicode 'null', null, 1]\nb: *x\nc: !!binary |\n  aGk=\n---\nd: 1";
        let list = json!(["null", null, "1"]);
        assert_eq!(
            first_document(text).unwrap(),
            json!({ "a": list, "b": list, "c": { BINARY: "aGk=\n" } })
        );
    }

    #[test]
    fn aliases_cannot_exhaust_memory() {
        let levels = (1..30).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
        let text = format!("k0: &a0 [x]\n{}", levels.collect::<String>());
        assert_eq!(first_document(&text).unwrap_err().to_string(), "its aliases expand too far");
    }
}

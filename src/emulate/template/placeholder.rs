//! What can stand between `${` and `}`.

use std::str::FromStr;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::arm::ResourceId;
use crate::emulate::generate::KeyShape;
use crate::emulate::{Emulator, fields};

/// The resource that a template is filled in for.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub id: &'a ResourceId,
    pub body: &'a Value,
    /// The body of an action's request.
    pub request: &'a Value,
    /// The ID of the operation that is starting.
    pub operation: Option<&'a str>,
}

impl<'a> Subject<'a> {
    pub fn new(id: &'a ResourceId, body: &'a Value) -> Self {
        Self { id, body, request: &Value::Null, operation: None }
    }
}

#[derive(Debug)]
pub enum Placeholder {
    Fact(Fact),
    Field(String),
    RequestField(String),
    Note(String),
    Guid(String),
    Hex(usize),
    Key(KeyShape, String),
    PublicAddress(String),
    /// An address in the subnet whose ID is at this pointer.
    PrivateAddress(String),
    /// How many children have one of these segments.
    Count(Vec<String>),
    Parent(Box<Self>),
    /// A value of the resource whose ID is at this pointer, or of the child at this path.
    Referred(String, Box<Self>),
    Converted(Box<Self>, Conversion),
    /// A value, and the text that stands in if there is none.
    Otherwise(Box<Self>, String),
}

type Fact = fn(&Emulator, Subject<'_>) -> Option<Value>;
type Conversion = fn(Value) -> Option<Value>;

const FACTS: &[(&str, Fact)] = &[
    ("id", |_, subject| Some(subject.id.as_str().into())),
    ("name", |_, subject| Some(subject.id.name().into())),
    ("body", |_, subject| Some(subject.body.clone())),
    ("group", |_, subject| Some(subject.id.group()?.into())),
    ("group_id", |_, subject| {
        subject.id.ancestors().find(ResourceId::is_group).map(|group| group.as_str().into())
    }),
    ("subscription", |emulator, subject| {
        Some(subject.id.subscription().unwrap_or(&emulator.identity.subscription).into())
    }),
    ("tenant", |emulator, _| Some(emulator.identity.tenant.as_str().into())),
    ("principal", |emulator, _| Some(emulator.identity.principal.as_str().into())),
    ("location", |emulator, subject| Some(emulator.location(subject.id, subject.body).into())),
    ("storage_domain", |emulator, _| Some(emulator.cloud.storage.into())),
    ("vault_domain", |emulator, _| Some(emulator.cloud.key_vault.into())),
    ("client", |emulator, _| Some(emulator.identity.client.as_str().into())),
    ("operation", |_, subject| Some(subject.operation?.into())),
    ("now", |emulator, _| Some(time(emulator.now))),
    ("created", |emulator, subject| Some(time(emulator.created(subject.id)))),
];

const CONVERSIONS: &[(&str, Conversion)] = &[
    ("lower", |value| Some(value.as_str()?.to_lowercase().into())),
    ("upper", |value| Some(value.as_str()?.to_uppercase().into())),
    ("name", |value| Some(ResourceId::new(value.as_str()?).name().into())),
    ("tier", |sku| Some(sku.as_str()?.split('_').next()?.into())),
    ("values_by_name", |list| by_name(&list, |item| item["value"].clone())),
    ("connections_by_name", |list| {
        by_name(&list, |item| json!({ "value": item["connectionString"], "type": item["type"] }))
    }),
];

impl FromStr for Placeholder {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text).ok_or_else(|| format!("${{{text}}} is not a placeholder"))
    }
}

impl Placeholder {
    fn parse(text: &str) -> Option<Self> {
        let inner = |text| Self::parse(text).map(Box::new);
        if let Some((value, otherwise)) = text.split_once("??") {
            return Some(Self::Otherwise(inner(value)?, otherwise.to_owned()));
        }
        if let Some((value, conversion)) = text.rsplit_once('|') {
            return Some(Self::Converted(inner(value)?, named(CONVERSIONS, conversion)?));
        }
        if let Some(rest) = text.strip_prefix("parent.") {
            return inner(rest).map(Self::Parent);
        }
        if let Some((pointer, rest)) = text.split_once("->") {
            return Some(Self::Referred(pointer.to_owned(), inner(rest)?));
        }
        if text.starts_with('/') {
            return Some(Self::Field(text.to_owned()));
        }
        let (word, argument) = text.split_once(':').unwrap_or((text, ""));
        Some(match word {
            "request" => Self::RequestField(argument.to_owned()),
            "note" => Self::Note(argument.to_owned()),
            "guid" => Self::Guid(argument.to_owned()),
            "hex" => Self::Hex(argument.parse().ok()?),
            "public_address" => Self::PublicAddress(argument.to_owned()),
            "private_address" => Self::PrivateAddress(argument.to_owned()),
            "count" => Self::Count(argument.split(',').map(str::to_owned).collect()),
            "key" => {
                let (shape, label) = argument.split_once(':')?;
                Self::Key(KeyShape::named(shape)?, label.to_ascii_lowercase())
            }
            _ => Self::Fact(named(FACTS, text)?),
        })
    }

    pub fn value(&self, emulator: &Emulator, subject: Subject<'_>) -> Option<Value> {
        let (Subject { id, body, .. }, seed) = (subject, emulator.seed);
        let of_other = |other: ResourceId, inner: &Self| {
            // Only what was written is consulted, so no template can lead back to itself.
            let (id, body) =
                emulator.state.get(&other).map_or((&other, &Value::Null), |it| (&it.id, &it.body));
            inner.value(emulator, Subject { id, body, ..subject })
        };
        let referred = |place: &str| match place.starts_with('/') {
            true => body.pointer(place)?.as_str().map(ResourceId::new),
            false => Some(format!("{id}/{place}").into()),
        };
        Some(match self {
            Self::Fact(fact) => fact(emulator, subject)?,
            Self::Field(pointer) => body.pointer(pointer)?.clone(),
            Self::RequestField(pointer) => subject.request.pointer(pointer)?.clone(),
            Self::Note(name) => emulator.state.note(id, name)?.clone(),
            Self::Guid(label) => seed.guid(id, label).into(),
            Self::Hex(digits) => seed.hex(id, "hex", *digits).into(),
            Self::Key(shape, label) => {
                let generation = emulator.key_generation(id, label);
                seed.key(id, &format!("{label} {generation}"), *shape).into()
            }
            Self::PublicAddress(label) => seed.public_address(id, label).to_string().into(),
            Self::PrivateAddress(pointer) => {
                let subnet = emulator.state.get(&referred(pointer)?);
                let prefixes = ["/properties/addressPrefix", "/properties/addressPrefixes/0"]
                    .map(|pointer| subnet.map_or("", |it| fields::text(&it.body, pointer)));
                // A subnet from outside the configuration is not known, but must not fail the apply.
                let mut prefixes = prefixes.into_iter().chain(["10.0.0.0/16"]);
                prefixes.find_map(|prefix| seed.private_address(id, prefix))?.to_string().into()
            }
            Self::Count(words) => {
                let count = |word| emulator.count(&format!("{id}/{word}").into());
                words.iter().map(count).sum::<usize>().into()
            }
            Self::Parent(inner) => of_other(id.parent()?, inner)?,
            Self::Referred(pointer, inner) => of_other(referred(pointer)?, inner)?,
            Self::Otherwise(inner, text) => {
                inner.value(emulator, subject).unwrap_or_else(|| text.as_str().into())
            }
            Self::Converted(inner, convert) => convert(inner.value(emulator, subject)?)?,
        })
    }
}

fn named<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(known, _)| *known == name).map(|(_, value)| *value)
}

fn time(time: Timestamp) -> Value {
    format!("{time:.7}").into()
}

fn by_name(list: &Value, value: fn(&Value) -> Value) -> Option<Value> {
    list.as_array()?.iter().map(|item| Some((item["name"].as_str()?, value(item)))).collect()
}

//! Whether one whole value must go, what takes its place, and where else to look for it.

use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::known::Reach;
use super::places::Places;
use super::rewrite::{Edit, Scope};
use super::rules::{Class, Sort};
use super::spelling::in_case_of;
use super::stand_in::{self, is_guid, is_stand_in};
use super::{Purpose, Redactor, encoded, json, shapes};
use crate::arm::Identity;
use crate::cassette::{StandIn, StandInKind};

impl Redactor {
    pub(super) fn must_hide(&mut self, class: Class, value: &str) -> bool {
        let is_candidate = match class {
            Class::Public => false,
            Class::Id => is_guid(value),
            Class::Address => value.parse().is_ok_and(shapes::is_public),
            Class::Suspect => looks_generated(value),
            Class::Setting | Class::Person | Class::Tenant | Class::Trace
                if self.purpose == Purpose::Inspect =>
            {
                false
            }
            _ => !value.trim().is_empty(),
        };
        if !is_candidate || self.purpose == Purpose::Sweep {
            return false;
        }
        if let Some(hit) = self.known.whole(value) {
            // Only what may be a name has this reach, and stays once it is one.
            let is_name = hit.reach == Reach::Apart
                && !matches!(class, Class::Secret | Class::Tenant)
                && self.names.has(value);
            return hit.replacement.is_some() && !is_name;
        }
        if is_stand_in(value) && !(self.purpose == Purpose::Redact && is_offline_caller(value)) {
            // Replay must let a client's own ID take the place of one that an import had zeroed.
            if class == Class::Id {
                self.known
                    .list(&StandIn { kind: StandInKind::Id, value: value.to_ascii_lowercase() });
            }
            return false;
        }
        // A site signs in under its own name, after a `$`.
        let is_name = || self.names.has(value.trim_start_matches('$'));
        match class {
            Class::Trace => true,
            _ if Sort::Harmless.has(value) => false,
            Class::Content | Class::Suspect => !is_name(),
            Class::Setting => !is_name() && !Sort::Common.has(value),
            Class::Person => !self.names.show(value) && !Sort::Common.has(value),
            Class::Tenant => !Sort::Common.has(value),
            _ => true,
        }
    }

    /// The replacement for a value that [`Self::must_hide`].
    pub(super) fn hide(&mut self, class: Class, value: &str) -> StandIn {
        if let Some(stand_in) = self.known.whole(value).and_then(|hit| hit.replacement) {
            return stand_in;
        }
        let (kind, made) = match (class, value.parse()) {
            (Class::Trace, _) => {
                return StandIn { kind: StandInKind::Id, value: stand_in::like(&self.key, value) };
            }
            (_, Ok(address)) if shapes::is_public(address) => return self.hide_address(address),
            (Class::Id | Class::Person, _) if is_guid(value) => {
                (StandInKind::Id, stand_in::like(&self.key, value))
            }
            (Class::Email, _) => (StandInKind::Email, stand_in::email(&self.key, value)),
            (Class::Person, _) if value.contains('@') && value.contains('.') => {
                (StandInKind::Email, stand_in::email(&self.key, value))
            }
            (Class::Person | Class::Tenant, _) => {
                (StandInKind::Word, stand_in::person(&self.key, value))
            }
            _ => match self.nested(|redactor| redactor.in_parts(class, value)).flatten() {
                Some(value) => return StandIn { kind: StandInKind::Secret, value },
                None => (StandInKind::Secret, stand_in::like(&self.key, value)),
            },
        };
        let stand_in = StandIn { kind, value: made };
        self.known.list(&stand_in);
        if let Some(reach) = reach(class, kind, value).filter(|_| self.purpose != Purpose::Inspect)
        {
            self.learn(value, &stand_in, reach);
        }
        if is_guid(value) { in_case_of(value, &stand_in) } else { stand_in }
    }

    /// Its shape finds an address everywhere, so it need not be learned.
    fn hide_address(&mut self, address: IpAddr) -> StandIn {
        let stand_in = self.addresses.entry(address).or_insert_with(|| {
            let value = stand_in::address(&self.key, address);
            let stand_in = StandIn { kind: StandInKind::Address, value };
            self.known.list(&stand_in);
            stand_in
        });
        stand_in.clone()
    }

    /// Hides a value if it must be hidden, and says what stands in its place.
    pub(super) fn judge(&mut self, class: Class, value: &str) -> String {
        if self.must_hide(class, value) {
            self.hide(class, value).value
        } else {
            self.rewritten(value)
        }
    }

    pub(super) fn note_name(&mut self, name: &str) {
        // A setting that turns out to be a name stays from now on.
        if self.names.insert(name)
            && self.known.whole(name).is_some_and(|hit| hit.reach == Reach::Apart)
        {
            self.known.next_generation(name.len());
        }
    }

    /// Learns a value, and the other forms in which it may turn up.
    fn learn(&mut self, value: &str, stand_in: &StandIn, reach: Reach) {
        // The journal may already hold it with a part replaced, such as a listed word.
        let partly = self.swept(value);
        let mut forms = vec![value.to_owned(), partly];
        if reach == Reach::Anywhere && value.trim().len() >= 8 {
            forms.push(value.trim().to_owned());
        }
        forms.dedup();
        if is_guid(value) {
            let bare = StandIn { value: stand_in.value.replace('-', ""), ..*stand_in };
            self.known.learn(&value.replace('-', ""), &bare, reach);
        } else if stand_in.kind == StandInKind::Secret {
            // Before it is known as a whole, which would hide its parts from view.
            self.nested(|redactor| redactor.learn_from_inside(value));
        }
        forms.iter().for_each(|form| self.known.learn(form, stand_in, reach));
    }

    /// A script or a document that is hidden as a whole may name secrets that recur elsewhere.
    fn learn_from_inside(&mut self, value: &str) {
        if self.purpose != Purpose::Redact {
            return;
        }
        match decoded_text(value) {
            Some(text) if !text.trim_end().contains('\n') && text.len() >= 6 => {
                drop(self.judge(Class::Setting, &text))
            }
            Some(text) => drop(self.rewritten(&text)),
            None if json::is_likely(value) => drop(self.as_settings(value)),
            // A bare token has no parts, and would only be found again as itself.
            None if value.contains([' ', '\n', '&', ';', '?', '/']) && !looks_generated(value) => {
                drop(self.rewritten(value))
            }
            None => {}
        }
    }

    /// The replacement for a value whose structure a client relies on, and whose secrets are parts.
    fn in_parts(&mut self, class: Class, value: &str) -> Option<String> {
        if class == Class::Setting
            && json::is_likely(value)
            && serde_json::from_str(value).is_ok_and(|json| !has_generated_name(&json))
        {
            return Some(self.as_settings(value));
        }
        if Sort::Structured.has(value) {
            return Some(self.rewritten(value));
        }
        if let Some(kubeconfig) = decoded_text(value)
            .filter(|text| text.starts_with("apiVersion:") && Sort::Structured.has(text))
        {
            return Some(BASE64_STANDARD.encode(self.rewritten(&kubeconfig)));
        }
        self.connection_string(value)
    }

    fn connection_string(&mut self, value: &str) -> Option<String> {
        value.contains('=').then_some(())?;
        // A password that is already known may have a semicolon in it.
        let swept = self.swept(value);
        let mut parts = Vec::new();
        for part in swept.split(';') {
            let (name, value) =
                if part.trim().is_empty() { (part, "") } else { part.split_once('=')? };
            name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b' ').then_some(())?;
            parts.push((
                &part[..part.len() - value.len()],
                value,
                self.places.class_of("connection", name),
            ));
        }
        let is_public = |class: &Option<Class>| *class == Some(Class::Public);
        let is_lone_key = swept.starts_with("InstrumentationKey=");
        (is_lone_key || (parts.len() > 1 && parts.iter().any(|(.., class)| is_public(class))))
            .then_some(())?;
        let parts = parts.into_iter().map(|(name, value, class)| {
            let class = match class {
                // An endpoint can have a key of its own.
                Some(Class::Public)
                    if value.contains('?') || value.split('/').skip(3).any(looks_generated) =>
                {
                    Class::Setting
                }
                None | Some(Class::Suspect) => Class::Setting,
                Some(class) => class,
            };
            [name, &self.judge(class, value)].concat()
        });
        Some(parts.collect::<Vec<_>>().join(";"))
    }

    /// JSON in which every string is a setting.
    pub(super) fn as_settings(&mut self, json: &str) -> String {
        let place = self.places.child(Places::ROOT, "secureSettings");
        Edit::apply(json, &self.json(json, place))
    }

    /// With only what is already known replaced.
    fn swept(&mut self, text: &str) -> String {
        let purpose = std::mem::replace(&mut self.purpose, Purpose::Sweep);
        let edits = self.nested(|redactor| redactor.new_prose(text, Scope::Certain));
        self.purpose = purpose;
        Edit::apply(text, &edits.unwrap_or_default())
    }
}

/// The made-up caller is treated like a real one, so that offline runs put redaction to the test.
fn is_offline_caller(id: &str) -> bool {
    let Identity { subscription, tenant, client, principal } = Identity::default();
    [subscription, tenant, client, principal].iter().any(|it| it.eq_ignore_ascii_case(id))
}

/// Where else a hidden value is replaced. A plain word is as likely to be a SKU or a state as the
/// value itself, and replacing those would break the recording.
fn reach(class: Class, kind: StandInKind, value: &str) -> Option<Reach> {
    let is_sure = matches!(class, Class::Secret | Class::Content);
    let is_word = value.len() <= 12 && value.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
    match value.len() {
        _ if kind == StandInKind::Id => Some(Reach::Anywhere),
        0..4 | 65_536.. => None,
        _ if Sort::Common.has(value) => None,
        4..6 => is_sure.then_some(Reach::Alone),
        _ if is_word => is_sure.then_some(Reach::Alone),
        _ if !is_sure && could_be_name(value) => Some(Reach::Apart),
        6..8 => Some(Reach::Alone),
        _ => Some(if is_number { Reach::Alone } else { Reach::Anywhere }),
    }
}

/// Settings and owners often repeat a part of a resource's name, type or URL, which has to stay.
fn could_be_name(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./: ".contains(&byte))
        && !value.split(['/', ':', ' ']).any(|part| is_guid(part) || looks_generated(part))
        && !looks_generated(value)
}

/// Whether a value looks as if a machine drew it at random. Words, even run together, change
/// between capitals, small letters and digits far less often.
pub fn looks_generated(value: &str) -> bool {
    let is_token =
        || value.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b':' | b'"' | b'{'));
    // Such as `rg-shop-4f9a1c`, or a GUID.
    let is_name = || {
        value.split('-').all(|part| {
            part.len() < 16 && !part.contains(|it: char| !matches!(it, 'a'..='z' | '0'..='9'))
        })
    };
    if value.len() < 16 || !is_token() || is_name() || is_guid(value) {
        return false;
    }
    let changes = value.as_bytes().windows(2).filter(|pair| {
        matches!(
            pair,
            [b'a'..=b'z', b'A'..=b'Z' | b'0'..=b'9'] | [b'A'..=b'Z', b'0'..=b'9'] | [b'0'..=b'9', b'a'..=b'z' | b'A'..=b'Z']
        )
    });
    let is_hex = value.len() >= 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_padded =
        value.len().is_multiple_of(4) && value.ends_with('=') && encoded::decode(value).is_some();
    is_hex || is_padded || changes.count() * 9 >= value.len() * 2
}

/// As a map from keys to their owners has.
fn has_generated_name(json: &Value) -> bool {
    match json {
        Value::Object(fields) => {
            fields.iter().any(|(name, value)| looks_generated(name) || has_generated_name(value))
        }
        Value::Array(items) => items.iter().any(has_generated_name),
        _ => false,
    }
}

fn decoded_text(value: &str) -> Option<String> {
    let text = String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok()?;
    (!text.contains(|it: char| it.is_control() && !it.is_whitespace())).then_some(text)
}

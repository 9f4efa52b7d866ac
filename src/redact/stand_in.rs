//! Made-up values with the shape of real ones.
//!
//! Each depends only on the key and the value. Most bear a mark, so that
//! readers and `armtape scan` can tell them from the real thing. None needs escaping anywhere that
//! the real value did not.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::Key;
use super::spelling::folded;

/// What is left of a value that nothing will ever need again, such as a bearer token.
pub const BLANK: &str = "Redacted";

/// For a secret or an ID.
pub fn like(key: &Key, value: &str) -> String {
    let digits = digits(key, value);
    let long = |length: usize| digits.chars().cycle().take(length).collect::<String>();
    let is_all = |test: fn(&u8) -> bool| value.bytes().all(|byte| test(&byte));
    if is_guid(value) {
        format!(
            "{ZEROS}-{}-4{}-8{}-{}",
            &digits[..4],
            &digits[4..7],
            &digits[7..10],
            &digits[10..22]
        )
    } else if (6..=18).contains(&value.len()) && is_all(u8::is_ascii_digit) {
        let decimal = digits.bytes().map(|digit| char::from(b'1' + digit % 9));
        decimal.take(value.len()).collect()
    } else if value.len() >= 24 && is_all(u8::is_ascii_hexdigit) {
        format!("{ZEROS}{}", long(value.len().min(128) - ZEROS.len()))
    } else if is_jwt(value) {
        let claims = BASE64_URL_SAFE_NO_PAD.encode(format!(r#"{{"jti":"{}"}}"#, &digits[..16]));
        format!("{UNSIGNED}.{claims}.{BLANK}")
    } else if is_name(value) {
        // A name kept in a vault goes on to name a resource, and must pass the provider's checks.
        format!("redacted{}0{}", if value.contains('-') { "-" } else { "" }, &digits[..11])
    } else if let Some((length, padding)) = base64_size(value) {
        // The last digit before padding must have no bits to spare.
        let body = long(length.clamp(24, 88) - BASE64_MARK.len() - padding - 1);
        format!("{BASE64_MARK}{body}A{}", "=".repeat(padding))
    } else if value.starts_with("https://") || value.starts_with("http://") {
        format!("https://redacted-{}.example/", &digits[..12])
    } else {
        // All four classes of character, as Azure's password rules ask.
        format!("{BLANK}-0{}", &digits[..11])
    }
}

pub fn email(key: &Key, address: &str) -> String {
    format!("redacted-{}@example.com", &digits(key, address)[..12])
}

/// For a person's or a user's name. It is valid as a login.
pub fn person(key: &Key, name: &str) -> String {
    format!("redacted{}", &digits(key, name)[..8])
}

/// As long as the word, with letters for letters and digits for digits, so that names stay valid.
pub fn word(key: &Key, word: &str) -> String {
    // Without vowels, it is unlikely to occur by chance in other text.
    const LETTERS: &[u8] = b"bghjkmpqvwxz";
    let random = key.derive("word", &folded(word));
    let replaced =
        word.chars().zip(random.iter().cycle()).map(|(character, byte)| match character {
            '0'..='9' => char::from(b'0' + byte % 10),
            _ if character.is_alphabetic() => {
                char::from(LETTERS[usize::from(*byte) % LETTERS.len()])
            }
            _ => character,
        });
    replaced.collect()
}

/// Shows the key's holder that a word was listed, so that sharing can find it in a configuration.
/// The word's own stand-in is too short to tell it from others.
pub fn receipt(key: &Key, word: &str) -> String {
    format!("{RECEIPT}{}-{}", word.len(), &digits(key, word)[..16])
}

/// The same for a secret whose stand-in occurs nowhere.
pub fn secret_receipt(key: &Key, stand_in: &str) -> String {
    format!("{SECRET_RECEIPT}{}", &digits(key, stand_in)[..16])
}

/// Whether a listed stand-in is only a receipt, and occurs nowhere.
pub fn is_receipt(value: &str) -> bool {
    receipt_length(value).is_some() || value.starts_with(SECRET_RECEIPT)
}

/// The length of the word that a receipt is for.
pub fn receipt_length(receipt: &str) -> Option<usize> {
    receipt.strip_prefix(RECEIPT)?.split_once('-')?.0.parse().ok()
}

/// An address in a reserved range. Neighbours stay neighbours, and a network's zeros stay zeros,
/// so that prefixes of 16 bits or more remain valid.
pub fn address(key: &Key, address: IpAddr) -> String {
    match address {
        IpAddr::V4(address) => {
            let real = address.octets();
            let octet = |position: usize| match real[position] {
                0 => 0,
                _ => key.derive("address", &real[..=position])[0].max(1),
            };
            Ipv4Addr::new(240 + octet(0) % 15, octet(1), octet(2), real[3]).to_string()
        }
        IpAddr::V6(address) => {
            let real = address.octets();
            let mut groups = address.segments();
            for (position, group) in groups.iter_mut().enumerate().filter(|(_, it)| **it != 0) {
                let [high, low, ..] = key.derive("address", &real[..2 * position + 2]);
                *group = u16::from_be_bytes([high, low]);
            }
            groups[..2].copy_from_slice(&[0x2001, 0xdb8]);
            Ipv6Addr::from(groups).to_string()
        }
    }
}

/// Whether a value bears the mark of a stand-in. Those of words and numbers have none.
pub fn is_stand_in(value: &str) -> bool {
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let marked = |before: &str, length: usize, after: &str| {
        let digits = value.strip_circumfix(before, after);
        digits.is_some_and(|digits| digits.len() == length && is_hex(digits))
    };
    value == BLANK
        || (value.starts_with(ZEROS) && (is_guid(value) || is_hex(value)))
        || (value.starts_with(UNSIGNED) && value.ends_with(BLANK))
        || value
            .strip_prefix(BASE64_MARK)
            .is_some_and(|rest| rest.len() >= 15 && is_hex(rest.trim_end_matches('=')))
        || marked("Redacted-", 12, "")
        || marked("redacted-", 12, "")
        || marked("redacted", 12, "")
        || marked("redacted", 8, "")
        || marked("redacted-", 12, "@example.com")
        || marked("https://redacted-", 12, ".example/")
}

pub fn is_guid(text: &str) -> bool {
    let Some(bytes) = text.as_bytes().as_array::<36>() else { return false };
    // Counted rather than checked one by one, which lets them be checked at once.
    let digits: u8 = bytes.iter().map(|byte| u8::from(byte.is_ascii_hexdigit())).sum();
    digits == 32 && [8, 13, 18, 23].iter().all(|&dash| bytes[dash] == b'-')
}

fn is_name(text: &str) -> bool {
    text.len() <= 63
        && text.starts_with(|it: char| it.is_ascii_lowercase())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

fn is_jwt(text: &str) -> bool {
    ["eyJ", "eyAi", "ewog"].iter().any(|start| text.starts_with(start))
        && text.split('.').count() == 3
}

/// The length and the padding of standard base64, which may be wrapped as in PEM.
fn base64_size(text: &str) -> Option<(usize, usize)> {
    let text = text.trim_end_matches(['\r', '\n']);
    let body = text.trim_end_matches('=');
    let padding = text.len() - body.len();
    let mut length = padding;
    for byte in body.bytes().filter(|byte| !matches!(byte, b'\r' | b'\n')) {
        (byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')).then_some(())?;
        length += 1;
    }
    (length.is_multiple_of(4) && padding <= 2 && (padding > 0 || length >= 16))
        .then_some((length, padding))
}

fn digits(key: &Key, value: &str) -> String {
    hex::encode(key.derive("stand-in", &folded(value)))
}

const ZEROS: &str = "00000000";
const RECEIPT: &str = "redacted-word-";
const SECRET_RECEIPT: &str = "redacted-part-";
const BASE64_MARK: &str = "Redacted0";
/// `{"alg":"none"}`
const UNSIGNED: &str = "eyJhbGciOiJub25lIn0";

#[cfg(test)]
mod tests {
    use base64::prelude::BASE64_STANDARD;

    use super::*;

    fn key() -> Key {
        Key::from_bytes([1; 32])
    }

    #[test]
    fn a_key_still_decodes_to_as_many_bytes() {
        for size in [32, 33, 64] {
            let stand_in = like(&key(), &BASE64_STANDARD.encode(vec![0xfb; size]));
            assert_eq!(BASE64_STANDARD.decode(stand_in).unwrap().len(), size);
        }
    }

    #[test]
    fn every_shape_bears_the_mark_and_depends_on_the_key() {
        let (guid, hex) = ("3f2504e0-4f89-41d3-9a0c-0305e82c3301", "3f".repeat(16));
        for value in [guid, &hex, "eyJa.b.c", "aGk=", "https://a.test/b", "pass word", "a-b", "ab"]
        {
            let stand_in = like(&key(), value);
            assert!(is_stand_in(&stand_in) && !is_stand_in(value), "{value}");
            assert_ne!(stand_in, like(&Key::from_bytes([2; 32]), value));
        }
        assert!(is_guid(&like(&key(), guid)));
        assert!(is_stand_in(&email(&key(), "a@b.test")) && is_stand_in(&person(&key(), "a")));
    }

    #[test]
    fn a_name_is_still_a_valid_name() {
        let [account, server] = ["shoplogs01", "sql-shop"].map(|name| like(&key(), name));
        assert!(
            is_name(&server) && is_name(&account) && !account.contains('-') && account.len() <= 24
        );
    }

    #[test]
    fn a_subnet_stays_within_its_network() {
        let [network, subnet] =
            ["52.7.0.0", "52.7.9.0"].map(|real| address(&key(), real.parse().unwrap()));
        assert!(subnet.starts_with(network.strip_suffix("0.0").unwrap()) && subnet.ends_with(".0"));
    }
}

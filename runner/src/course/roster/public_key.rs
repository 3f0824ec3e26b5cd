//! A student's public key for SSH.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use toml::Spanned;

use crate::document::SpannedError;
use crate::hash;

const KEY_TYPES: [&str; 7] = [
    "ssh-ed25519",
    "ssh-rsa",
    "ecdsa-sha2-nistp256",
    "ecdsa-sha2-nistp384",
    "ecdsa-sha2-nistp521",
    "sk-ssh-ed25519@openssh.com",
    "sk-ecdsa-sha2-nistp256@openssh.com",
];

/// So many digits of a key's hash tell it from every other in a roster.
const ID_DIGITS: usize = 32;

/// One key. It is displayed as OpenSSH writes it, and nothing else of its line is kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey {
    key_type: &'static str,
    blob: Vec<u8>,
}

impl PublicKey {
    /// Reads the one line of a `.pub` file.
    pub(super) fn parse(written: &Spanned<String>) -> Result<Self, SpannedError> {
        let text = written.get_ref().trim();
        let error = |message: &str| SpannedError::new(written.span(), message);
        if text.contains("PRIVATE KEY") {
            return Err(
                error("this is a private key, which its owner must now replace")
                    .help("ask for the file whose name ends in `.pub`"),
            );
        }
        if text.starts_with("---- BEGIN") {
            return Err(error("this key is in the format of PuTTY")
                .help("`ssh-keygen -i -f FILE` prints it as OpenSSH has it"));
        }
        let mut words = text.split_whitespace();
        let first = words.next();
        let Some(key_type) = KEY_TYPES.into_iter().find(|&known| Some(known) == first) else {
            return Err(error("this is not a public key")
                .help("paste the line of a `.pub` file, as in `ssh-ed25519 AAAAC3Nz...`"));
        };
        match BASE64_STANDARD.decode(words.next().unwrap_or_default()) {
            Ok(blob) if is_whole(&blob, key_type) && text.lines().count() == 1 => {
                Ok(Self { key_type, blob })
            }
            _ => Err(error("this key is cut short, or has a line break")
                .help("paste the whole line of one `.pub` file again")),
        }
    }

    /// What stands for the key on the server's command line.
    pub fn id(&self) -> String {
        hash::of(&[&self.blob])[..ID_DIGITS].into()
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} {}",
            self.key_type,
            BASE64_STANDARD.encode(&self.blob)
        )
    }
}

/// A key is a row of fields, each after its length. The first names its type.
fn is_whole(mut blob: &[u8], key_type: &str) -> bool {
    let mut fields = Vec::new();
    while let Some((length, rest)) = blob.split_first_chunk() {
        let length = u32::from_be_bytes(*length) as usize;
        let Some((field, rest)) = rest.split_at_checked(length) else {
            return false;
        };
        fields.push(field);
        blob = rest;
    }
    blob.is_empty() && fields.len() > 1 && fields[0] == key_type.as_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str =
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f";

    fn parse(text: &str) -> Result<String, String> {
        match PublicKey::parse(&Spanned::new(0..0, text.into())) {
            Ok(key) => Ok(key.to_string()),
            Err(error) => Err(error.message),
        }
    }

    #[test]
    fn only_the_type_and_the_key_are_kept() {
        let pasted = format!("  {KEY} example \"naive\"@laptop\r\n");
        assert_eq!(parse(&pasted).unwrap(), KEY);
    }

    #[test]
    fn what_is_not_one_whole_public_key_is_refused() {
        for (text, words) in [
            (format!("command=\"sh\" {KEY}"), "not a public key"),
            (format!("{KEY}\n{KEY}"), "line break"),
            (KEY[..KEY.len() - 4].into(), "cut short"),
            (KEY.replace("ssh-ed25519", "ssh-rsa"), "cut short"),
            ("-----BEGIN OPENSSH PRIVATE KEY-----".into(), "private key"),
            ("---- BEGIN SSH2 PUBLIC KEY ----".into(), "PuTTY"),
            (String::new(), "not a public key"),
        ] {
            assert!(parse(&text).unwrap_err().contains(words), "{text}");
        }
    }
}

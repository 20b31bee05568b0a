//! The versioned, checksummed container around everything that falx stores or sends.
//!
//! | Bytes | Content |
//! |---|---|
//! | 8 | Magic, which tells the kind of document |
//! | 4 | Format version, little-endian |
//! | 8 | Length of the body, little-endian |
//! | 32 | BLAKE3 hash of the body |
//! | rest | The body, in postcard's wire format |

use serde::{Deserialize, Serialize};

/// Why some bytes are not a readable document.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    /// The magic is wrong.
    #[error("this is not a falx {0}")]
    Foreign(&'static str),
    /// The version is one that this release does not know.
    #[error(
        "this {what} comes from a newer falx: it has format version {found}, and this release \
         reads up to version {known}. Upgrade falx, or rebuild the program with this release"
    )]
    Newer {
        /// The kind of document.
        what: &'static str,
        /// Its version.
        found: u32,
        /// The newest version that this release reads.
        known: u32,
    },
    /// The body is cut short, altered or malformed.
    #[error("this {0} is damaged: {1}")]
    Damaged(&'static str, &'static str),
}

/// A value that travels in an envelope.
pub trait Document<'a>: Serialize + Deserialize<'a> {
    /// What error messages call it.
    const NAME: &'static str;
    /// The first bytes of its envelope.
    const MAGIC: [u8; 8];
    /// The format version that this release writes.
    const VERSION: u32;
    /// That of its file in a cache.
    const EXTENSION: &'static str = "kernel";

    /// Checks what the types cannot express, so that readers may rely on it.
    fn validate(&self) -> Result<(), &'static str> {
        Ok(())
    }

    /// Decodes the body of an earlier version. It gives `None` for one that was never released.
    fn migrate(_version: u32, _body: &'a [u8]) -> Option<postcard::Result<Self>> {
        None
    }

    /// Encodes the value.
    fn to_bytes(&self) -> Vec<u8> {
        let body = postcard::to_stdvec(self).expect("documents hold only plain data");
        seal(Self::MAGIC, Self::VERSION, &body)
    }

    /// Decodes the document at the start of `bytes`.
    fn from_bytes(bytes: &'a [u8]) -> Result<Self, FormatError> {
        Self::from_prefix(bytes).map(|(document, _)| document)
    }

    /// Decodes the document at the start of `bytes`, and also returns what follows it.
    fn from_prefix(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), FormatError> {
        let damaged = |why| FormatError::Damaged(Self::NAME, why);
        let cut_short = || damaged("it is cut short");

        let rest = bytes.strip_prefix(&Self::MAGIC).ok_or(FormatError::Foreign(Self::NAME))?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
        let found = u32::from_le_bytes(*version);
        if found > Self::VERSION {
            return Err(FormatError::Newer { what: Self::NAME, found, known: Self::VERSION });
        }
        let (length, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
        let (hash, rest) = rest.split_first_chunk::<32>().ok_or_else(cut_short)?;
        let length = usize::try_from(u64::from_le_bytes(*length)).map_err(|_| cut_short())?;
        let (body, rest) = rest.split_at_checked(length).ok_or_else(cut_short)?;
        if blake3::hash(body) != *hash {
            return Err(damaged("its checksum does not match"));
        }
        let decoded = match found == Self::VERSION {
            true => postcard::from_bytes(body),
            false => Self::migrate(found, body)
                .ok_or_else(|| damaged("its format version was never released"))?,
        };
        let document: Self = decoded.map_err(|_| damaged("its body is malformed"))?;
        document.validate().map_err(damaged)?;
        Ok((document, rest))
    }
}

/// The hash that the header of a document gives for its body, unchecked.
pub fn checksum(document: &[u8]) -> Option<[u8; 32]> {
    document.get(20..)?.first_chunk().copied()
}

/// Puts a header before an encoded body.
pub fn seal(magic: [u8; 8], version: u32, body: &[u8]) -> Vec<u8> {
    let length = body.len() as u64;
    let hash = blake3::hash(body);
    [&magic[..], &version.to_le_bytes(), &length.to_le_bytes(), hash.as_bytes(), body].concat()
}

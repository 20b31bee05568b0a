//! No bytes make a reader of images, cache entries or `falx-jit` messages panic, and what a reader
//! accepts can be written and read again.

#![no_main]

use falx_image::{Document, Image, envelope, jit};

/// Reads `$bytes` as they are, and as the body behind a valid header and checksum.
macro_rules! read {
    ($bytes:expr, $($document:ty),*) => {$(
        let (magic, version) = (<$document>::MAGIC, <$document>::VERSION);
        for input in [[&magic, $bytes].concat(), envelope::seal(magic, version, $bytes)] {
            if let Ok(document) = <$document>::from_bytes(&input) {
                let written = document.to_bytes();
                assert_eq!(<$document>::from_bytes(&written).as_ref(), Ok(&document));
            }
        }
    )*};
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Image::from_bytes(bytes);
    read!(bytes, Image, jit::Lowered, jit::Request, jit::Response);
});

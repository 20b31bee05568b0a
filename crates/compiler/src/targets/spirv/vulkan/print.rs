//! Gives kernels a `vprintf` that sends its format and arguments to the host, through the ring that
//! [`output`] describes.

use super::entry;
use crate::ir::{Builder, Builtin, Module};
use falx_image::vulkan::{Dispatch, output};

pub fn link(module: &Module) {
    let Some(print) = module.function(Builtin::Vprintf.symbol()) else { return };
    print.set_name("falx_printf");
    let letters = |letters: &str| letters.bytes().map(|letter| 1u64 << (letter - b'A')).sum();
    let numbers = [
        ("FREED", output::FREED as u64),
        ("WRITTEN", output::WRITTEN as u64),
        ("DROPPED", output::DROPPED as u64),
        ("RESERVED", output::RESERVED as u64),
        ("START", output::START as u64),
        ("WORDS", output::WORDS as u64),
        ("MAX_CALL_BYTES", output::MAX_CALL_BYTES as u64),
        ("LONG_BYTES", (module.long_bits() / 8).into()),
        ("WIDE_LENGTHS", letters("jzt")),
        ("LENGTHS", letters("hljzt")),
        ("WIDE_CONVERSIONS", letters("aAeEfFgGps")),
        ("CONVERSIONS", letters("aAcdeEfFgGiopsuxX")),
    ];
    let fill = |text: String, (name, number): (&str, u64)| {
        text.replace(&format!("@{name}@"), &number.to_string())
    };
    module.link_text(&numbers.into_iter().fold(include_str!("print.ll").to_owned(), fill));
    for call in module.calls("falx_ring") {
        call.replace(entry::dispatched(
            &Builder::before(call),
            std::mem::offset_of!(Dispatch, output),
        ));
    }
}

//! The relocations and the stubs of 64-bit Arm, as *ELF for the Arm 64-bit Architecture* defines them.

use super::layout::{Reach, put};
use object::{Architecture, elf::*};

pub const ARCHITECTURE: Architecture = Architecture::Aarch64;

/// `ldr x16, .+8; br x16`
pub const JUMP: [u8; 8] = [0x50, 0, 0, 0x58, 0, 0x02, 0x1f, 0xd6];

/// How a relocation puts its target in place.
#[derive(Clone, Copy)]
enum Field {
    Address,
    Distance32,
    Distance64,
    /// The distance of `b` and `bl`.
    Branch,
    /// The distance of `adrp`, in units of 4 KiB whatever size the system's pages have.
    Page,
    /// The offset in such a page, in units of two to this power.
    Offset(u32),
}

fn decode(relocation: u32) -> Option<(Reach, Field)> {
    Some(match relocation {
        R_AARCH64_ABS64 => (Reach::Anywhere, Field::Address),
        R_AARCH64_PREL32 => (Reach::Near, Field::Distance32),
        R_AARCH64_PREL64 => (Reach::Near, Field::Distance64),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => (Reach::Near, Field::Branch),
        R_AARCH64_ADR_PREL_PG_HI21 => (Reach::Near, Field::Page),
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => (Reach::Near, Field::Offset(0)),
        R_AARCH64_LDST16_ABS_LO12_NC => (Reach::Near, Field::Offset(1)),
        R_AARCH64_LDST32_ABS_LO12_NC => (Reach::Near, Field::Offset(2)),
        R_AARCH64_LDST64_ABS_LO12_NC => (Reach::Near, Field::Offset(3)),
        R_AARCH64_LDST128_ABS_LO12_NC => (Reach::Near, Field::Offset(4)),
        R_AARCH64_ADR_GOT_PAGE => (Reach::OffsetTable, Field::Page),
        R_AARCH64_LD64_GOT_LO12_NC => (Reach::OffsetTable, Field::Offset(3)),
        _ => return None,
    })
}

pub fn reach(relocation: u32) -> Option<Reach> {
    Some(decode(relocation)?.0)
}

/// Makes the start of `place` refer to `target`, unless that is out of range.
pub fn patch(relocation: u32, place: &mut [u8], target: u64) -> Option<()> {
    let here = place.as_ptr() as u64;
    let distance = target.wrapping_sub(here) as i64;
    let signed = |value: i64, bits: u32| {
        (-1 << (bits - 1)..1 << (bits - 1)).contains(&value).then_some(value as u32)
    };
    let (bits, mask) = match decode(relocation)?.1 {
        Field::Address => return put(place, target.to_le_bytes()),
        Field::Distance32 => return put(place, i32::try_from(distance).ok()?.to_le_bytes()),
        Field::Distance64 => return put(place, distance.to_le_bytes()),
        Field::Branch => (signed(distance >> 2, 26)?, 0x03ff_ffff),
        Field::Page => {
            let pages = signed((target >> 12) as i64 - (here >> 12) as i64, 21)?;
            ((pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5, 0x60ff_ffe0)
        }
        Field::Offset(unit) if target.trailing_zeros() < unit => return None,
        Field::Offset(unit) => ((target as u32 & 0xfff) >> unit << 10, 0x003f_fc00),
    };
    let instruction = u32::from_le_bytes(*place.first_chunk()?);
    put(place, (instruction & !mask | bits & mask).to_le_bytes())
}

/// Writes new code back from the data cache, and drops what the instruction caches have there.
pub fn publish_code(code: &[u8]) {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    let range = code.as_ptr_range();
    // SAFETY: the range is mapped and readable.
    unsafe { __clear_cache(range.start, range.end) };
}

/// Another core may have written the code, so this one must drop what it has fetched ahead.
#[inline]
pub fn before_running_code() {
    // SAFETY: a barrier has no other effect.
    unsafe { std::arch::asm!("isb", options(nostack, preserves_flags)) };
}

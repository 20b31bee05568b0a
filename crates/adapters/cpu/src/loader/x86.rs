//! The relocations and the stubs of x86-64.

use super::layout::{Reach, put};
use object::{Architecture, elf};

pub const ARCHITECTURE: Architecture = Architecture::X86_64;

/// `jmp *2(%rip); ud2`
pub const JUMP: [u8; 8] = [0xff, 0x25, 2, 0, 0, 0, 0x0f, 0x0b];

pub fn reach(relocation: u32) -> Option<Reach> {
    Some(match relocation {
        elf::R_X86_64_64 => Reach::Anywhere,
        elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => Reach::Near,
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
            Reach::OffsetTable
        }
        _ => return None,
    })
}

/// Makes the start of `place` refer to `target`, unless that is out of range.
pub fn patch(relocation: u32, place: &mut [u8], target: u64) -> Option<()> {
    let distance = target.wrapping_sub(place.as_ptr() as u64) as i64;
    match relocation {
        elf::R_X86_64_64 => put(place, target.to_le_bytes()),
        _ => put(place, i32::try_from(distance).ok()?.to_le_bytes()),
    }
}

/// The instruction cache follows the data cache by itself.
pub fn publish_code(_: &[u8]) {}

pub fn before_running_code() {}

//! What the runtime sees in a launch, and a specialised kernel may rely on.
//!
//! Facts are coarse on purpose. A program that runs again with another size mostly has the same
//! ones, and so finds its kernels in the cache.

use crate::Document;
use serde::{Deserialize, Serialize};

/// The fields of a kernel's closure that are worth knowing about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Survey {
    /// In order of offset.
    pub fields: Vec<Field>,
}

impl Survey {
    /// The most fields that a survey lists, which bounds the cost of a launch.
    pub const MAX_FIELDS: usize = 48;
}

impl Document<'_> for Survey {
    const NAME: &'static str = "survey of a kernel";
    const MAGIC: [u8; 8] = *b"FALXSUR\0";
    const VERSION: u32 = 1;
}

/// A field of a closure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Field {
    /// Where it starts.
    pub offset: u32,
    /// What the kernel reads there.
    pub kind: FieldKind,
}

/// The type of a [`Field`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum FieldKind {
    /// An address.
    Pointer,
    /// An integer of up to eight bytes.
    Integer {
        /// Its size.
        bytes: u8,
    },
}

/// What is known of an integer or an address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fact {
    /// Which of its bits are known.
    pub known: u64,
    /// The values of those bits. Unless all are known, they are zeros.
    pub bits: u64,
    /// For an address: a number that is another in each allocation that the closure points into.
    pub allocation: Option<u8>,
}

impl Fact {
    /// The alignment that addresses are tested for: that of the widest load.
    pub const ALIGN: u64 = 16;
    /// The bits that are zero in a number that suits an `int`.
    const HIGH: u64 = !(i32::MAX as u64);
    /// The bits that are zero in a number whose square has 32 bits, and that any axis of a grid holds.
    const UPPER: u64 = !(u16::MAX as u64);
    /// The bits that are zero in an index that keeps an array of `float` aligned.
    const LOW: u64 = 3;
    /// Numbers up to this are likely to bound a loop that is worth unrolling.
    const SMALL: u64 = 64;

    /// All that there is to know of an integer, extended with zeros.
    pub fn exactly(value: u64) -> Self {
        Self { known: u64::MAX, bits: value, allocation: None }
    }

    /// As much of it as many other launches share.
    pub fn coarse(self) -> Self {
        self.exact().map_or(self, Self::of_integer)
    }

    /// The coarse fact for an integer.
    pub fn of_integer(value: u64) -> Self {
        if value <= Self::SMALL || value.is_power_of_two() {
            return Self::exactly(value);
        }
        let if_zero = |bits: u64| if value & bits == 0 { bits } else { 0 };
        Self {
            known: if_zero(Self::HIGH) | if_zero(Self::UPPER) | if_zero(Self::LOW),
            ..Self::default()
        }
    }

    /// The fact for an address.
    pub fn of_pointer(is_aligned: bool, allocation: Option<u8>) -> Self {
        Self { known: if is_aligned { Self::ALIGN - 1 } else { 0 }, bits: 0, allocation }
    }

    /// The value, if all of it is known.
    pub fn exact(self) -> Option<u64> {
        (self.known == u64::MAX).then_some(self.bits)
    }

    /// Whether this is true of whatever `seen` is true of.
    pub fn admits(self, seen: Self) -> bool {
        self.admits_bits(seen) && self.allocation.is_none_or(|own| seen.allocation == Some(own))
    }

    fn admits_bits(self, seen: Self) -> bool {
        self.known & !seen.known == 0 && seen.bits & self.known == self.bits
    }

    /// A fact that admits both. A value that has changed once will change again, so little is kept.
    pub fn relaxed(self, seen: Self) -> Self {
        let allocation = self.allocation.filter(|&own| seen.allocation == Some(own));
        let narrow = Self { known: Self::HIGH, bits: 0, allocation };
        match () {
            () if self.admits_bits(seen) => Self { allocation, ..self },
            () if narrow.admits_bits(self) && narrow.admits_bits(seen) => narrow,
            () => Self { known: 0, ..narrow },
        }
    }
}

/// What is known of a launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Facts {
    /// The number of work-items, by axis.
    pub global_size: [Fact; 3],
    /// The fields of the kernel's [`Survey`].
    pub fields: Vec<(Field, Fact)>,
}

impl Facts {
    /// Those of the range, and then those of the fields.
    pub fn iter(&self) -> impl Iterator<Item = Fact> {
        self.global_size.into_iter().chain(self.fields.iter().map(|field| field.1))
    }

    /// The same, to change.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Fact> {
        self.global_size.iter_mut().chain(self.fields.iter_mut().map(|field| &mut field.1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALUES: [u64; 10] = [0, 1, 64, 65, 100, 104, 4096, 1 << 31, (1 << 31) + 4, u64::MAX];

    #[test]
    fn a_fact_admits_only_values_that_have_its_bits() {
        for (first, second) in VALUES.into_iter().flat_map(|a| VALUES.map(|b| (a, b))) {
            let [own, seen] = [first, second].map(Fact::of_integer);
            assert_eq!(own.admits(seen), own.admits(Fact::exactly(second)), "{first} {second}");
            assert!(!own.admits(seen) || second & own.known == own.bits, "{first} {second}");
            let both = own.relaxed(seen);
            assert!(both.admits(own) && both.admits(seen), "{first} {second}");
        }
    }

    #[test]
    fn ordinary_sizes_share_their_facts() {
        assert_eq!(Fact::of_integer(100_000), Fact::of_integer(2_000_000));
        assert_eq!(Fact::of_integer(4096).exact(), Some(4096));
    }

    #[test]
    fn a_pointer_that_moves_into_another_allocation_keeps_only_its_alignment() {
        let [own, seen] = [Some(1), Some(0)].map(|at| Fact::of_pointer(true, at));
        assert!(!own.admits(seen));
        assert_eq!(own.relaxed(seen), Fact::of_pointer(true, None));
    }
}

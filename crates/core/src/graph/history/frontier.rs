//! Sets of commands that are known to come before something.

/// How far back order is tracked. A command counts as following all that are further back.
pub const WINDOW: usize = 256;

/// All the commands up to one, by their serial numbers, but for some gaps.
#[derive(Clone, Debug)]
pub struct Frontier {
    latest: u64,
    /// In rising order.
    gaps: Vec<u64>,
}

impl Frontier {
    pub const EMPTY: Self = Self { latest: 0, gaps: Vec::new() };

    pub fn latest(&self) -> u64 {
        self.latest
    }

    pub fn covers(&self, serial: u64) -> bool {
        serial <= self.latest && self.gaps.binary_search(&serial).is_err()
    }

    /// What it lacks in the window that ends with `latest`.
    fn missing(&self, latest: u64) -> impl Iterator<Item = u64> {
        let oldest = latest.saturating_sub(WINDOW as u64);
        let gaps = self.gaps.iter().copied().filter(move |&gap| gap > oldest);
        gaps.chain(self.latest.max(oldest) + 1..=latest)
    }

    pub fn join(&mut self, other: &Self) {
        let latest = self.latest.max(other.latest);
        let gaps = self.missing(latest).filter(|&gap| !other.covers(gap)).collect();
        *self = Self { latest, gaps };
    }

    /// Adds a command that is newer than all in it.
    pub fn add(&mut self, serial: u64) {
        *self = Self { latest: serial, gaps: self.missing(serial - 1).collect() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
    use std::collections::BTreeSet;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn a_past_holds_just_the_ancestors(edges in vec(vec(0..40usize, 0..3), 1..40)) {
            let mut commands = Vec::<(Frontier, BTreeSet<u64>)>::new();
            for (after, serial) in edges.iter().zip(1..) {
                let (mut past, mut ancestors) = (Frontier::EMPTY, BTreeSet::from([serial]));
                for (other, others) in after.iter().filter_map(|&index| commands.get(index)) {
                    past.join(other);
                    ancestors.extend(others);
                }
                past.add(serial);
                let covered: BTreeSet<_> = (1..50).filter(|&other| past.covers(other)).collect();
                prop_assert_eq!(&covered, &ancestors);
                commands.push((past, ancestors));
            }
        }
    }

    #[test]
    fn commands_beyond_the_window_count_as_earlier() {
        let mut past = Frontier::EMPTY;
        past.add(10_000);
        assert!(past.covers(1) && !past.covers(9_999) && past.gaps.len() == WINDOW);
    }
}

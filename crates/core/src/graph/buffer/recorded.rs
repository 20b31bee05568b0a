//! Buffers in recorded graphs.

use super::Accessor;
use super::tracker::{Location, Tracker, User};
use std::collections::BTreeMap;

impl User for usize {
    fn is_finished(&self) -> bool {
        false
    }
}

/// Which nodes of a graph use which bytes of which buffers. The nodes keep the buffers alive.
#[derive(Default)]
pub struct Uses(BTreeMap<usize, Tracker<usize>>);

impl Uses {
    /// Notes a use by `node`, and adds the nodes that it must follow to `after`.
    pub fn note(&mut self, accessor: &Accessor, writes: bool, node: usize, after: &mut Vec<usize>) {
        let (storage, start, end) = accessor.extent();
        let tracker = self.0.entry(storage).or_insert_with(|| Tracker::new(usize::MAX, None));
        tracker.access(&(start..end), Location::Own, writes, &node, after);
    }
}

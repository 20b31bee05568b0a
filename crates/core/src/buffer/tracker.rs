//! Which bytes of a buffer are current in which memory, and which commands use them.
//!
//! This is a state machine over submissions. It describes the buffer as it will be once all the
//! commands so far have run, and is generic over them so that tests need none.

use crate::sync::push_pruning;
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// A memory that can hold a buffer's data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Location {
    /// The host memory that the buffer was made with.
    User,
    /// Host memory that the runtime allocates.
    Own,
    /// The memory of a device, by the buffer's own numbering.
    Device(usize),
}

impl Location {
    pub fn is_host(self) -> bool {
        !matches!(self, Self::Device(_))
    }
}

/// A command, as far as the tracker cares.
pub trait User: Clone {
    fn is_finished(&self) -> bool;
}

/// A copy that the tracker needs in order to make some bytes current somewhere.
pub struct Transfer<C> {
    pub bytes: Range<usize>,
    pub from: Location,
    pub to: Location,
    /// The command that it must follow.
    pub after: Option<C>,
}

pub struct Tracker<C> {
    /// They cover the buffer, in order.
    segments: SmallVec<[Segment<C>; 1]>,
}

#[derive(Clone)]
struct Segment<C> {
    bytes: Range<usize>,
    /// Where the bytes are current, each with the command that makes them so. None have contents yet
    /// if this is empty.
    copies: SmallVec<[(Location, Option<C>); 1]>,
    /// The commands that have read them since they were last written.
    readers: Vec<C>,
}

impl<C: Clone> Segment<C> {
    fn producer(&self, location: Location) -> Option<Option<C>> {
        self.copies.iter().find(|copy| copy.0 == location).map(|copy| copy.1.clone())
    }

    fn users(&self) -> impl Iterator<Item = C> {
        self.copies.iter().flat_map(|copy| &copy.1).chain(&self.readers).cloned()
    }
}

impl<C: User> Tracker<C> {
    pub fn new(size: usize, contents: Option<Location>) -> Self {
        let copies = contents.map(|location| (location, None)).into_iter().collect();
        Self { segments: smallvec![Segment { bytes: 0..size, copies, readers: Vec::new() }] }
    }

    fn overlapping(&self, bytes: &Range<usize>) -> Range<usize> {
        if self.segments.len() == 1 {
            return 0..usize::from(!bytes.is_empty());
        }
        let first = self.segments.partition_point(|segment| segment.bytes.end <= bytes.start);
        let end = self.segments.partition_point(|segment| segment.bytes.start < bytes.end);
        if bytes.is_empty() { 0..0 } else { first..end }
    }

    /// Cuts segments so that some cover exactly `bytes`, and returns their indices.
    fn isolate(&mut self, bytes: &Range<usize>) -> Range<usize> {
        for at in [bytes.start, bytes.end] {
            let index = self.segments.partition_point(|segment| segment.bytes.end <= at);
            if let Some(segment) =
                self.segments.get_mut(index).filter(|segment| segment.bytes.start < at)
            {
                segment.readers.retain(|reader| !reader.is_finished());
                let upper = Segment { bytes: at..segment.bytes.end, ..segment.clone() };
                segment.bytes.end = at;
                self.segments.insert(index + 1, upper);
            }
        }
        self.overlapping(bytes)
    }

    /// Whether all of `bytes` that have contents are current in a location that is `wanted`.
    pub fn is_current(&self, bytes: &Range<usize>, wanted: impl Fn(Location) -> bool) -> bool {
        let mut segments = self.segments[self.overlapping(bytes)].iter();
        segments.all(|segment| {
            segment.copies.is_empty() || segment.copies.iter().any(|copy| wanted(copy.0))
        })
    }

    /// Every command that may still be using `bytes`.
    pub fn users(&self, bytes: &Range<usize>) -> impl Iterator<Item = C> {
        self.segments[self.overlapping(bytes)].iter().flat_map(Segment::users)
    }

    /// Makes `bytes` current at `to`, by having `start` make transfers. Data goes from one device
    /// to another by way of `staging`.
    pub fn fetch(
        &mut self,
        bytes: &Range<usize>,
        to: Location,
        staging: Option<Location>,
        mut start: impl FnMut(Transfer<C>) -> C,
    ) {
        let indices = self.isolate(bytes);
        for segment in &mut self.segments[indices] {
            while segment.producer(to).is_none()
                && let Some((from, after)) =
                    segment.copies.iter().min_by_key(|copy| copy.0).cloned()
            {
                let direct = from.is_host() || to.is_host();
                let to = if direct {
                    to
                } else {
                    staging.expect("a buffer on two devices has host memory")
                };
                let transfer = start(Transfer { bytes: segment.bytes.clone(), from, to, after });
                segment.copies.push((to, Some(transfer)));
            }
        }
    }

    /// Whether `bytes` are current at a location, and no unfinished command stands before a use.
    pub fn is_idle(&self, bytes: &Range<usize>, at: Location, write: bool) -> bool {
        self.segments[self.overlapping(bytes)].iter().all(|Segment { copies, readers, .. }| {
            (copies.is_empty() || copies.iter().any(|copy| copy.0 == at))
                && copies.iter().all(|copy| copy.1.as_ref().is_none_or(C::is_finished))
                && (!write || readers.iter().rev().all(C::is_finished))
        })
    }

    /// Notes that `bytes` are current at a location and nowhere else, once `writer` has run.
    pub fn overwrite(&mut self, bytes: &Range<usize>, at: Location, writer: Option<C>) {
        let is_whole = matches!(&self.segments[..], [only] if only.bytes == *bytes);
        let indices = if is_whole { 0..1 } else { self.isolate(bytes) };
        if bytes.is_empty() {
            return;
        } else if indices.len() > 1 {
            self.segments.drain(indices.start + 1..indices.end);
        }
        let segment = &mut self.segments[indices.start];
        segment.bytes = bytes.clone();
        match &mut segment.copies[..] {
            [only] => *only = (at, writer),
            _ => segment.copies = smallvec![(at, writer)],
        }
        segment.readers.clear();
    }

    /// Notes that `command` uses `bytes` at a location, and gives `follow` what it must follow.
    pub fn access(
        &mut self,
        bytes: &Range<usize>,
        at: Location,
        write: bool,
        command: &C,
        mut follow: impl FnMut(C),
    ) {
        if write {
            for segment in &self.segments[self.overlapping(bytes)] {
                segment.users().for_each(&mut follow);
            }
            return self.overwrite(bytes, at, Some(command.clone()));
        }
        let indices = self.isolate(bytes);
        for segment in &mut self.segments[indices] {
            segment.producer(at).flatten().into_iter().for_each(&mut follow);
            push_pruning(&mut segment.readers, command.clone(), |reader| !reader.is_finished());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Location::{Device, Own};

    impl User for u32 {
        fn is_finished(&self) -> bool {
            *self >= 1000
        }
    }

    fn access(
        tracker: &mut Tracker<u32>,
        bytes: Range<usize>,
        at: Location,
        write: bool,
        command: u32,
    ) -> Vec<u32> {
        let mut after = Vec::new();
        tracker.access(&bytes, at, write, &command, |other| after.push(other));
        after.sort_unstable();
        after.dedup();
        after
    }

    fn fetch(
        tracker: &mut Tracker<u32>,
        bytes: Range<usize>,
        to: Location,
    ) -> Vec<(Range<usize>, Location, Location)> {
        let mut transfers = Vec::new();
        tracker.fetch(&bytes, to, Some(Own), |transfer| {
            transfers.push((transfer.bytes, transfer.from, transfer.to));
            100 + transfers.len() as u32
        });
        transfers
    }

    #[test]
    fn readers_follow_the_writer_but_not_each_other_and_the_next_writer_follows_all() {
        let tracker = &mut Tracker::new(8, None);
        assert_eq!(access(tracker, 0..8, Own, true, 1), [0u32; 0]);
        assert_eq!(access(tracker, 0..8, Own, false, 2), [1]);
        assert_eq!(access(tracker, 2..4, Own, false, 3), [1]);
        assert_eq!(access(tracker, 4..8, Own, true, 4), [1, 2]);
        assert_eq!(access(tracker, 0..8, Own, true, 5), [1, 2, 3, 4]);
        assert_eq!(tracker.segments.len(), 1);
    }

    #[test]
    fn only_the_bytes_that_are_stale_move_and_only_once() {
        let tracker = &mut Tracker::new(8, Some(Own));
        access(tracker, 2..4, Device(0), true, 1);
        assert_eq!(fetch(tracker, 0..8, Own), [(2..4, Device(0), Own)]);
        assert_eq!(fetch(tracker, 0..8, Own), []);
        assert_eq!(access(tracker, 0..8, Own, false, 2), [101]);
    }

    #[test]
    fn data_goes_from_one_device_to_another_through_the_host() {
        let tracker = &mut Tracker::new(8, None);
        access(tracker, 0..4, Device(0), true, 1);
        assert_eq!(
            fetch(tracker, 0..8, Device(1)),
            [(0..4, Device(0), Own), (0..4, Own, Device(1))]
        );
    }

    #[test]
    fn finished_readers_do_not_pile_up() {
        let tracker = &mut Tracker::new(8, None);
        (1000..9000).for_each(|reader| _ = access(tracker, 0..8, Own, false, reader));
        assert!(tracker.users(&(0..8)).count() < 10);
    }
}

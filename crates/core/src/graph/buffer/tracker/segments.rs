//! A buffer's bytes, cut wherever their state differs.

use super::{Location, User};
use smallvec::{SmallVec, smallvec};
use std::{collections::BTreeMap, ops::Range};

#[derive(Clone)]
pub struct Segment<C> {
    pub bytes: Range<usize>,
    /// Where the bytes are current, each with the command that makes them so. None have contents yet
    /// if this is empty.
    pub copies: SmallVec<[(Location, Option<C>); 1]>,
    /// The commands that have read them since they were last written.
    pub readers: Vec<C>,
}

impl<C: User> Segment<C> {
    pub fn producer(&self, location: Location) -> Option<Option<C>> {
        self.copies.iter().find(|copy| copy.0 == location).map(|copy| copy.1.clone())
    }

    pub fn users(&self) -> impl Iterator<Item = C> {
        self.copies.iter().flat_map(|copy| &copy.1).chain(&self.readers).cloned()
    }

    /// Whether nothing tells it from `other` any more.
    fn is_like(&self, other: &Self) -> bool {
        self.copies.len() == other.copies.len()
            && self.copies.iter().all(|copy| other.producer(copy.0).is_some())
            && self.users().chain(other.users()).all(|user| user.is_finished())
    }
}

/// They cover the buffer. Most buffers have one, which needs no allocation.
pub struct Segments<C> {
    first: Segment<C>,
    /// By their start.
    rest: BTreeMap<usize, Segment<C>>,
}

impl<C: User> Segments<C> {
    pub fn new(size: usize, contents: Option<Location>) -> Self {
        let copies = contents.map(|location| (location, None)).into_iter().collect();
        Self {
            first: Segment { bytes: 0..size, copies, readers: Vec::new() },
            rest: BTreeMap::new(),
        }
    }

    #[inline]
    pub fn only(&self) -> Option<&Segment<C>> {
        self.rest.is_empty().then_some(&self.first)
    }

    fn holding(&mut self, byte: usize) -> &mut Segment<C> {
        self.rest.range_mut(..=byte).next_back().map_or(&mut self.first, |entry| entry.1)
    }

    pub fn overlapping(&self, bytes: &Range<usize>) -> impl Iterator<Item = &Segment<C>> {
        let head = self.rest.range(..=bytes.start).next_back().map_or(&self.first, |entry| entry.1);
        let tail = self.rest.range(bytes.end.min(bytes.start + 1)..bytes.end).map(|entry| entry.1);
        (!bytes.is_empty()).then_some(head).into_iter().chain(tail)
    }

    /// Those that cover `bytes`, which have been isolated.
    pub fn within(&mut self, bytes: &Range<usize>) -> impl Iterator<Item = &mut Segment<C>> {
        let first = (bytes.start == 0 && !bytes.is_empty()).then_some(&mut self.first);
        first.into_iter().chain(self.rest.range_mut(bytes.clone()).map(|entry| entry.1))
    }

    /// Cuts them so that some cover exactly `bytes`. It shows `prepare` the readers that it copies.
    #[inline]
    pub fn isolate(&mut self, bytes: &Range<usize>, mut prepare: impl FnMut(&mut Vec<C>)) {
        if self.first.bytes == *bytes || bytes.is_empty() {
            return;
        }
        for at in [bytes.start, bytes.end] {
            let segment = self.holding(at);
            if segment.bytes.start < at && at < segment.bytes.end {
                segment.readers.retain(|reader| !reader.is_finished());
                prepare(&mut segment.readers);
                let upper = Segment { bytes: at..segment.bytes.end, ..segment.clone() };
                segment.bytes.end = at;
                self.rest.insert(at, upper);
            }
        }
    }

    /// Joins the neighbours in `bytes` that are alike.
    pub fn merge_idle(&mut self, bytes: &Range<usize>) {
        let pairs = self.overlapping(bytes).zip(self.overlapping(bytes).skip(1));
        let needless: Vec<_> = pairs
            .filter(|(lower, upper)| lower.is_like(upper))
            .map(|(_, upper)| upper.bytes.clone())
            .collect();
        for upper in needless {
            self.rest.remove(&upper.start);
            self.holding(upper.start).bytes.end = upper.end;
        }
    }

    /// Makes `bytes` one segment, which is current at one location.
    pub fn overwrite(&mut self, bytes: &Range<usize>, at: Location, writer: Option<C>) {
        if bytes.is_empty() {
            return;
        }
        let segment = if self.first.bytes == *bytes {
            &mut self.first
        } else {
            self.isolate(bytes, |_| {});
            while let Some((&start, _)) = self.rest.range(bytes.start + 1..bytes.end).next() {
                self.rest.remove(&start);
            }
            self.holding(bytes.start)
        };
        segment.bytes.end = bytes.end;
        match &mut segment.copies[..] {
            [only] => *only = (at, writer),
            _ => segment.copies = smallvec![(at, writer)],
        }
        segment.readers.clear();
    }
}

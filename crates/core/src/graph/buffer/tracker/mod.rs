//! Which bytes of a buffer are current in which memory, and which commands use them.
//!
//! This is a state machine over submissions. It describes the buffer as it will be once all the
//! commands so far have run, and is generic over them so that tests need none.

mod segments;

use falx_base::sync::push_pruning;
use segments::{Segment, Segments};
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

/// Takes the tracker's word on the order of commands.
pub trait Order<C> {
    /// The command of an access must follow `other`.
    fn follow(&mut self, other: C);

    /// May replace some `commands` by one that does nothing but follow them.
    fn join(&mut self, _commands: &mut Vec<C>) {}
}

impl<C> Order<C> for Vec<C> {
    fn follow(&mut self, other: C) {
        self.push(other);
    }
}

/// A copy that the tracker needs in order to make some bytes current somewhere.
pub struct Transfer<C> {
    pub bytes: Range<usize>,
    pub from: Location,
    pub to: Location,
    /// The command that it must follow.
    pub after: Option<C>,
}

/// With more segments or commands than this, an access no longer deals with each of them.
const MANY: usize = 16;

pub struct Tracker<C> {
    segments: Segments<C>,
    span: Option<Box<Span<C>>>,
}

/// Stands for [`MANY`] segments that have been read together, so that reading them again takes
/// constant time.
struct Span<C> {
    bytes: Range<usize>,
    /// Where all the bytes are current, unless some have been written elsewhere since.
    at: Option<Location>,
    /// The commands that make them so.
    producers: Vec<C>,
    /// The commands that have read them all. The segments do not list these.
    readers: Vec<C>,
}

impl<C> Span<C> {
    fn overlaps(&self, bytes: &Range<usize>) -> bool {
        self.bytes.start.max(bytes.start) < self.bytes.end.min(bytes.end)
    }

    fn serves(&self, bytes: &Range<usize>, at: Location) -> bool {
        self.bytes == *bytes && self.at == Some(at)
    }
}

/// Keeps a list short that many commands are going to follow, or that is going to be copied.
fn shorten<C: User>(commands: &mut Vec<C>, order: &mut impl Order<C>) {
    if commands.len() > MANY {
        commands.retain(|command| !command.is_finished());
        if commands.len() > MANY / 2 {
            order.join(commands);
        }
    }
}

impl<C: User> Tracker<C> {
    pub fn new(size: usize, contents: Option<Location>) -> Self {
        Self { segments: Segments::new(size, contents), span: None }
    }

    fn span_readers(&self, bytes: &Range<usize>) -> &[C] {
        self.span.as_ref().filter(|span| span.overlaps(bytes)).map_or(&[], |span| &span.readers)
    }

    /// Whether all of `bytes` that have contents are current in a location that is `wanted`.
    pub fn is_current(&self, bytes: &Range<usize>, wanted: impl Fn(Location) -> bool) -> bool {
        self.span.as_ref().is_some_and(|span| span.bytes == *bytes && span.at.is_some_and(&wanted))
            || self.segments.overlapping(bytes).all(|segment| {
                segment.copies.is_empty() || segment.copies.iter().any(|copy| wanted(copy.0))
            })
    }

    /// Every command that may still be using `bytes`.
    pub fn users(&self, bytes: &Range<usize>) -> impl Iterator<Item = C> {
        self.segments
            .overlapping(bytes)
            .flat_map(Segment::users)
            .chain(self.span_readers(bytes).iter().cloned())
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
        self.segments.isolate(bytes, |_| {});
        self.segments.merge_idle(bytes);
        for segment in self.segments.within(bytes) {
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
    /// Where that would take long to tell, the answer is no.
    #[inline]
    pub fn is_idle(&self, bytes: &Range<usize>, at: Location, write: bool) -> bool {
        let are_finished = |commands: &[C]| commands.iter().rev().all(C::is_finished);
        let is_idle = |Segment { copies, readers, .. }: &Segment<C>| {
            (copies.is_empty() || copies.iter().any(|copy| copy.0 == at))
                && copies.iter().all(|copy| copy.1.as_ref().is_none_or(C::is_finished))
                && (!write || are_finished(readers))
        };
        if let Some(only) = self.segments.only().filter(|_| self.span.is_none()) {
            return bytes.is_empty() || is_idle(only);
        }
        self.segments
            .overlapping(bytes)
            .enumerate()
            .all(|(index, segment)| index < MANY && is_idle(segment))
            && (!write || are_finished(self.span_readers(bytes)))
    }

    /// Notes that `bytes` are current at a location and nowhere else, once `writer` has run.
    pub fn overwrite(&mut self, bytes: &Range<usize>, at: Location, writer: Option<C>) {
        if let Some(span) = self.span.as_mut().filter(|span| span.overlaps(bytes)) {
            span.at = span.at.filter(|&own| own == at);
            if let Some(writer) = writer.clone() {
                push_pruning(&mut span.producers, writer, |producer| !producer.is_finished());
            }
            if bytes.start <= span.bytes.start && span.bytes.end <= bytes.end {
                self.span = None;
            }
        }
        self.segments.overwrite(bytes, at, writer);
    }

    /// Notes that `command` uses `bytes` at a location, and tells `order` what it must follow.
    pub fn access(
        &mut self,
        bytes: &Range<usize>,
        at: Location,
        write: bool,
        command: &C,
        order: &mut impl Order<C>,
    ) {
        self.segments.isolate(bytes, |readers| shorten(readers, order));
        if write {
            if let Some(span) = self.span.as_mut().filter(|span| span.overlaps(bytes)) {
                shorten(&mut span.readers, order);
            }
            self.users(bytes).for_each(|user| order.follow(user));
            return self.overwrite(bytes, at, Some(command.clone()));
        }
        let note = |readers: &mut Vec<C>| {
            push_pruning(readers, command.clone(), |reader| !reader.is_finished())
        };
        if !self.span.as_ref().is_some_and(|span| span.serves(bytes, at)) {
            let are_many = |segments: &Segments<C>| segments.overlapping(bytes).nth(MANY).is_some();
            if self.segments.only().is_none() && are_many(&self.segments) {
                self.segments.merge_idle(bytes);
            }
            if self.segments.only().is_some() || !are_many(&self.segments) {
                return self.segments.within(bytes).for_each(|segment| {
                    segment
                        .producer(at)
                        .flatten()
                        .into_iter()
                        .for_each(|producer| order.follow(producer));
                    note(&mut segment.readers);
                });
            }
            self.start_span(bytes, at, order);
        }
        let span = self.span.as_mut().expect("it serves this access");
        shorten(&mut span.producers, order);
        span.producers.iter().for_each(|producer| order.follow(producer.clone()));
        note(&mut span.readers);
    }

    fn start_span(&mut self, bytes: &Range<usize>, at: Location, order: &mut impl Order<C>) {
        if let Some(mut old) = self.span.take() {
            shorten(&mut old.readers, order);
            self.segments.isolate(&old.bytes, |readers| shorten(readers, order));
            for segment in self.segments.within(&old.bytes) {
                for reader in old.readers.iter().filter(|reader| !reader.is_finished()) {
                    push_pruning(&mut segment.readers, reader.clone(), |reader| {
                        !reader.is_finished()
                    });
                }
            }
        }
        let producers =
            self.segments.overlapping(bytes).filter_map(|segment| segment.producer(at)?).collect();
        self.span = Some(Box::new(Span {
            bytes: bytes.clone(),
            at: Some(at),
            producers,
            readers: Vec::new(),
        }));
    }
}

#[cfg(test)]
mod tests;

//! Copies and fills. The device reaches only the driver's memory, so any other goes through a *stage*.

use crate::context::Context;
use crate::memory::{Allocation, Location};
use crate::queue::{Recorder, Stage};
use ash::vk;
use falx_hal::{Error, ErrorKind, MemoryKind, Region, Result, Strided};
use std::collections::VecDeque;
use std::{ptr, sync::Arc};

/// The size of a stage, and how many one copy has on their way at a time.
const STAGE_BYTES: usize = 1 << 20;
const STAGES: usize = 8;
/// The most that `vkCmdUpdateBuffer` takes.
const MAX_UPDATE_BYTES: usize = 1 << 16;

/// One side of a transfer.
#[derive(Clone, Copy)]
struct Side {
    address: usize,
    pitches: [usize; 2],
    /// Where it starts, if it is in the driver's memory.
    location: Option<Location>,
}

impl Side {
    fn new(context: &Context, rows: Strided, region: Region) -> Result<Self> {
        let address = rows.start.address().expect("all memory here has an address");
        let side = Self {
            address,
            pitches: [rows.row_pitch, rows.slice_pitch],
            location: context.heaps.locate(address),
        };
        let end =
            side.row(region, region.rows * region.slices - 1).saturating_add(region.row_bytes);
        if side.location.is_some_and(|location| end > location.room) {
            let why = format!("the {end} bytes at {address:#x} reach beyond their allocation");
            return Err(Error::new(ErrorKind::Invalid, why));
        }
        Ok(side)
    }

    /// The offset of a row, counted through all slices.
    fn row(self, region: Region, row: usize) -> usize {
        row % region.rows * self.pitches[0] + row / region.rows * self.pitches[1]
    }
}

/// Bytes that lie together on both sides, with their offsets there.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Run {
    target: usize,
    source: usize,
    bytes: usize,
}

fn runs(target: Side, source: Side, region: Region) -> impl Iterator<Item = Run> {
    (0..region.rows * region.slices).map(move |row| Run {
        target: target.row(region, row),
        source: source.row(region, row),
        bytes: region.row_bytes,
    })
}

/// Cuts and gathers runs into lists of at most `most` bytes.
fn loads(mut runs: impl Iterator<Item = Run>, most: usize) -> impl Iterator<Item = Vec<Run>> {
    let mut rest = None;
    std::iter::from_fn(move || {
        let (mut load, mut room) = (Vec::new(), most);
        while room != 0
            && let Some(Run { target, source, bytes }) = rest.take().or_else(|| runs.next())
        {
            let taken = bytes.min(room);
            load.push(Run { target, source, bytes: taken });
            rest = (taken < bytes).then(|| Run {
                target: target + taken,
                source: source + taken,
                bytes: bytes - taken,
            });
            room -= taken;
        }
        Some(load).filter(|load| !load.is_empty())
    })
}

/// Each run with its offset in a stage.
fn packed(load: &[Run]) -> impl Iterator<Item = (Run, usize)> {
    load.iter().scan(0, |end, &run| Some((run, std::mem::replace(end, *end + run.bytes))))
}

fn record_copy(
    context: &Context,
    recorder: &mut Recorder,
    target: Location,
    source: Location,
    runs: impl Iterator<Item = Run>,
) {
    let region = |run: Run| vk::BufferCopy {
        src_offset: source.offset + run.source as u64,
        dst_offset: target.offset + run.target as u64,
        size: run.bytes as u64,
    };
    let regions: Vec<_> = runs.map(region).collect();
    if !regions.is_empty() {
        recorder.follow(Stage::Transfer);
        // SAFETY: the regions are within their buffers, and no source overlaps a target.
        unsafe {
            context.api.cmd_copy_buffer(recorder.commands, source.buffer, target.buffer, &regions)
        };
    }
}

/// # Safety
/// Both are the host's addresses of that many bytes.
unsafe fn copy_on_host(target: usize, source: usize, bytes: usize) {
    // SAFETY: the caller vouches for them.
    unsafe {
        ptr::copy_nonoverlapping(
            ptr::with_exposed_provenance::<u8>(source),
            ptr::with_exposed_provenance_mut(target),
            bytes,
        )
    };
}

/// Gives the recorder, unless the copy has ended. One to plain memory always has, so no operation in the
/// queue writes such memory, and a copy from it can read it at once.
///
/// # Safety
/// As for `Stream::copy`.
pub unsafe fn copy(
    context: &'static Context,
    target: Strided,
    source: Strided,
    region: Region,
) -> Result<Option<Recorder<'static>>> {
    let (target, source) =
        (Side::new(context, target, region)?, Side::new(context, source, region)?);
    let runs = runs(target, source, region);
    match (target.location, source.location) {
        (Some(to), Some(from)) => {
            let mut recorder = context.queue.record()?;
            record_copy(context, &mut recorder, to, from, runs);
            Ok(Some(recorder))
        }
        // SAFETY: the caller vouches for the sides, and a side without a location is the host's.
        (Some(to), None) => unsafe { send(context, to, source.address, runs) },
        // SAFETY: as above.
        (None, Some(from)) => unsafe { fetch(context, target.address, from, runs) }.map(|()| None),
        (None, None) => {
            // SAFETY: as above.
            runs.for_each(|run| unsafe {
                copy_on_host(target.address + run.target, source.address + run.source, run.bytes)
            });
            Ok(None)
        }
    }
}

fn new_stage(context: &'static Context, load: &[Run]) -> Result<Arc<Allocation>> {
    Allocation::new(context, MemoryKind::Host, load.iter().map(|run| run.bytes).sum(), 1)
        .map(Arc::new)
}

unsafe fn send(
    context: &'static Context,
    target: Location,
    source: usize,
    runs: impl Iterator<Item = Run>,
) -> Result<Option<Recorder<'static>>> {
    let (mut last, mut values) = (None, VecDeque::new());
    for load in loads(runs, STAGE_BYTES) {
        last.take().map_or(Ok(()), Recorder::finish)?;
        if values.len() == STAGES {
            context.queue.wait(values.pop_front().expect("there are some"))?;
        }
        let stage = new_stage(context, &load)?;
        // SAFETY: the caller vouches for the source, and the stage has room for all the runs.
        packed(&load).for_each(|(run, at)| unsafe {
            copy_on_host(stage.address + at, source + run.source, run.bytes)
        });
        let recorder = last.insert(context.queue.record()?);
        record_copy(
            context,
            recorder,
            target,
            stage.location,
            packed(&load).map(|(run, source)| Run { source, ..run }),
        );
        recorder.keep(stage);
        values.push_back(recorder.value());
    }
    Ok(last)
}

unsafe fn fetch(
    context: &'static Context,
    target: usize,
    source: Location,
    runs: impl Iterator<Item = Run>,
) -> Result<()> {
    let (mut loads, mut coming) = (loads(runs, STAGE_BYTES), VecDeque::new());
    loop {
        for load in loads.by_ref().take(STAGES - coming.len()) {
            let (stage, mut recorder) = (new_stage(context, &load)?, context.queue.record()?);
            record_copy(
                context,
                &mut recorder,
                stage.location,
                source,
                packed(&load).map(|(run, target)| Run { target, ..run }),
            );
            recorder.keep(stage.clone());
            coming.push_back((recorder.value(), stage, load));
            recorder.finish()?;
        }
        let Some((value, stage, load)) = coming.pop_front() else { return Ok(()) };
        context.queue.wait(value)?;
        // SAFETY: the caller vouches for the target, and the device has filled the stage.
        packed(&load).for_each(|(run, at)| unsafe {
            copy_on_host(target + run.target, stage.address + at, run.bytes)
        });
    }
}

/// Puts some bytes, whose number is a multiple of 4, in memory that nothing in the queue uses.
pub fn upload(context: &Context, recorder: &mut Recorder, memory: Arc<Allocation>, bytes: &[u8]) {
    let Location { buffer, offset, .. } = memory.location;
    recorder.follow(Stage::Transfer);
    for (part, offset) in bytes.chunks(MAX_UPDATE_BYTES).zip((offset..).step_by(MAX_UPDATE_BYTES)) {
        // SAFETY: the part is within the buffer, and its offset and its size are multiples of 4.
        unsafe { context.api.cmd_update_buffer(recorder.commands, buffer, offset, part) };
    }
    recorder.keep(memory);
}

/// Copies words of 32 bits, each given by its index in `target` and in `source`.
pub fn copy_words(
    context: &Context,
    recorder: &mut Recorder,
    target: &Allocation,
    source: &Allocation,
    moves: [(usize, usize); 2],
) {
    let runs =
        moves.map(|(target, source)| Run { target: 4 * target, source: 4 * source, bytes: 4 });
    record_copy(context, recorder, target.location, source.location, runs.into_iter());
}

/// The device repeats only aligned words. Any other pattern is staged, and doubled until it fills a row.
pub fn fill(
    context: &'static Context,
    target: Strided,
    pattern: &[u8],
    region: Region,
) -> Result<Recorder<'static>> {
    let side = Side::new(context, target, region)?;
    let foreign = || Error::new(ErrorKind::Invalid, "the memory to fill is not this device's");
    let (start, row_bytes) = (side.location.ok_or_else(foreign)?, region.row_bytes);
    let word = [0, 1, 2, 3].map(|index| pattern[index % pattern.len()]);
    let repeats =
        (0..4 * pattern.len()).all(|index| pattern[index % pattern.len()] == word[index % 4]);

    let mut recorder;
    if repeats && start.offset.is_multiple_of(4) && row_bytes.is_multiple_of(4) {
        recorder = context.queue.record()?;
        recorder.follow(Stage::Transfer);
        // SAFETY: the row is within the buffer, and its offset and its size are multiples of 4.
        unsafe {
            context.api.cmd_fill_buffer(
                recorder.commands,
                start.buffer,
                start.offset,
                row_bytes as u64,
                u32::from_ne_bytes(word),
            )
        };
    } else {
        let seed = pattern.repeat(row_bytes.min(MAX_UPDATE_BYTES).div_ceil(pattern.len()));
        let run = Run { target: 0, source: 0, bytes: seed.len() };
        // SAFETY: the seed has that many bytes.
        let sent =
            unsafe { send(context, start, seed.as_ptr().expose_provenance(), [run].into_iter()) };
        recorder = sent?.expect("the seed is not empty");
        for done in (0..).map(|round| seed.len() << round).take_while(|&done| done < row_bytes) {
            let run = Run { target: done, source: 0, bytes: done.min(row_bytes - done) };
            record_copy(context, &mut recorder, start, start, [run].into_iter());
        }
    }
    let others = runs(side, Side { pitches: [0; 2], ..side }, region).skip(1);
    record_copy(context, &mut recorder, start, start, others);
    Ok(recorder)
}

#[test]
fn rows_are_cut_and_gathered_to_fill_each_stage() {
    let side = |pitch| Side { address: 0, pitches: [pitch, 0], location: None };
    let rows = runs(side(10), side(100), Region { row_bytes: 6, rows: 2, slices: 1 });
    let run = |target, source, bytes| Run { target, source, bytes };
    assert_eq!(
        loads(rows, 8).collect::<Vec<_>>(),
        [vec![run(0, 0, 6), run(10, 100, 2)], vec![run(12, 102, 4)]]
    );
}

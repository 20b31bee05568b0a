//! Joins a work-item's accesses to neighbouring addresses, such as the fields of a structure.
//!
//! One at a time, each field needs a gather, or a masked access of the whole span. Together they need
//! one access for each lane, or one for all if the lanes' structures are neighbours too, and shuffles.

use super::memory::Pattern;
use super::{Plan, cost};
use crate::analysis::linear::Linear;
use crate::analysis::provenance::{self, Provenance, Region};
use crate::ir::{Block, Opcode, Value};
use crate::passes::step::Parameters;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::rc::Rc;

/// Looking further back would make the time for a block grow with the square of its length.
const MAX_OPEN_RUNS: usize = 32;

/// Loads or stores that happen as one.
pub struct Structure {
    /// Each with its distance in bytes from the lowest. Stores leave no gaps.
    pub fields: Vec<(Value, u64)>,
    /// The one at whose place they all happen.
    pub leader: Value,
    /// The size of the pieces that are shuffled. No field straddles two.
    pub word: u64,
    pub words: u32,
    /// How many words apart the lanes' structures start, if one access is to cover them all.
    pub period: Option<u32>,
}

/// By each of their fields.
pub type Structures = HashMap<Value, Rc<Structure>>;

struct Field {
    access: Value,
    /// Its place in the block.
    position: usize,
    bytes: Range<i64>,
}

/// Accesses whose addresses differ by constants, and which may all move up if they are loads, or
/// down if they are stores.
struct Run {
    address: Linear,
    regions: Regions,
    is_load: bool,
    /// Whether they have eight bytes each, or else fewer.
    is_wide: bool,
    fields: Vec<Field>,
    /// What stores have changed since the first load.
    changed: Vec<Range<i64>>,
}

/// Where an address may point. An allocation of `None` is one that the launch knows nothing of.
type Regions = Option<BTreeSet<Option<Region>>>;

fn overlap(a: &Range<i64>, b: &Range<i64>) -> bool {
    a.start < b.end && b.start < a.end
}

fn may_meet(a: &Regions, b: &Regions) -> bool {
    let (Some(a), Some(b)) = (a, b) else { return true };
    let is_global = |region: &Option<Region>| region.is_none_or(Region::is_allocation);
    let may_be = |x: &Option<Region>, y: &Option<Region>| {
        x == y || (x.is_none() || y.is_none()) && is_global(x) && is_global(y)
    };
    a.iter().any(|x| b.iter().any(|y| may_be(x, y)))
}

impl Plan<'_> {
    pub(super) fn find_structures(&self) -> Structures {
        let provenance = Provenance::new(self.module, self.function, self.context.facts);
        let runs = self.cfg.blocks.iter().flat_map(|&block| self.runs(block, &provenance));
        let mut found = Structures::new();
        for Run { mut fields, .. } in runs {
            fields.sort_by_key(|field| field.bytes.start);
            let mut rest = &fields[..];
            while rest.len() > 1 {
                let structure = self.structure_from(rest).map(Rc::new);
                rest = &rest[structure.as_ref().map_or(1, |own| own.fields.len())..];
                for own in structure.iter() {
                    found.extend(own.fields.iter().map(|&(field, _)| (field, own.clone())));
                }
            }
        }
        found
    }

    fn runs(&self, block: Block, provenance: &Provenance) -> Vec<Run> {
        let (mut open, mut closed) = (Vec::<Run>::new(), Vec::new());
        let accesses = block.instructions().into_iter().filter(|own| own.touches_memory());
        for (position, access) in accesses.enumerate() {
            let Some((pointer, ty)) = access.access().filter(|_| access.is_plain_access()) else {
                closed.append(&mut open);
                continue;
            };
            let is_apart = matches!(
                self.pattern(access),
                Some(Pattern::Spaced(2..) | Pattern::Scattered) if !ty.is_pointer()
            );
            if open.is_empty() && !is_apart {
                continue;
            }
            let address = Linear::of(self.module, &self.shapes, pointer);
            let regions = self.regions(address.root, provenance);
            let (is_load, size) = (access.is(Opcode::LLVMLoad), self.module.stored_size_of(ty));
            let bytes = address.offset..address.offset.saturating_add(size as i64);
            let is_own = |run: &Run| {
                (run.is_load, run.is_wide) == (is_load, size == 8)
                    && run.address.is_beside(&address)
            };
            let must_end = |run: &mut Run| match run.address.is_beside(&address) {
                _ if run.is_load && is_load => {
                    is_own(run) && run.changed.iter().any(|changed| overlap(changed, &bytes))
                }
                true => !run.is_load && run.fields.iter().any(|own| overlap(&own.bytes, &bytes)),
                false => may_meet(&run.regions, &regions),
            };
            closed.extend(open.extract_if(.., must_end));

            // A store that joins others takes them down with it.
            let own = open.iter().position(is_own).filter(|_| is_apart);
            if !is_load {
                let earlier = own.iter().flat_map(|&own| &open[own].fields);
                let all: Vec<_> =
                    earlier.map(|own| own.bytes.clone()).chain([bytes.clone()]).collect();
                let passed =
                    open.iter_mut().filter(|run| run.is_load && run.address.is_beside(&address));
                passed.for_each(|run| run.changed.extend_from_slice(&all));
            }
            let field = Field { access, position, bytes };
            match own {
                Some(own) => open[own].fields.push(field),
                None if is_apart => {
                    let (fields, changed) = (vec![field], Vec::new());
                    open.push(Run {
                        address,
                        regions,
                        is_load,
                        is_wide: size == 8,
                        fields,
                        changed,
                    });
                }
                None => {}
            }
            let is_full = |run: &mut Run| run.fields.len() + run.changed.len() > 16 * MAX_OPEN_RUNS;
            closed.extend(open.extract_if(.., is_full));
            closed.extend(open.drain(..open.len().saturating_sub(MAX_OPEN_RUNS)));
        }
        closed.append(&mut open);
        closed
    }

    fn regions(&self, pointer: Value, provenance: &Provenance) -> Regions {
        let step = Parameters::of(self.function);
        let region = |root: Value| match provenance.of(root).and_then(|all| all.first().copied()) {
            _ if root == step.local_memory || root == step.group_slots => Some(Some(Region::Local)),
            _ if root == step.private => Some(Some(Region::Private)),
            None => root.is_captured_in(step.closure).then_some(None),
            known => Some(known),
        };
        provenance::roots(pointer).into_iter().map(region).collect()
    }

    /// The longest structure that starts with the first of `fields`, which are in order of address.
    fn structure_from(&self, fields: &[Field]) -> Option<Structure> {
        let (first, start) = (fields[0].access, fields[0].bytes.start);
        let (address, ty) = first.access()?;
        let is_load = first.is(Opcode::LLVMLoad);
        let stride = self.shapes.of(address).stride().filter(|&stride| stride > 0);
        let most = stride.unwrap_or(i64::MAX).min(4 * i64::from(self.simd.register_lanes()));
        let with_words_of = |word: i64| {
            // The rest of an aligned word is in the same page as its start.
            let may_read_on = is_load && i64::from(first.align()) >= word;
            let (mut end, mut best) = (0, None);
            for (count, Field { access, bytes, .. }) in (1..).zip(fields) {
                let (from, to) = (bytes.start.checked_sub(start)?, bytes.end.checked_sub(start)?);
                let gap = if is_load { cost::cpu::MAX_FIELD_GAP_BYTES } else { 0 };
                let is_alike =
                    self.shapes.of(access.access()?.0).stride() == self.shapes.of(address).stride();
                if !is_alike || to > most || from / word != (to - 1) / word || from > end + gap {
                    break;
                }
                end = end.max(to);
                if count > 1 && (end % word == 0 || may_read_on) {
                    best = Some((count, (end + word - 1) / word));
                }
            }
            let (count, words) = best?;
            let period = stride.filter(|stride| stride % word == 0).map(|stride| stride / word);
            let period = period.filter(|&period| cost::cpu::suits_one_access(period, words));
            let positions = fields[..count].iter();
            let leader = match is_load {
                true => positions.min_by_key(|field| field.position),
                false => positions.max_by_key(|field| field.position),
            };
            let placed = |field: &Field| (field.access, (field.bytes.start - start) as u64);
            (word >= 4 || period.is_some()).then_some(Structure {
                fields: fields[..count].iter().map(placed).collect(),
                leader: leader?.access,
                word: word as u64,
                words: words as u32,
                period: period.map(|period| period as u32),
            })
        };
        let size = self.module.size_of(ty) as i64;
        with_words_of(size.max(4)).or_else(|| with_words_of(size))
    }
}

//! Lays the driver's loops over a launch: which axis the lanes lie along, and what runs after what.

use super::order;
use crate::analysis::axes::{self, Walk};
use crate::analysis::{cost, locks};
use crate::ir::{Builder, Builtin, IntPredicate::LLVMIntULT, Opcode, Value};
use crate::passes::{Context, position};
use falx_image::{Isa, KernelKind};

/// Its axes are the driver's. The work-item has been changed to ask for its ids by those.
#[derive(Clone, Copy)]
pub struct Space {
    /// The launch's axis for each. Lanes lie along the first.
    axes: [usize; 3],
    pub group_size: Option<[u32; 3]>,
    /// Whether the work-groups are dissolved, so that rows run on from one into the next.
    pub is_flat: bool,
    /// Whether a flat kernel still asks which group it is in along a row, or where in that.
    pub sees_groups: bool,
    /// Whether a short piece of several rows runs before the next piece. Else each row runs to its end.
    pub in_tiles: bool,
    /// See [`order::suits_bands`].
    pub in_bands: bool,
}

impl Space {
    /// The kernel's atomics must have been expanded, and its collectives not yet.
    pub fn arrange(context: &Context, isa: Isa) -> Self {
        let Context { module, kernel, .. } = context;
        let uses_any = |builtins: &[Builtin]| builtins.iter().any(|&builtin| module.uses(builtin));
        let has_groups = kernel.kind == KernelKind::NdRange;
        // Collectives number the work-items of a group, and hierarchical kernels have only one.
        let may_reorder = !locks::sees_order(context.work_item())
            && !uses_any(
                &[&Builtin::EXCHANGES[..], &Builtin::OF_SUB_GROUP, &Builtin::NON_UNIFORM].concat(),
            )
            && uses_any(&[Builtin::GlobalId, Builtin::LocalId, Builtin::GroupId]);
        let is_flat = may_reorder
            && has_groups
            && context.group_size.is_some()
            && uses_any(&[Builtin::GlobalId, Builtin::LocalId])
            && !uses_any(&[Builtin::Barrier, Builtin::LocalMemory]);
        let mut space = Self {
            axes: [0, 1, 2],
            group_size: context.group_size,
            is_flat,
            sees_groups: false,
            in_tiles: false,
            in_bands: false,
        };
        let is_free = may_reorder && (is_flat || !has_groups);
        let mut walks = Vec::new();
        if may_reorder && kernel.dimensions > 1 {
            context.pass("simplify-loops", |_| {
                context.machine().run_on(context.work_item(), "loop-simplify")
            });
            walks = axes::walks(module, context.work_item(), |id, axis| space.steps(id, axis));
            if is_free || context.group_size.is_some() && module.uses(Builtin::Barrier) {
                space.choose_axis(context, &mut walks);
            }
        }
        if is_flat {
            space.dissolve_groups(context, isa);
        }
        if kernel.dimensions > 1 && is_free && (space.is_flat || !has_groups) {
            // The next row needs the same lines of memory again.
            let is_shared = |walk: &Walk| match walk.strides {
                [Some(0), ..] => false,
                [_, Some(0), _] => walk.depth > 0,
                _ => walk.jumps_along(0) && walk.runs_along(1),
            };
            let (suits, has_loops) =
                (walks.iter().any(is_shared), walks.iter().any(|walk| walk.depth > 0));
            let other = (suits || has_loops).then_some((!suits).into());
            space.in_tiles = context.choose("tiles", suits.into(), other) == 1;
        } else if kernel.dimensions > 1 && has_groups && order::suits_bands(context.work_item()) {
            space.in_bands = true;
        }
        if kernel.dimensions > 1 {
            context.choose("band-order", space.in_bands.into(), []);
        }
        space
    }

    /// IR that defines the launch's sizes, by these axes.
    pub fn launch_values(&self, context: &Context) -> String {
        position::launch_values_along(context, self.axes)
    }

    fn steps(&self, id: Value, axis: usize) -> bool {
        let steps = match id.builtin() {
            Some(Builtin::GlobalId | Builtin::LocalId) => true,
            Some(Builtin::GroupId) => {
                self.is_flat && self.group_size.is_some_and(|size| size[axis] == 1)
            }
            _ => false,
        };
        steps && id.operand(0).as_int() == Some(axis as i64)
    }

    /// Puts the lanes along the axis that needs the fewest gathers and fills them best.
    fn choose_axis(&mut self, context: &Context, walks: &mut [Walk]) {
        let module = &context.module;
        let calls: Vec<_> =
            Builtin::BY_AXIS.into_iter().flat_map(|id| module.calls_of(id)).collect();
        if calls.iter().any(|call| !matches!(call.operand(0).as_int(), Some(0..3))) {
            return;
        }
        let (rows_run_on, uses) =
            (self.is_flat || context.kernel.kind != KernelKind::NdRange, |own, axis| {
                calls.iter().any(|call| {
                    call.is_call_of(own) && call.operand(0).as_int() == Some(axis as i64)
                })
            });
        let length = |axis: usize| match self.group_size.map(|size| size[axis]) {
            // Lanes that span groups would each have a group id of their own.
            Some(length) if !rows_run_on || length > 1 && uses(Builtin::LocalId, axis) => {
                length.into()
            }
            _ => {
                context.facts.and_then(|facts| facts.global_size[axis].exact()).unwrap_or(u64::MAX)
            }
        };
        let cost = |axis: usize| {
            let each = |walk: &Walk| {
                let access = if walk.jumps_along(axis) { cost::cpu::GATHER_ACCESSES } else { 1.0 };
                access * cost::cpu::LOOP_ROUNDS.powi(walk.depth as i32)
            };
            let filled = length(axis).clamp(1, cost::NEIGHBOURS.into()) as f64;
            walks.iter().map(each).sum::<f64>() / filled
        };
        let others = 1..usize::from(context.kernel.dimensions);
        let Some(rival) = others.min_by(|&a, &b| cost(a).total_cmp(&cost(b))) else { return };
        let ratio = cost(rival) / cost(0);
        let has_case = length(0) < length(rival).min(cost::NEIGHBOURS.into())
            || walks.iter().any(|walk| walk.jumps_along(0) && !walk.jumps_along(rival));
        if !has_case || ratio > cost::cpu::AXIS_RATIOS.end {
            return;
        }
        let [first, other] =
            if ratio < cost::cpu::AXIS_RATIOS.start { [rival, 0] } else { [0, rival] };
        let axis = context.choose("axis-order", first as u32, [other as u32]) as usize;
        self.axes.swap(0, axis);
        self.group_size.iter_mut().for_each(|size| size.swap(0, axis));
        walks.iter_mut().for_each(|walk| walk.strides.swap(0, axis));
        context.pass("swap-axes", |_| {
            for call in &calls {
                let old = call.operand(0).as_int().expect("it was checked") as usize;
                call.set_operand(0, Value::i32(self.axes[old] as u32));
            }
        });
    }

    /// Finds whether `group * size + local` is all that the kernel makes of its place in a group.
    fn dissolve_groups(&mut self, context: &Context, isa: Isa) {
        let (module, [row, ..]) =
            (&context.module, self.group_size.expect("a flat kernel has one"));
        let along_row = |builtin| {
            let mut calls = module.calls_of(builtin);
            calls.retain(|call| {
                call.operand(0).as_int().is_none_or(|axis| axis == 0) && !call.users().is_empty()
            });
            calls
        };
        let (locals, groups) = (along_row(Builtin::LocalId), along_row(Builtin::GroupId));
        if !locals.is_empty() && !groups.is_empty() {
            context.pass("global-ids", |_| {
                locals
                    .into_iter()
                    .filter(|id| id.operand(0).is_constant())
                    .for_each(|id| from_global_id(id, row));
                context
                    .machine()
                    .run_on(context.work_item(), "early-cse,instcombine,reassociate,instcombine");
            });
        }
        self.sees_groups =
            row > 1 && [Builtin::LocalId, Builtin::GroupId].map(along_row) != [[], []];
        // Rows of an odd length do better with their work-items numbered straight through a group.
        let is_line = matches!(self.group_size, Some([_, 1, 1]));
        self.is_flat =
            !self.sees_groups || row < 4 || row % if is_line { isa.lanes() } else { 4 } == 0;
    }

    /// Tells LLVM how large the work-item's ids can be, so that it sees when an `int` holds them.
    pub fn bound_ids(&self, context: &Context) {
        for (id, end) in context.id_bounds(self.axes).filter(|&(_, end)| end <= i32::MAX as u64) {
            let b = Builder::before(id.next().expect("it is no terminator"));
            b.assume(b.compare(LLVMIntULT, id, Value::i64(end)));
        }
    }
}

/// Replaces a local id along rows of `length` by a difference, in each width that the kernel uses it in.
fn from_global_id(local: Value, length: u32) {
    let mut narrowed = local.users();
    narrowed.retain(|user| user.is(Opcode::LLVMTrunc));
    for old in narrowed.into_iter().chain([local]) {
        let b = Builder::before(old);
        let [global, group] = [Builtin::GlobalId, Builtin::GroupId]
            .map(|id| b.resize(b.builtin(id, local.ty(), &[Value::i32(0)]), old.ty()));
        old.replace(b.sub(global, b.mul(group, old.ty().constant(length.into()))));
    }
}

//! What `falx explain` says of a kernel: how it is widened, and what stands in the way.

use crate::ir::{Builtin, Line, Opcode, Value};
use crate::passes::collectives::{self, Group};
use crate::passes::debug::{self, users_line};
use crate::passes::widen::{Plan, Remark};
use crate::passes::{Context, WORK_ITEM};
use crate::targets::EXPLAINED;
use falx_image::KernelKind;
use std::collections::{BTreeMap, BTreeSet, HashSet};

fn text_and_hint(remark: Remark) -> (&'static str, &'static str) {
    match remark {
        Remark::Gather => (
            "gather: each work-item loads from a place of its own",
            "let neighbouring work-items read neighbouring elements; the last dimension of an id varies fastest",
        ),
        Remark::Scatter => (
            "scatter: each work-item stores to a place of its own",
            "let neighbouring work-items write neighbouring elements; the last dimension of an id varies fastest",
        ),
        Remark::Strided => (
            "strided access: part of each vector is thrown away",
            "keep each field in an array of its own",
        ),
        Remark::Atomic => (
            "atomic: the work-items take turns",
            "use a reduction, or accumulate in local memory first",
        ),
        Remark::DivergentBranch => (
            "divergent branch: both sides run, under masks",
            "keep both sides short, or give neighbouring work-items the same case",
        ),
        Remark::DivergentLoop => (
            "divergent loop: it runs until the slowest work-item is done",
            "give neighbouring work-items the same number of rounds, for example by sorting or padding",
        ),
        Remark::Barrier => (
            "barrier: what the work-items hold is saved and restored",
            "do more between barriers; a sub-group's barriers and collectives cost the CPU nothing",
        ),
        Remark::LocalMemory => (
            "local memory: on the CPU it is ordinary cached memory",
            "it pays where a group uses data again, or changes its layout; else read global memory directly",
        ),
    }
}

/// Explains a kernel that runs one work-item at a time, unless a plan to widen it follows.
pub fn without_plan(context: &Context) {
    let why = match context.kernel.kind {
        KernelKind::Single => {
            "it is a single task\n    hint: use parallel_for, to get all lanes and cores"
        }
        _ => {
            "its work-groups are hierarchical or narrow, or it cannot be widened\n    \
              hint: use an nd_range whose groups have a multiple of 16 work-items in the last dimension"
        }
    };
    context.show(EXPLAINED, || text(context, &format!("1, because {why}"), Vec::new()));
}

pub fn with_plan(context: &Context, plan: &Plan, lanes: u32, is_widened: bool) {
    context.show(EXPLAINED, || {
        let width = match is_widened {
            true => lanes.to_string(),
            false => format!(
                "1, because {lanes} lanes would be slower\n    hint: remove the gathers, divergent loops and locks below"
            ),
        };
        text(context, &width, plan.remarks())
    });
}

fn text(context: &Context, width: &str, mut remarks: Vec<(Value, Remark)>) -> String {
    let body = context.module.function(WORK_ITEM).map(Value::instructions).unwrap_or_default();
    let mut barriers = 0;
    for &instruction in &body {
        if collectives::is_barrier(instruction, Group::Work) {
            barriers += 1;
            remarks.push((instruction, Remark::Barrier));
        }
    }
    let (local_accesses, local_arrays) = local_memory(context);
    remarks.extend(local_accesses.into_iter().map(|access| (access, Remark::LocalMemory)));

    // The outermost line of the user's is where the kernel starts, wherever its helpers are.
    let starts = body.iter().filter_map(|&instruction| debug::users_lines(instruction).last());
    let start = starts
        .min()
        .map_or_else(String::new, |line| format!("  source: {}:{}\n", line.file, line.number));
    let local = match local_arrays {
        0 => "none".to_owned(),
        count => {
            format!("{count} array{}, sized at each launch", if count == 1 { "" } else { "s" })
        }
    };
    let mut text =
        format!("{start}  SIMD width: {width}\n  barriers: {barriers}\n  local memory: {local}\n");

    let mut by_line = BTreeMap::<_, BTreeSet<_>>::new();
    for (instruction, remark) in remarks {
        by_line.entry(users_line(instruction)).or_default().insert(remark);
    }
    let mut hinted = BTreeSet::new();
    for (line, mut remarks) in by_line {
        // The test before a loop's first round is part of the loop.
        if line.is_some() && remarks.contains(&Remark::DivergentLoop) {
            remarks.remove(&Remark::DivergentBranch);
        }
        text += &match line {
            Some(line) => {
                format!("  {}:{}:{}\n", line.file, line.number, quote(&line).unwrap_or_default())
            }
            None if start.is_empty() => "  somewhere (compile with -g to see the lines):\n".into(),
            None => "  on no single line:\n".into(),
        };
        for remark in remarks {
            let (what, hint) = text_and_hint(remark);
            text += &format!("    {what}\n");
            if hinted.insert(remark) {
                text += &format!("      hint: {hint}\n");
            }
        }
    }
    text
}

/// The accesses to local memory, and how many arrays they are in.
fn local_memory(context: &Context) -> (Vec<Value>, usize) {
    let mut pending: Vec<_> =
        context.module.calls_of(Builtin::LocalMemory).into_iter().flat_map(Value::users).collect();
    let offset = |start: &Value| {
        let index = Some(*start).filter(|start| start.is(Opcode::LLVMGetElementPtr))?.operand(1);
        Some(context.module.split_offset(index.access()?.0))
    };
    let arrays = pending.iter().map(offset).collect::<HashSet<_>>().len();
    let (mut accesses, mut seen) = (Vec::new(), HashSet::new());
    while let Some(user) = pending.pop() {
        match user.touches_memory() {
            _ if !seen.insert(user) => {}
            true => accesses.push(user),
            false if user.ty().is_pointer() => pending.extend(user.users()),
            false => {}
        }
    }
    (accesses, arrays)
}

/// The text of a line, if its file is still there.
fn quote(line: &Line) -> Option<String> {
    let path = Some(&line.path).filter(|path| path.is_file())?;
    let source = std::fs::read(path).ok()?;
    let text =
        String::from_utf8_lossy(source.split(|&byte| byte == b'\n').nth(line.number as usize - 1)?);
    Some(format!("  {}", text.trim()))
}

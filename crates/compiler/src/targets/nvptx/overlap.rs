//! Lets a kernel start while the one before it in its stream is still running. It waits for that one
//! before it touches memory, so all that overlaps is the time which a start takes.

use crate::ir::{Builder, Value};
use crate::passes::Context;

/// The first architecture with programmatic dependent launch.
const FIRST_SM: u32 = 90;

/// Runs on optimised entry points, and tells whether they may now be launched so.
pub fn allow(context: &Context, entries: &[Value], is_sparse: bool) -> bool {
    // Memory changes in the life of such a kernel, so none of its loads may be non-coherent.
    let instructions = entries.iter().flat_map(|entry| entry.instructions());
    let invariant: Vec<_> = instructions.filter(|own| own.is_invariant()).collect();
    let is_worthwhile = || is_sparse && context.choose("overlap", 1, [0]) == 1;
    if context.capabilities.architecture < FIRST_SM || !invariant.is_empty() && !is_worthwhile() {
        return false;
    }
    invariant.into_iter().for_each(Value::forget_invariance);

    // The next kernel is let in after the wait, so that only one sits idle. Behind a kernel that fills
    // the GPU, its blocks would crowd into the first multiprocessors that have room.
    let let_in = if is_sparse { r"\0A\09griddepcontrol.launch_dependents;" } else { "" };
    context.module.link_text(&format!(
        r#"define void @falx.take_turn() {{
          call void asm sideeffect "griddepcontrol.wait;{let_in}", "~{{memory}}"()
          ret void
        }}"#
    ));
    let template = context.module.function("falx.take_turn").expect("it was just linked");
    for entry in entries {
        Builder::at_start(entry.entry()).copy(template.instructions()[0], &[]);
    }
    template.delete_function();
    true
}

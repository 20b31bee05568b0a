//! Describes a graph in Graphviz's DOT language.

use super::{Content, Graph, Vertex};
use crate::device::error::{Errc, Result, ensure};
use crate::exec::Action;
use crate::exec::memory::MemoryOp;
use std::path::Path;

impl Graph {
    /// Writes its nodes and edges to a `.dot` file, with sizes and addresses if `verbose`.
    pub fn print(&self, path: &Path, verbose: bool) -> Result<()> {
        let shown = path.display();
        let is_dot = path.extension().is_some_and(|extension| extension == "dot");
        ensure!(is_dot, Invalid, "cannot print a graph to `{shown}`: the name must end in `.dot`");
        let mut text = String::from("digraph falx {\n");
        for (index, vertex) in self.state.lock().vertices.iter().enumerate() {
            let lines = [format!("{index}: {:?}", vertex.node.kind)].into_iter();
            let lines = lines.chain(details(vertex, verbose));
            let escaped: Vec<_> =
                lines.map(|line| line.replace('\\', "\\\\").replace('"', "\\\"")).collect();
            text += &format!("  {index} [label=\"{}\"];\n", escaped.join("\\n"));
            text.extend(vertex.predecessors.iter().map(|from| format!("  {from} -> {index};\n")));
        }
        std::fs::write(path, text + "}\n").map_err(|error| {
            Errc::Invalid.because(format!("cannot print a graph to `{shown}`: {error}"))
        })
    }
}

fn details(vertex: &Vertex, verbose: bool) -> Vec<String> {
    let Content::Command(recorded) = &vertex.content else { return Vec::new() };
    let describe = |op: &MemoryOp| match op {
        MemoryOp::Copy { target, source } => {
            format!("{} bytes from {} to {}", target.1.bytes(), source.base, target.0.base)
        }
        MemoryOp::Fill { target, .. } => format!("{} bytes at {}", target.1.bytes(), target.0.base),
        MemoryOp::Prefetch { address, size } | MemoryOp::Advise { address, size, .. } => {
            format!("{size} bytes at {address:#x}")
        }
    };
    match &recorded.work.action {
        Action::Kernel(kernel) => {
            [kernel.name().into()].into_iter().chain(verbose.then(|| kernel.range())).collect()
        }
        Action::Memory(ops) if verbose => ops.iter().map(describe).collect(),
        _ => Vec::new(),
    }
}

//! Draws which commands follow which, from left to right.

use super::trace::Trace;
use super::{duration, escape, label};
use std::collections::{BTreeSet, HashMap};

/// With more commands than this, all those of one name share a node.
const MOST_SEPARATE: usize = 24;
const MOST_NODES: usize = 200;
const NODE: (f64, f64) = (160.0, 42.0);
const PITCH: (f64, f64) = (200.0, 66.0);
const MARGIN: f64 = 24.0;

struct Node {
    kind: usize,
    count: usize,
    total: f64,
    after: BTreeSet<usize>,
}

/// The nodes in the order of submission, and a sentence on what they stand for.
fn nodes(trace: &Trace) -> (Vec<Node>, String) {
    let mut commands: Vec<_> =
        trace.slices.iter().filter_map(|slice| Some((slice.command?, slice))).collect();
    commands.sort_by_key(|(command, _)| *command);
    let is_merged = commands.len() > MOST_SEPARATE;
    let (mut nodes, mut by_kind, mut by_command) =
        (Vec::<Node>::new(), HashMap::new(), HashMap::new());
    for (command @ (process, _), slice) in commands {
        let index =
            if is_merged { *by_kind.entry(slice.kind).or_insert(nodes.len()) } else { nodes.len() };
        if index == nodes.len() {
            nodes.push(Node { kind: slice.kind, count: 0, total: 0.0, after: BTreeSet::new() });
        }
        let node = &mut nodes[index];
        (node.count, node.total) = (node.count + 1, node.total + slice.length);
        node.after
            .extend(slice.after.iter().filter_map(|&earlier| by_command.get(&(process, earlier))));
        by_command.insert(command, index);
    }
    let mut caption = "An arrow leads to a command from one that it waits for.".to_owned();
    if is_merged {
        caption +=
            " Commands of one name share a box, and a dashed arrow leads back to an earlier box.";
    }
    if nodes.len() > MOST_NODES {
        caption += &format!(" These are the first {MOST_NODES} of {} boxes.", nodes.len());
        nodes.truncate(MOST_NODES);
    }
    (nodes, caption)
}

pub fn render(trace: &Trace) -> String {
    let (nodes, caption) = nodes(trace);
    // Each node goes one column beyond the earlier ones that it follows, in the first free row.
    let (mut cells, mut rows) = (Vec::<(usize, usize)>::new(), vec![0; nodes.len()]);
    for (index, node) in nodes.iter().enumerate() {
        let column =
            node.after.range(..index).map(|&earlier| cells[earlier].0 + 1).max().unwrap_or(0);
        cells.push((column, rows[column]));
        rows[column] += 1;
    }
    let corner = |index: usize| {
        (2.0 + PITCH.0 * cells[index].0 as f64, MARGIN + PITCH.1 * cells[index].1 as f64)
    };

    let (mut arrows, mut boxes) = (String::new(), String::new());
    for (index, node) in nodes.iter().enumerate() {
        let (x, y) = corner(index);
        for &other in node.after.range(..nodes.len()) {
            let (left, top) = corner(other);
            // All but arrows between neighbouring columns go round the boxes: forwards above, back below.
            let (class, [x0, y0, x1, y1], [bend, lift]) = match cells[index]
                .0
                .checked_sub(cells[other].0)
            {
                Some(1) => {
                    ("", [left + NODE.0, top + NODE.1 / 2.0, x, y + NODE.1 / 2.0], [20.0, 0.0])
                }
                Some(2..) => ("", [left + 0.8 * NODE.0, top, x + 0.2 * NODE.0, y], [20.0, -MARGIN]),
                _ => (
                    " back",
                    [left + 0.6 * NODE.0, top + NODE.1, x + 0.4 * NODE.0, y + NODE.1],
                    [0.0, MARGIN],
                ),
            };
            let controls = format!("{} {} {} {}", x0 + bend, y0 + lift, x1 - bend, y1 + lift);
            arrows +=
                &format!(r#"<path class="arrow{class}" d="M{x0} {y0}C{controls} {x1} {y1}"/>"#);
        }
        let kind = &trace.kinds[node.kind];
        let times = if node.count == 1 { String::new() } else { format!("{} runs, ", node.count) };
        boxes += &format!(
            r#"<g class="node {}" transform="translate({x} {y})"><title>{}</title><rect width="{}" height="{}" rx="4"/><text x="8" y="17">{}</text><text x="8" y="34">{times}{}</text></g>"#,
            trace.classes[node.kind],
            escape(&kind.name),
            NODE.0,
            NODE.1,
            label(&kind.name, 20),
            duration(node.total),
        );
    }
    let width = PITCH.0 * rows.iter().filter(|&&count| count != 0).count() as f64;
    let height = MARGIN + PITCH.1 * rows.iter().copied().max().unwrap_or(0) as f64;
    format!(
        r#"<p>{caption}</p><div class="wide"><svg id="graph" role="img" aria-label="command graph" width="{width}" height="{height}"><marker id="head" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto"><path d="M0 0L8 4L0 8z"/></marker>{arrows}{boxes}</svg></div>"#
    )
}

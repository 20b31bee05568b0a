//! Time by kernel and by copy.

use super::duration;
use super::trace::Trace;
use crate::size;
use std::collections::BTreeMap;
use std::fmt;

pub const HEADINGS: [&str; 8] =
    ["share", "total", "calls", "mean", "min", "max", "rate", "command"];

pub struct Row {
    /// An index into [`Trace::kinds`].
    pub kind: usize,
    /// By [`HEADINGS`].
    pub cells: [String; 8],
}

pub struct Table {
    /// The longest first.
    pub rows: Vec<Row>,
    /// What compiling has taken.
    pub compiling: String,
}

impl Table {
    pub fn of(trace: &Trace) -> Self {
        let mut lengths = BTreeMap::<_, Vec<f64>>::new();
        for slice in trace.slices.iter().filter(|slice| trace.kinds[slice.kind].is_command()) {
            lengths.entry((slice.kind, slice.bytes)).or_default().push(slice.length);
        }
        let mut groups: Vec<_> =
            lengths.into_iter().map(|(key, all)| (all.iter().sum::<f64>(), key, all)).collect();
        groups.sort_by(|a, b| b.0.total_cmp(&a.0));
        let busy: f64 = groups.iter().map(|group| group.0).sum();
        let rows = groups.into_iter().map(|(total, (kind, bytes), all)| {
            let (name, mean) = (&trace.kinds[kind].name, total / all.len() as f64);
            let [least, most] =
                [f64::min, f64::max].map(|pick| all.iter().copied().fold(mean, pick));
            let (rate, name) = match bytes {
                0 => (String::new(), name.replace(char::is_control, " ")),
                _ => {
                    let rate = Some(bytes as f64 / mean / 1e3).filter(|rate| *rate >= 0.05);
                    let rate = rate.map(|rate| format!("{rate:.1} GB/s")).unwrap_or_default();
                    (rate, format!("{name} of {}", size(bytes)))
                }
            };
            let [share, calls] = [format!("{:.1}%", 100.0 * total / busy), all.len().to_string()];
            Row {
                kind,
                cells: [
                    share,
                    duration(total),
                    calls,
                    duration(mean),
                    duration(least),
                    duration(most),
                    rate,
                    name,
                ],
            }
        });

        let [(compilations, jit), (hits, cache)] = ["jit", "cache"].map(|category| {
            let own =
                trace.slices.iter().filter(|slice| trace.kinds[slice.kind].category == category);
            own.fold((0, 0.0), |(count, total), slice| (count + 1, total + slice.length))
        });
        let compiling = format!(
            "JIT runs: {compilations} ({}); cache hits: {hits} ({})",
            duration(jit),
            duration(cache)
        );
        Self { rows: rows.collect(), compiling }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.rows.is_empty() {
            return write!(f, "It ran no commands through falx.");
        }
        let headings = HEADINGS.map(String::from);
        let lines = || std::iter::once(&headings).chain(self.rows.iter().map(|row| &row.cells));
        let width =
            |column: usize| lines().map(|cells| cells[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..HEADINGS.len() - 1).map(width).collect();
        for [numbers @ .., name] in lines() {
            numbers
                .iter()
                .zip(&widths)
                .try_for_each(|(cell, width)| write!(f, "{cell:>width$}  "))?;
            writeln!(f, "{name}")?;
        }
        write!(f, "{}", self.compiling)
    }
}

//! The page of `--html`. It has no script, and refers to no other file.

use super::table::{HEADINGS, Table};
use super::trace::Trace;
use super::{duration, escape, graph, timeline};

pub fn render(title: &str, elapsed: f64, trace: &Trace, table: &Table) -> String {
    let headings: String = HEADINGS.iter().map(|heading| format!("<th>{heading}</th>")).collect();
    let rows = table.rows.iter().map(|row| {
        let [numbers @ .., name] = &row.cells;
        let numbers: String = numbers.iter().map(|cell| format!("<td>{cell}</td>")).collect();
        let class = &trace.classes[row.kind];
        format!("<tr>{numbers}<td><i class=\"{class}\"></i>{}</td></tr>\n", escape(name))
    });
    let body = match table.rows.is_empty() {
        true => format!("<p>{table}</p>"),
        false => format!(
            "<h2>Time by command</h2>\n<div class=\"wide\"><table><tr>{headings}</tr>\n{}</table></div>\n\
             <h2>Timeline</h2>\n{}\n<h2>Command graph</h2>\n{}",
            rows.collect::<String>(),
            timeline::render(trace),
            graph::render(trace),
        ),
    };
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>falx profile: {title}</title>\n<style>\n{style}</style>\n\
         <h1>{title}</h1>\n<p>{elapsed} in all. {compiling}.</p>\n{body}\n</html>\n",
        title = escape(title),
        style = include_str!("page.css"),
        elapsed = duration(elapsed),
        compiling = table.compiling,
    )
}

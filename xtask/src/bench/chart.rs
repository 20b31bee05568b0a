//! Draws ratios as an SVG bar chart, on a logarithmic scale.

use anyhow::{Context, Result};
use std::fmt::Write;
use std::{fs, path::Path};

/// Where the shortest ratio is, how long a factor of two is, and how high a row is, in pixels.
const LEFT: f64 = 170.0;
const DOUBLING: f64 = 90.0;
const ROW: usize = 17;

/// Draws a file whose first line is a title, and whose others are a name and a ratio.
pub fn draw_file(table: &Path, chart: &Path) -> Result<()> {
    let text =
        fs::read_to_string(table).with_context(|| format!("cannot read {}", table.display()))?;
    let svg = draw_table(&text).with_context(|| format!("cannot draw {}", table.display()))?;
    fs::write(chart, svg).with_context(|| format!("cannot write {}", chart.display()))
}

fn draw_table(text: &str) -> Result<String> {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let title = lines.next().context("it is empty")?;
    let mut ratios = Vec::new();
    for line in lines {
        let row = line.rsplit_once(char::is_whitespace).and_then(|(name, ratio)| {
            Some((
                name.trim(),
                ratio.parse().ok().filter(|&own: &f64| own.is_normal() && own > 0.0)?,
            ))
        });
        ratios.push(row.with_context(|| format!("`{line}` is not a name and a ratio above 0"))?);
    }
    ratios.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(draw(title, &ratios))
}

/// Bars start at a ratio of 1.
pub fn draw(title: &str, ratios: &[(&str, f64)]) -> String {
    let values = || ratios.iter().map(|&(_, ratio)| ratio);
    let (least, most) = (values().fold(1.0, f64::min), values().fold(4.0, f64::max));
    let place = |ratio: f64| (LEFT + DOUBLING * (ratio / least).log2()).round();
    let (width, height, level) =
        ((place(most) + 60.0).max(560.0), ROW * ratios.len() + 44, place(1.0));
    let mut rows = String::new();
    for (&(name, ratio), top) in ratios.iter().zip((34..).step_by(ROW)) {
        let (end, baseline) = (place(ratio), top + 11);
        _ = writeln!(
            rows,
            r#"<text x="{}" y="{baseline}" text-anchor="end">{}</text><rect x="{}" y="{top}" width="{}" height="13" fill="{}"/><text x="{}" y="{baseline}">{ratio:.2}</text>"#,
            LEFT - 8.0,
            escape(name),
            end.min(level),
            (end - level).abs(),
            if ratio < 1.0 { "#d9822b" } else { "#2a6fb0" },
            end.max(level) + 6.0,
        );
    }
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/><text x="8" y="20" font-weight="bold">{}</text>
{rows}<path d="M{level} 30V{}" stroke="#444"/>
</svg>
"##,
        escape(title),
        height - 10,
    )
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_is_drawn_from_the_highest_ratio_down_and_a_bad_line_is_named() {
        let svg = draw_table("A & B\r\nslow one 0.5\r\n\r\nfast<2> 4\r\n").unwrap();
        assert!(svg.contains("A &amp; B") && svg.find("fast&lt;2>") < svg.find("slow one"));
        assert!(
            svg.contains(r#"x="170" y="51" width="90""#)
                && svg.contains(r#"x="260" y="34" width="180""#)
        );
        assert!(draw_table("title\nname 0").unwrap_err().to_string().contains("`name 0`"));
    }
}

//! Draws ratios as an SVG bar chart.

use std::fmt::Write;

/// Where the bars start, how long a ratio of 1 is, and how high a row is, in pixels.
const LEFT: f64 = 130.0;
const UNIT: f64 = 64.0;
const ROW: usize = 24;

/// The title and names are the benchmarks' own words, which need no escaping.
pub fn draw(title: &str, ratios: &[(&str, f64)]) -> String {
    let longest = ratios.iter().map(|&(_, ratio)| ratio).fold(4.0, f64::max);
    let (width, height) = ((LEFT + UNIT * longest + 60.0).ceil(), ROW * (ratios.len() + 2));
    let mut rows = String::new();
    for (&(name, ratio), top) in ratios.iter().zip((ROW + 12..).step_by(ROW)) {
        let (length, baseline) = (UNIT * ratio, top + 14);
        _ = writeln!(
            rows,
            r##"<text x="{}" y="{baseline}" text-anchor="end">{name}</text><rect x="{LEFT}" y="{top}" width="{length:.0}" height="18" fill="#2a6fb0"/><text x="{:.0}" y="{baseline}">{ratio:.2}</text>"##,
            LEFT - 8.0,
            LEFT + length.max(UNIT) + 6.0,
        );
    }
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/><text x="8" y="20" font-weight="bold">{title}</text>
{rows}<path d="M{} 30V{}" stroke="#d9822b" stroke-width="2"/>
</svg>
"##,
        LEFT + UNIT,
        height - 10,
    )
}

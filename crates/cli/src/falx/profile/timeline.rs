//! Draws each track's slices along one axis of time.
//!
//! Places are percentages of the plot's width, so that the style sheet alone can zoom it.

use super::trace::{Slice, Trace};
use super::{duration, escape};

/// The style sheet has a rule for each.
const ZOOMS: [u32; 3] = [1, 5, 25];
/// About one pixel of the plot, before it is zoomed.
const PIXEL: f64 = 0.1;
/// A narrower bar has no room for text.
const LABEL_WIDTH: f64 = 30.0 * PIXEL;
const AXIS_HEIGHT: usize = 24;
const ROW_HEIGHT: usize = 28;
const MOST_TRACKS: usize = 64;
/// The page stays small enough to open: with more slices than this, it draws fewer.
const MOST_BARS: usize = 30_000;

/// The stretch of time that is worth showing. Compiling before the first command would dwarf it.
fn extent(trace: &Trace) -> Option<(f64, f64)> {
    let commands = || trace.slices.iter().filter(|slice| trace.kinds[slice.kind].is_command());
    let end = commands().map(|slice| slice.start + slice.length).reduce(f64::max)?;
    Some((commands().next()?.start, end))
}

/// Puts `queue 2` before `queue 10`.
fn natural_key(name: &str) -> Vec<(u64, &[u8])> {
    let parts = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let number = |part| str::from_utf8(part).ok().and_then(|digits| digits.parse().ok());
    parts.map(|part| (number(part).unwrap_or(0), part)).collect()
}

pub fn render(trace: &Trace) -> String {
    let Some((begin, end)) = extent(trace) else { return String::new() };
    let x_of = |time: f64| (time.clamp(begin, end) - begin) / (end - begin) * 100.0;
    let mut order: Vec<_> = (0..trace.tracks.len()).take(MOST_TRACKS).collect();
    let short = |track: usize| trace.tracks[track].split(" (").next().unwrap_or_default();
    order.sort_by_key(|&track| natural_key(short(track)));
    let finest = PIXEL / f64::from(ZOOMS[ZOOMS.len() - 1]);
    let grain = match trace.slices.len() > MOST_BARS {
        true => finest.max(100.0 * order.len() as f64 / MOST_BARS as f64),
        false => finest,
    };

    let (mut names, mut bars) = (String::new(), String::new());
    for (row, &track) in order.iter().enumerate() {
        let [name, short] = [&trace.tracks[track], short(track)].map(escape);
        names += &format!(r#"<div title="{name}">{short}</div>"#);
        let is_shown = |slice: &&Slice| {
            slice.track == track && slice.start <= end && slice.start + slice.length >= begin
        };
        // Of the slices that start and end within one grain, only the first is drawn.
        let mut drawn_until = -1.0;
        for slice in trace.slices.iter().filter(is_shown) {
            let (left, right) =
                (x_of(slice.start).min(100.0 - grain), x_of(slice.start + slice.length));
            if right > drawn_until {
                drawn_until = right.max(left + grain);
                bars +=
                    &bar(trace, slice, left, AXIS_HEIGHT + ROW_HEIGHT * row, drawn_until - left);
            }
        }
    }

    let mut caption =
        "From the first command to the last. Point at a bar for its name and length.".to_owned();
    if trace.tracks.len() > MOST_TRACKS {
        caption += &format!(" These are the first {MOST_TRACKS} of {} tracks.", trace.tracks.len());
    }
    let choice = |zoom| {
        let checked = if zoom == 1 { " checked" } else { "" };
        format!(
            r#"<label><input type="radio" name="zoom" id="zoom{zoom}"{checked}>{zoom}×</label>"#
        )
    };
    format!(
        r#"<p>{caption}</p><p class="keys">Zoom {choices}<span><i class="jit"></i>JIT<i class="cache"></i>cache hit<i class="wait"></i>wait</span></p>
<div class="tracks"><div class="names">{names}</div><div class="wide"><svg id="timeline" role="img" aria-label="timeline" height="{height}">{axes}{bars}</svg></div></div>"#,
        choices = ZOOMS.map(choice).concat(),
        height = AXIS_HEIGHT + ROW_HEIGHT * order.len(),
        axes = ZOOMS.map(|zoom| axis(end - begin, zoom)).concat(),
    )
}

/// The ticks for one zoom: up to eight in view, at round times.
fn axis(length: f64, zoom: u32) -> String {
    let least = length / f64::from(8 * zoom);
    let power = 10f64.powf(least.log10().floor());
    let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
    let step = steps.into_iter().find(|&step| step >= least).unwrap_or(10.0 * power);
    let (unit, name) = match length {
        1e6.. => (1e6, "s"),
        1e3.. => (1e3, "ms"),
        _ => (1.0, "µs"),
    };
    let decimals = (0.5 - (power / unit).log10()).max(0.0) as usize;
    let times = (0..=8 * zoom).map(|tick| f64::from(tick) * step);
    let ticks = times.take_while(|time| *time < length - least / 2.0).map(|time| {
        format!(
            r#"<line x1="{x:.3}%" x2="{x:.3}%" y1="4" y2="100%"/><text x="{x:.3}%" dx="4" y="14">{:.decimals$} {name}</text>"#,
            time / unit,
            x = time / length * 100.0,
        )
    });
    format!(r#"<g class="axis at{zoom}">{}</g>"#, ticks.collect::<String>())
}

fn bar(trace: &Trace, slice: &Slice, x: f64, y: usize, width: f64) -> String {
    let size =
        if slice.bytes == 0 { String::new() } else { format!(" of {}", crate::size(slice.bytes)) };
    let name = escape(&format!("{}{size}", trace.kinds[slice.kind].name));
    let place = format!(r#"x="{x:.3}%" y="{}" width="{width:.3}%" height="22""#, y + 3);
    // The inner picture cuts the text off at the end of the bar.
    let text = ZOOMS.into_iter().find(|&zoom| width * f64::from(zoom) >= LABEL_WIDTH).map(|zoom| {
        format!(r#"<svg class="from{zoom}" {place}><text x="4" y="15">{name}</text></svg>"#)
    });
    format!(
        r#"<g class="slice {}"><title>{name}: {}</title><rect {place}/>{}</g>"#,
        trace.classes[slice.kind],
        duration(slice.length),
        text.unwrap_or_default(),
    )
}

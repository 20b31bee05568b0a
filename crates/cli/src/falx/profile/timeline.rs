//! Draws each track's slices along one axis of time.

use super::trace::{Slice, Trace};
use super::{duration, escape, label};

const NAMES_WIDTH: f64 = 130.0;
const PLOT_WIDTH: f64 = 960.0;
const AXIS_HEIGHT: f64 = 24.0;
const ROW_HEIGHT: f64 = 28.0;
const LETTER_WIDTH: f64 = 7.3;
const MOST_TRACKS: usize = 64;

/// The stretch of time that is worth showing. Compiling before the first command would dwarf it.
fn extent(trace: &Trace) -> Option<(f64, f64)> {
    let commands = || trace.slices.iter().filter(|slice| trace.kinds[slice.kind].is_command());
    let end = commands().map(|slice| slice.start + slice.length).reduce(f64::max)?;
    Some((commands().next()?.start, end))
}

pub fn render(trace: &Trace) -> String {
    let Some((begin, end)) = extent(trace) else { return String::new() };
    let x_of =
        |time: f64| NAMES_WIDTH + (time.clamp(begin, end) - begin) / (end - begin) * PLOT_WIDTH;
    let mut order: Vec<_> = (0..trace.tracks.len()).take(MOST_TRACKS).collect();
    order.sort_by_key(|&track| &trace.tracks[track]);
    let height = AXIS_HEIGHT + ROW_HEIGHT * order.len() as f64;
    let mut svg = format!(
        r#"<svg id="timeline" role="img" aria-label="timeline" viewBox="0 0 {} {height}">"#,
        NAMES_WIDTH + PLOT_WIDTH + 10.0
    );

    let power = 10f64.powf(((end - begin) / 8.0).log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|factor| factor * power)
        .into_iter()
        .find(|step| (end - begin) / step <= 8.0);
    let step = step.unwrap_or(10.0 * power);
    for time in
        (0..=8).map(|tick| f64::from(tick) * step).take_while(|time| *time < 0.96 * (end - begin))
    {
        let (x, text) = (x_of(begin + time), if time == 0.0 { "0".into() } else { duration(time) });
        svg += &format!(
            r#"<path class="rule" d="M{x:.1} 4V{height}"/><text class="faint" x="{:.1}" y="14">{text}</text>"#,
            x + 4.0
        );
    }

    for (&track, row) in order.iter().zip(0..) {
        let (y, name) = (AXIS_HEIGHT + ROW_HEIGHT * f64::from(row), &trace.tracks[track]);
        let short =
            label(name.split(" (").next().unwrap_or(name), (NAMES_WIDTH / LETTER_WIDTH) as usize);
        svg += &format!(
            r#"<text class="track" y="{}">{short}<title>{}</title></text>"#,
            y + 17.0,
            escape(name)
        );
        let is_shown = |slice: &&Slice| {
            slice.track == track && slice.start <= end && slice.start + slice.length >= begin
        };
        // Of the slices that start and end in one pixel only the first is drawn, which bounds the page.
        let mut drawn_until = 0.0;
        for slice in trace.slices.iter().filter(is_shown) {
            let (left, right) = (x_of(slice.start), x_of(slice.start + slice.length));
            if right > drawn_until {
                drawn_until = right.max(left + 1.0);
                svg += &bar(trace, slice, left, y, drawn_until - left);
            }
        }
    }
    svg += "</svg>";
    if trace.tracks.len() > MOST_TRACKS {
        svg +=
            &format!("<p>These are the first {MOST_TRACKS} of {} tracks.</p>", trace.tracks.len());
    }
    svg
}

fn bar(trace: &Trace, slice: &Slice, x: f64, y: f64, width: f64) -> String {
    let kind = &trace.kinds[slice.kind];
    let size =
        if slice.bytes == 0 { String::new() } else { format!(" of {}", crate::size(slice.bytes)) };
    let name = format!("{}{size}", kind.name);
    let text = match ((width - 8.0) / LETTER_WIDTH) as usize {
        room @ 3.. => {
            format!(r#"<text x="{:.1}" y="{}">{}</text>"#, x + 4.0, y + 17.0, label(&name, room))
        }
        _ => String::new(),
    };
    format!(
        r#"<g class="slice {}"><title>{}: {}</title><rect x="{x:.1}" y="{}" width="{:.1}" height="22" rx="2"/>{text}</g>"#,
        kind.class(slice.kind),
        escape(&name),
        duration(slice.length),
        y + 2.0,
        if width > 4.0 { width - 1.0 } else { width },
    )
}

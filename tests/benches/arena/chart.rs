//! Draws the comparison as an SVG: one panel of bars for each measure.

use std::fmt::Write;

use crate::compare::Measure;

const COLUMNS: usize = 3;
const PANEL: [usize; 2] = [320, 150];
const LABEL_WIDTH: usize = 112;
const BAR_WIDTH_MAX: f64 = 150.0;
const ROW_HEIGHT: usize = 21;

pub(crate) fn draw(measures: &[&Measure]) -> String {
    let (width, height) = (PANEL[0] * COLUMNS, PANEL[1] * measures.len().div_ceil(COLUMNS) + 12);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" font-family="system-ui, sans-serif" font-size="12" fill="#1f2933">
<rect width="100%" height="100%" rx="8" fill="#fff"/>
"##
    );
    for (at, measure) in measures.iter().enumerate() {
        let (x, y) = (at % COLUMNS * PANEL[0], at / COLUMNS * PANEL[1]);
        let _ = writeln!(svg, "<g transform=\"translate({x} {y})\">\n{}</g>", panel(measure));
    }
    svg + "</svg>\n"
}

fn panel(measure: &Measure) -> String {
    let longest = measure.values.iter().filter_map(|(_, value)| *value).fold(1e-9, f64::max);
    let mut svg = format!(r#"<text x="14" y="28" font-weight="600">{}</text>"#, measure.title);
    for (row, (server, value)) in measure.values.iter().enumerate() {
        let (top, width) = (40 + row * ROW_HEIGHT, value.unwrap_or(0.0) / longest * BAR_WIDTH_MAX);
        let colour = if *server == crate::servers::Server::Roomd { "#0b7a75" } else { "#b8c2cc" };
        let (baseline, end) = (top + 12, LABEL_WIDTH as f64 + width + 5.0);
        let _ = write!(
            svg,
            r#"
<text x="14" y="{baseline}">{}</text><rect x="{LABEL_WIDTH}" y="{top}" width="{width:.1}" height="15" rx="2" fill="{colour}"/><text x="{end:.1}" y="{baseline}">{}</text>"#,
            server.name(),
            measure.format(*value)
        );
    }
    svg
}

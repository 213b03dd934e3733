//! One job's plot: each peer's time over ours, by size.

use std::collections::BTreeMap;
use std::path::Path;

use alpaka_bench::{Label, Record};
use anyhow::Result;
use plotters::prelude::*;

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];
const LIMIT: &str = "machine's limit";

/// Draws `cells` to `file`, unless they are too few to make a curve, and returns whether it did.
pub fn draw(job: &str, cells: &[&Record], file: &Path) -> Result<bool> {
    // Both axes are base-2 logarithms.
    let mut curves: BTreeMap<&str, Vec<(f64, f64)>> = BTreeMap::new();
    for (cell, size) in cells
        .iter()
        .filter_map(|cell| Some((cell, cell.label.size.filter(|&size| size > 0)?)))
    {
        let peers = cell
            .peers
            .iter()
            .map(|peer| (peer.name.as_str(), peer.seconds));
        for (name, seconds) in peers.chain(cell.limit.iter().map(|limit| (LIMIT, limit.seconds))) {
            curves
                .entry(name)
                .or_default()
                .push(((size as f64).log2(), (seconds / cell.seconds).log2()));
        }
    }
    if curves
        .iter()
        .all(|(&name, points)| name == LIMIT || points.len() < 5)
    {
        return Ok(false);
    }
    let points = || curves.values().flatten();
    let (left, right) = points().fold((f64::MAX, 0.0), |(low, high), &(x, _)| {
        (x.min(low), x.max(high))
    });
    let (bottom, top) = points().fold((-1.0, 1.0), |(low, high), &(_, y)| {
        (y.min(low), y.max(high))
    });

    let area = SVGBackend::new(file, (640, 320)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(
            format!("{job}: above 1x, alpaka-rs is faster"),
            ("sans-serif", 17),
        )
        .margin(12)
        .x_label_area_size(36)
        .y_label_area_size(56)
        .build_cartesian_2d(left..right, bottom.floor()..top.ceil() + 1.0)?;
    let whole = |power: f64, text: String| {
        if power.fract() == 0.0 {
            text
        } else {
            String::new()
        }
    };
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_desc("size")
        .y_desc("their time / ours")
        .x_label_formatter(&|&power| whole(power, Label::from(power.exp2() as usize).text))
        .y_label_formatter(&|&power| whole(power, format!("{}x", power.exp2())))
        .draw()?;
    chart.draw_series(LineSeries::new(
        [(left, 0.0), (right, 0.0)],
        BLACK.stroke_width(2),
    ))?;
    for ((name, mut points), colour) in curves.into_iter().zip(COLOURS.into_iter().cycle()) {
        let colour = if name == LIMIT {
            RGBColor(150, 150, 150)
        } else {
            colour
        };
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let curve = chart.draw_series(LineSeries::new(points, colour.stroke_width(2)))?;
        curve
            .label(name)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 16, y)], colour.stroke_width(2)));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperRight)
        .background_style(WHITE.mix(0.8))
        .draw()?;
    area.present()?;
    Ok(true)
}

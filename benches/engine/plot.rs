//! The plot of docs/performance.md.

use std::path::Path;

use plotters::prelude::*;

/// Draws two lines of (tickets, seconds), into cargo's folder for benchmark files.
pub fn draw(indexed: &[(f64, f64)], all_pairs: &[(f64, f64)]) {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("round-time.svg");
    let area = SVGBackend::new(&path, (680, 360)).into_drawing_area();
    area.fill(&WHITE).unwrap();
    let mut chart = ChartBuilder::on(&area);
    chart.margin(16).margin_right(40).x_label_area_size(44).y_label_area_size(76);
    let mut chart = chart.build_cartesian_2d((1e3..1e6).log_scale(), (1e-4..1e2).log_scale()).unwrap();
    let time = |seconds: &f64| {
        if *seconds < 0.99 { format!("{:.1} ms", seconds * 1e3).replace(".0", "") } else { format!("{seconds:.0} s") }
    };
    (chart.configure_mesh().x_desc("tickets in the pool").y_desc("time of one round"))
        .x_label_formatter(&|tickets| format!("{tickets:.0}"))
        .y_label_formatter(&time)
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1))
        .label_style(("sans-serif", 15))
        .draw()
        .unwrap();
    for (name, line, colour) in
        [("all pairs", all_pairs, RGBColor(213, 94, 0)), ("queueOrder", indexed, RGBColor(0, 114, 178))]
    {
        let series = LineSeries::new(line.iter().copied(), colour.stroke_width(2)).point_size(3);
        let key = move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour.stroke_width(2));
        chart.draw_series(series).unwrap().label(name).legend(key);
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::LowerRight)
        .label_font(("sans-serif", 15))
        .draw()
        .unwrap();
    area.present().unwrap();
    println!("  the plot is in {}", path.display());
}

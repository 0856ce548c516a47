//! Targets and their verdicts, printed as Markdown that also lines up on a terminal.

pub struct Target {
    what: String,
    limit: String,
    measured: String,
    is_met: Option<bool>,
}

impl Target {
    pub fn judged(what: &str, limit: impl ToString, measured: impl ToString, is_met: bool) -> Self {
        Self {
            what: what.into(),
            limit: limit.to_string(),
            measured: measured.to_string(),
            is_met: Some(is_met),
        }
    }

    pub fn unmeasured(what: &str, limit: impl ToString, why: &str) -> Self {
        Self { is_met: None, ..Self::judged(what, limit, why, false) }
    }

    /// A limit on the geometric mean of some named ratios.
    pub fn mean(what: &str, limit: f64, ratios: &[(&str, f64)]) -> Self {
        let mean = (ratios.iter().map(|(_, ratio)| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        Self::judged(&format!("{what}: geometric mean"), limit, format!("{mean:.2}"), mean <= limit)
    }

    /// A limit on each of some named figures.
    pub fn worst(what: &str, limit: f64, figures: &[(&str, f64)]) -> Self {
        let (name, worst) =
            figures.iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("something was measured");
        Self::judged(&format!("{what}: worst"), limit, format!("{worst:.2} ({name})"), *worst <= limit)
    }
}

pub fn print_targets(targets: &[Target]) {
    let row = |Target { what, limit, measured, is_met }: &Target| {
        let verdict = is_met.map_or("not measured", |is_met| if is_met { "met" } else { "MISSED" });
        [what, limit, measured, verdict].map(str::to_owned)
    };
    print(["target", "limit", "measured", "verdict"], targets.iter().map(row).collect());
}

pub fn print<const COLUMNS: usize>(headings: [&str; COLUMNS], rows: Vec<[String; COLUMNS]>) {
    let headings = headings.map(str::to_owned);
    let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
        rows.iter().chain([&headings]).map(|row| row[column].len()).fold(0, usize::max)
    });
    for row in [headings, widths.map(|width| "-".repeat(width))].iter().chain(&rows) {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        println!("| {} |", cells.join(" | "));
    }
    println!();
}
